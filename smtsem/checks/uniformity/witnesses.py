"""Concrete runs in which two lanes disagree about a value."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from smtsem.checks.uniformity.probes import spelled
from smtsem.interpreter.interpreter import run
from smtsem.interpreter.lanes import Bits, at, members
from smtsem.interpreter.machine import Machine
from smtsem.interpreter.world import World
from smtsem.ir import names
from smtsem.ir import nodes as n
from smtsem.ir.problem import Problem
from smtsem.ir.types import Type
from smtsem.records import dataclass

Leaves = tuple[Bits, ...]


@dataclass(frozen=True, slots=True)
class Witness:
    """Two lanes compute the value together, in a run without UB, and get different results."""

    active: tuple[int, ...]
    """The entry mask."""
    lanes: tuple[int, int]
    values: tuple[Leaves, Leaves]
    iterations: tuple[int, ...]
    """Of each enclosing loop, counted from 0."""
    inputs: Mapping[str, tuple[Type, Leaves, Leaves]]
    """The arguments in those two lanes."""


class _Watcher(Machine):
    def __init__(self, problem: Problem, world: World, notes: Collection[n.Note], fuel: int) -> None:
        super().__init__(problem, "target", world, fuel=fuel)
        self.effects[n.Note] = self._note
        self.notes = notes
        self.found: dict[n.Note, Witness] = {}

    def _note(self, note: n.Note) -> None:
        if note not in self.notes or note in self.found or self.run.doubt:
            return
        if not any(isinstance(self.get(operand), list) for operand in note.value.visible):
            return
        rows = {lane: self._leaves(note.value.visible, lane) for lane in members(self.mask)}
        # A difference between two proper values is the more convincing.
        first, *others = sorted(rows, key=lambda lane: None in rows[lane])
        if (other := next((lane for lane in others if rows[lane] != rows[first]), None)) is not None:
            low, high = sorted((first, other))
            values, inputs = (rows[low], rows[high]), self._inputs(low, high)
            self.found[note] = Witness(tuple(members(self.entry)), (low, high), values, tuple(self.trail), inputs)

    def _leaves(self, operands: Sequence[n.Operand], lane: int) -> Leaves:
        return tuple(at(self.get(operand), lane) for operand in operands)

    def _inputs(self, low: int, high: int) -> dict[str, tuple[Type, Leaves, Leaves]]:
        params, shown = iter(self.outermost.function.params), {}
        for input_ in self.problem.inputs:
            parts = [next(params) for _ in input_.leaves]
            if not input_.hidden:
                shown[spelled(input_)] = input_.type, self._leaves(parts, low), self._leaves(parts, high)
        return shown


def _watch(problem: Problem, world: World, notes: Collection[n.Note], fuel: int) -> dict[n.Note, Witness]:
    if problem.precondition and run(problem, "precondition", world).status != "returned":
        return {}
    watcher = _Watcher(problem, world, notes, fuel)
    return watcher.found if watcher.start().status == "returned" else {}


def witnesses(problem: Problem, world: World, notes: Collection[n.Note], fuel: int) -> dict[n.Note, Witness]:
    """Those of `notes` that are not uniform in this world, each with only two lanes active if that is enough."""
    found = _watch(problem, world, notes, fuel)
    for pair in dict.fromkeys(witness.lanes for witness in found.values() if len(witness.active) > 2):
        smaller = world.copy()
        smaller.tables[names.ACTIVE] = {(lane,): 1 for lane in pair}
        found |= _watch(problem, smaller, [note for note in found if found[note].lanes == pair], fuel)
    return found
