"""Everything that a run depends on: the entry mask, inputs, memory, shared unknowns and choices."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field
from functools import cache
from itertools import compress, repeat

from smtsem.ir import names
from smtsem.records import dataclass

Table = dict[tuple[int, ...], int]


@cache
def lane_keys(lanes: int) -> tuple[tuple[int, ...], ...]:
    return tuple((lane,) for lane in range(lanes))


@dataclass(slots=True)
class World:
    """A table of known values for each function in `ir.names`. What a table lacks is 0."""

    lanes: int
    tables: dict[str, Table] = field(default_factory=dict)
    invent: Callable[[str, tuple[int, ...], int], int] | None = None
    """If set, makes up a missing value from its name, arguments and width. The value is then kept."""

    def lookup(self, name: str, args: tuple[int, ...], width: int) -> int:
        if self.invent and args not in self.tables.setdefault(name, {}):
            self.tables[name][args] = self.invent(name, args, width) & ((1 << width) - 1)
        return self.tables.get(name, {}).get(args, 0)

    def row(self, name: str, width: int) -> list[int]:
        """What `lookup` gives for each lane."""
        keys, table = lane_keys(self.lanes), self.tables.get(name, {})
        if self.invent and not all(map(table.__contains__, keys)):
            return [self.lookup(name, key, width) for key in keys]
        return list(map(table.get, keys, repeat(0)))

    @property
    def active(self) -> list[int]:
        return list(compress(range(self.lanes), self.row(names.ACTIVE, 1)))

    def copy(self) -> World:
        """A copy that invents nothing."""
        return World(self.lanes, {name: dict(table) for name, table in self.tables.items()})
