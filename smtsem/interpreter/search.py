"""Depth-first search over the source's choices, with conflict-directed backjumping (Prosser 1993).

A failed run names the choices that its failure depends on, and the search changes the latest of those. So choices in
lanes that have nothing to do with each other add up, and do not multiply.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import field

from smtsem.interpreter.lanes import Bits, at, mask_of, members
from smtsem.interpreter.machine import LISTED
from smtsem.interpreter.runs import Choice, Options, Run
from smtsem.records import dataclass


@dataclass(slots=True)
class _Point:
    choice: Choice
    options: Options
    value: Bits
    tried: set[Bits] = field(default_factory=set)
    conflict: int = 0
    """The earlier points that the failures under this one depend on."""

    @property
    def is_wide(self) -> bool:
        return isinstance(self.options.values, range) and self.options.values.stop > LISTED

    @property
    def is_exhaustible(self) -> bool:
        return self.options.complete and not self.is_wide


def _allows(options: Options, value: Bits) -> bool:
    # Looking for None in a range would walk through it.
    return not (value is None and isinstance(options.values, range)) and value in options.values


class Search:
    """Pass `choose` to each run of the source, and call `backjump` when that run has failed."""

    def __init__(self, target: Run) -> None:
        self._target = target
        self._points: list[_Point] = []
        self._depth = 0
        self._counts: Counter[tuple[str, int]] = Counter()
        self._saved: dict[tuple[str, int], Bits] = {}
        """The last value of each choice. It comes first again, so that lanes that already match stay so."""
        self._copies: dict[tuple[str, int], list[Bits]] = defaultdict(list)
        for choice, value in target.choices:
            for lane in choice.lanes:
                self._copies[choice.kind, lane].append(value)
        self.exhaustive = True
        """False once the search has passed over values that it could not try."""

    def restart(self) -> None:
        self._depth = 0
        self._counts.clear()

    def choose(self, choice: Choice, options: Options) -> Bits:
        key = choice.kind, choice.lanes[0]
        if self._depth == len(self._points):
            hints = self._hints(choice, self._counts[key])
            self._points.append(
                _Point(choice, options, next((x for x in hints if _allows(options, x)), options.values[0]))
            )
        self._counts[key] += 1
        self._depth += 1
        return self._points[self._depth - 1].value

    def _hints(self, choice: Choice, count: int) -> Iterator[Bits]:
        """Values that are likely to match: what the target chose at the like point, or what it showed."""
        lane = choice.lanes[0]
        if (choice.name, lane) in self._saved:
            yield self._saved[choice.name, lane]
        copies = self._copies.get((choice.kind, lane), [])
        yield from copies[count:][:1] + copies[::-1][:4]
        if choice.kind != "lane":
            yield from self._target.returned.get(lane, ())
            for observation in [seen for seen in self._target.observations[:8] if seen.mask >> lane & 1]:
                yield from (at(arg, lane) for arg in observation.args)

    def cost(self, conflict: int) -> tuple[bool, int]:
        """Orders the conflicts of one run: the least work to settle comes first."""
        return any(not self._points[i].is_exhaustible for i in members(conflict)), conflict

    def real(self, conflict: int) -> int:
        """`conflict` without the points that had no alternative."""
        points = self._points
        return mask_of(
            i for i in members(conflict) if not points[i].is_exhaustible or len(points[i].options.values) > 1
        )

    def backjump(self, conflict: int, wanted: Bits) -> bool:
        """Moves on to choices that avoid `conflict`, trying `wanted` first. False if there are none left."""
        self._saved.update({(point.choice.name, point.choice.lanes[0]): point.value for point in self._points})
        while conflict:
            del self._points[conflict.bit_length() :]
            point = self._points[-1]
            point.conflict |= conflict ^ (1 << (len(self._points) - 1))
            point.tried.add(point.value)
            if point.is_wide:
                ones = point.options.values[-1]
                rest = [0, 1, ones] if len(point.tried) < 8 else []
                candidates = [wanted, *self._hints(point.choice, 0), *rest] if rest else []
            else:
                candidates = [wanted, *point.options.values]
            for value in candidates:
                if value not in point.tried and _allows(point.options, value):
                    point.value = value
                    return True
            if not point.is_exhaustible:
                self.exhaustive = False
                return False
            conflict = point.conflict
        return False
