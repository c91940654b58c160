"""Tasks in the calling process, for systems that cannot fork, such as Windows and WebAssembly."""

from __future__ import annotations

from typing import Any

from smtsem.errors import SmtsemError
from smtsem.workers import faults
from smtsem.workers.tasks import Slot


class Inline:
    """Runs one task at a time, to its end. Nothing can kill it, so only the limits that it keeps itself apply."""

    def __init__(self) -> None:
        self._slot: Slot[Any] | None = None

    def has_room(self) -> bool:
        return self._slot is None

    def start(self, slot: Slot[Any]) -> None:
        self._slot = slot

    def wait(self, seconds: float) -> list[Slot[Any]]:
        slot, self._slot = self._slot, None
        if slot is None:
            return []
        try:
            for draft in slot.task.run():
                slot.answer = draft
        except SmtsemError as error:
            slot.error = error
        except Exception as fault:
            slot.lose(faults.describe(fault))
        slot.done = True
        return [slot]

    def close(self) -> None:
        self._slot = None
