"""Makes a counterexample simpler, in the sense of `simplicity.order`.

A pass only proposes worlds. `Shrinker.consider` accepts one if it is simpler and is refuted for the same reason or a
more convincing one, so a pass can do no harm. Worlds here hold no zeros, and their tables are never changed in place.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from smtsem.explain import simplicity
from smtsem.explain.inputs import workgroup_of
from smtsem.explain.memory import cell_type
from smtsem.interpreter.compare import REASONS
from smtsem.interpreter.replay import Replay, replay
from smtsem.interpreter.world import Table, World, lane_keys
from smtsem.ir import names
from smtsem.ir.problem import Problem
from smtsem.ir.types import Int, Pointer, Scalar, leaves

T = TypeVar("T")
Entry = tuple[str, tuple[int, ...]]

_ATTEMPTS = 600
_SOLVER_CALLS = 40
_PAGE = 0x1000
_STRIDES = (4, 8, 2, 1)


def rank(judged: Replay) -> int:
    return REASONS.index(judged.reason) if judged.reason in REASONS else len(REASONS)


def without_zeros(world: World) -> World:
    tables = {name: {key: value for key, value in table.items() if value} for name, table in world.tables.items()}
    return World(world.lanes, {name: table for name, table in tables.items() if table})


class Shrinker:
    def __init__(self, problem: Problem, world: World, judged: Replay, deadline: float) -> None:
        """`judged` is the refutation of `world`. `deadline` is in CPU time."""
        self.problem = problem
        self.world = without_zeros(world)
        self.judged = judged
        self._deadline = deadline
        self._attempts = _ATTEMPTS
        self._solver_calls = _SOLVER_CALLS
        self._seen: set[frozenset[tuple[str, frozenset[tuple[tuple[int, ...], int]]]]] = set()
        self._types: dict[str, Scalar] = {names.MEMORY: cell_type(problem)}
        self._per_lane = {names.ACTIVE}
        self._tidy: World | None = None
        """The last world from which the unused was dropped."""
        for input_ in problem.inputs:
            for (name, _), leaf in zip(input_.leaves, leaves(input_.type), strict=True):
                self._types[name] = leaf
                self._types[names.poison_of(name)] = Int(1)
                self._per_lane |= set() if input_.uniform else {name, names.poison_of(name)}
        self._fuel = 4 * max(run.work for run in (judged.source, judged.target) if run) + 2000

    def shrink(self) -> None:
        self._drop_unused()
        before = None
        while before is not self.world and self._attempts > 0:
            before = self.world
            self._less_poison()
            self._fewer_lanes()
            self._drop_unused()
            self._lower_lanes()
            self._fewer_values()
            self._smaller_values()
            self._plainer_pointers()
            self._lower_values()

    def consider(self, tables: Mapping[str, Table]) -> bool:
        """Tries the present world with these tables in place of its own."""
        if self._attempts <= 0:
            return False
        world = World(
            self.world.lanes, {name: table for name, table in {**self.world.tables, **tables}.items() if table}
        )
        if names.ACTIVE not in world.tables:
            return False
        identity = frozenset((name, frozenset(table.items())) for name, table in world.tables.items())
        if identity in self._seen or world.tables == self.world.tables:
            return False
        if simplicity.order(world, self._types) >= simplicity.order(self.world, self._types):
            return False
        self._seen.add(identity)
        self._attempts = self._attempts - 1 if time.process_time() < self._deadline else 0
        judged = replay(self.problem, world, budget=300, fuel=self._fuel)
        if judged.status == "open" and rank(judged) <= rank(self.judged) and self._solver_calls:
            from smtsem.search.confirm import confirm

            self._solver_calls -= 1
            judged = confirm(self.problem, world)
        if judged.status != "refuted" or rank(judged) > rank(self.judged):
            return False
        self.world, self.judged = world, judged
        return True

    def _set(self, changes: Mapping[Entry, int]) -> bool:
        tables = {name: dict(self.world.tables.get(name, {})) for name in {name for name, _ in changes}}
        for (name, key), value in changes.items():
            if value:
                tables[name][key] = value
            else:
                tables[name].pop(key, None)
        return self.consider(tables)

    def _clear(self, entries: Iterable[Entry]) -> bool:
        return self._set(dict.fromkeys(entries, 0))

    def _entries(self, wanted: Callable[[str], bool]) -> list[Entry]:
        return [(name, key) for name, table in self.world.tables.items() if wanted(name) for key in sorted(table)]

    def _holds_values(self, name: str) -> bool:
        """Pointers are left out: a null pointer is no help to the reader."""
        is_pointer = isinstance(self._types.get(name), Pointer)
        return name != names.ACTIVE and not simplicity.is_poison_table(name) and not is_pointer

    @property
    def _active(self) -> list[int]:
        return sorted(lane for (lane,) in self.world.tables[names.ACTIVE])

    @property
    def _wrong_lane(self) -> int:
        lane = self.judged.mismatch.lane if self.judged.mismatch else None
        return self._active[0] if lane is None else lane

    def _drop_unused(self) -> None:
        """Forgets what no run looks at, and the inputs of inactive lanes. Learns the widths of the rest."""

        def known(name: str, args: tuple[int, ...], width: int) -> int:
            self._types.setdefault(name, Int(width))
            return self.world.lookup(name, args, width)

        if self.world is self._tidy:
            return
        given = {name: dict.fromkeys(lane_keys(self.world.lanes), 0) for name in self._per_lane}
        used = World(self.world.lanes, {name: given[name] | self.world.tables.get(name, {}) for name in given}, known)
        replay(self.problem, used, budget=300, fuel=self._fuel)
        self._clear((name, key) for name, key in self._entries(bool) if key not in used.tables.get(name, ()))
        active = self.world.tables[names.ACTIVE]
        self._clear((name, key) for name, key in self._entries(self._per_lane.__contains__) if key not in active)
        self._tidy = self.world

    def _less_poison(self) -> None:
        if entries := self._entries(simplicity.is_poison_table):
            # What lay hidden under the poison is usually 0, which may hide the fault too.
            under = {(name.removesuffix(names.poison_of("")), key): 1 for name, key in entries}
            if not self._clear(entries) and not self._set(dict.fromkeys(entries, 0) | under):
                _bisect(entries, self._clear)

    def _fewer_lanes(self) -> None:
        def keep(lanes: Iterable[int]) -> bool:
            return self.consider({names.ACTIVE: {(lane,): 1 for lane in lanes}})

        def keep_first(count: int) -> bool:
            mask: Table = {(lane,): 1 for lane in range(count)}
            return keep(range(count)) or self.consider({names.ACTIVE: mask, **workgroup_of(self.problem, count)})

        if self.problem.active == "prefix":
            step = 1 << len(self._active).bit_length()
            while step := step // 2:
                while step < len(self._active) and keep_first(len(self._active) - step):
                    pass
        elif self.problem.active == "any" and not keep([self._wrong_lane]):
            wrong = self._wrong_lane
            others = sorted(set(self._active) - {wrong}, key=lambda lane: lane ^ wrong)
            if not any(keep([wrong, other]) for other in others[:3]):
                _bisect([wrong, *others], lambda lanes: keep(set(self._active) - set(lanes)))

    def _move(self, moves: Mapping[int, int]) -> bool:
        """Renumbers lanes: in inputs, results and choices, then in memory or in values that may be lanes too."""
        spare = iter(sorted(moves.keys() - moves.values()))
        to = {**{lane: next(spare) for lane in sorted(set(moves.values()) - moves.keys())}, **moves}
        tables = {}
        for name, table in self.world.tables.items():
            by_lane = name in self._per_lane or name.startswith(("result ", names.choice("target", ())))
            tables[name] = {(to.get(k[0], k[0]), *k[1:]) if by_lane and k else k: x for k, x in table.items()}
        if self.consider(tables):
            return True
        arrays = {
            name: table for name, table in tables.items() if name.removesuffix(names.poison_of("")) == names.MEMORY
        }
        for stride in _STRIDES if arrays else ():
            if self.consider(tables | {name: _permuted(table, to, stride) for name, table in arrays.items()}):
                return True
        for name in filter(self._holds_values, list(tables)):
            if self._types.get(name, Int(1)).width >= 8:
                renumbered = {key: moves.get(x, x) for key, x in tables[name].items() if moves.get(x, x)}
                if renumbered != tables[name] and self.consider({**tables, name: renumbered}):
                    return True
        return False

    def _lower(self, current: Callable[[], list[int]]) -> None:
        """Moves a set of lanes down: all together, and then one by one."""
        if self._move({lane: index for index, lane in enumerate(current())}):
            return
        for step in (64, 32, 16, 8, 4, 2, 1):
            while min(current(), default=0) >= step and self._move({lane: lane - step for lane in current()}):
                pass
        for lane in current() if len(current()) <= 4 else ():
            aligned = {lane & 15, lane & 31, lane & ~15, lane & ~31, 1 << lane.bit_length() >> 1}
            lower = sorted({0, 1, 2, 3, *aligned, *(other + 1 for other in current())})
            any(self._move({lane: other}) for other in lower if other < lane and other not in current())

    def _lower_lanes(self) -> None:
        if self.problem.active == "any":
            self._lower(lambda: self._active)

    def _lower_values(self) -> None:
        def holders() -> list[int]:
            return sorted({key[0] for _, key in self._entries((self._per_lane - {names.ACTIVE}).__contains__)})

        if 0 < len(holders()) <= 4 < len(self._active):
            self._lower(holders)

    def _fewer_values(self) -> None:
        for name in list(filter(self._holds_values, self.world.tables)):
            self._clear(self._entries(name.__eq__))
        for name in list(filter(self._holds_values, self.world.tables)):
            self._renumber(name)
            table = self.world.tables.get(name, {})
            if name in self._per_lane and len(set(table.values())) > 1:
                # One value for all lanes folds into one column, even if it cannot be zero.
                type_, common = self._types[name], table.get((self._wrong_lane,), 0)
                any(self._set({(name, key): x for key in table}) for x in (simplicity.nth(type_, 1), common))
            _bisect(self._entries(name.__eq__), self._clear)
            if name in self._per_lane:
                self._more_alike(name)
        if len(entries := self._entries(self._holds_values)) > 8:
            # Inputs that depend on each other can only go together.
            by_lane = [entry for entry in entries if entry[0] in self._per_lane]
            lanes = sorted({key for _, key in by_lane})
            _bisect(lanes, lambda keys: self._clear(entry for entry in by_lane if entry[1] in keys))

    def _more_alike(self, name: str) -> None:
        """Where many values cannot be zero, they may still be the simplest among them."""
        table = self.world.tables.get(name, {})
        if len(table) > 4:
            plain = min(table.values(), key=lambda value: simplicity.size(self._types[name], value))
            others = [(name, key) for key in sorted(table) if table[key] != plain]
            _bisect(others, lambda entries: self._set(dict.fromkeys(entries, plain)))

    def _renumber(self, name: str) -> None:
        """Replaces a table's values with 0, 1, 2..., keeping which of them are equal."""
        table, type_ = self.world.tables.get(name, {}), self._types.get(name, Int(64))
        keys = [(lane,) for lane in self._active] if name in self._per_lane else sorted(table)
        values = list(dict.fromkeys(table.get(key, 0) for key in keys))
        for ordered, first in ((values, 0), (sorted(values), 0), (sorted(values), 1)):
            numbers = {x: simplicity.nth(type_, index) for index, x in enumerate(ordered, first)}
            if self._set({(name, key): numbers[table.get(key, 0)] for key in keys}):
                return

    def _smaller_values(self) -> None:
        """Equal values shrink together first, since the fault may need them equal."""
        for together in (True, False):
            groups: dict[object, list[Entry]] = {}
            for name, key in self._entries(self._holds_values):
                alike = self._types.get(name), self.world.tables[name][key]
                groups.setdefault(alike if together else (name, key), []).append((name, key))
            for group in groups.values() if len(groups) <= 16 else ():
                (name, key), type_ = group[0], self._types.get(group[0][0], Int(64))
                for _ in range(12):
                    tried = simplicity.smaller(type_, self.world.lookup(name, key, type_.width))
                    if not any(self._set(dict.fromkeys(group, value)) for value in tried):
                        break

    def _plainer_pointers(self) -> None:
        """Moves each address to a page of its own, or near one, with whatever the world says about memory there."""
        entries = self._entries(lambda name: isinstance(self._types.get(name), Pointer))
        addresses = list(dict.fromkeys(self.world.tables[name][key] for name, key in entries))
        for number, old in enumerate(addresses[:8], 1):
            if old >= _PAGE:
                offsets = dict.fromkeys((0, old % 16, old & -old & _PAGE - 1, old % _PAGE))
                any(self._relocate(old, number * _PAGE + offset) for offset in offsets)

    def _relocate(self, old: int, new: int) -> bool:
        def moved(address: int) -> int:
            return address - old + new if abs(address - old) < _PAGE // 16 else address

        tables = {}
        for name, table in self.world.tables.items():
            is_pointer = isinstance(self._types.get(name), Pointer)
            tables[name] = {tuple(map(moved, key)): moved(x) if is_pointer else x for key, x in table.items()}
        return self.consider(tables)


def _permuted(memory: Table, to: Mapping[int, int], stride: int) -> Table:
    """Takes each page for an array with an element for each lane, and renumbers the lanes."""

    def moved(address: int) -> int:
        lane = address % _PAGE // stride
        return address + (to.get(lane, lane) - lane) * stride

    return {(*key[:-1], moved(key[-1])): value for key, value in memory.items()}


def _bisect(items: Sequence[T], remove: Callable[[Sequence[T]], bool]) -> None:
    """Removes what it can, in halves, quarters and so on. Later items go first, so that earlier ones stay."""
    if items and not remove(items) and len(items) > 1:
        middle = len(items) // 2
        _bisect(items[middle:], remove)
        _bisect(items[:middle], remove)
