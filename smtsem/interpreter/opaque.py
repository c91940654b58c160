"""Finds a mismatch that does not depend on what any opaque operation computes, by dynamic taint tracking."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from smtsem.interpreter import compare
from smtsem.interpreter.compare import Mismatch
from smtsem.interpreter.dependence import Dependent, marks_at
from smtsem.interpreter.lanes import Lanes
from smtsem.interpreter.memory import WAVE
from smtsem.interpreter.runs import Choice, Run
from smtsem.interpreter.world import World
from smtsem.ir import flow
from smtsem.ir import nodes as n
from smtsem.ir.memory import OBSERVATION_ID
from smtsem.ir.problem import Problem


class _Tainted(Dependent):
    """Marks the results that a `Doubt` is `about`, in place of noting the doubt.

    The source's choices are marked too, so an unmarked value is the same whatever the source chooses.
    """

    def __init__(self, problem: Problem, side: str, world: World, fuel: int) -> None:
        super().__init__(problem, side, world, None, fuel)
        self.opaque: tuple[str, ...] = ()
        self.stored = 0

    def doubt(self, instr: n.Doubt) -> None:
        if not instr.about:
            super().doubt(instr)
        elif instr.about not in self.opaque:
            self.opaque += (instr.about,)

    def mark_choice(self, choice: Choice) -> None:
        if self.side == "source":
            super().mark_choice(choice)

    def operand_marks(self, instr: n.Instr) -> Lanes:
        if isinstance(instr, n.Store):
            self.stored |= self._in_any_lane(instr.value)
        elif self.problem.verifies and isinstance(instr, n.Assume):
            holds = self.first_lane(self.get(instr.cond), (0, None)) is None
            if holds:  # Were it to fail under the true results, that would be a fault too.
                return 0
        return super().operand_marks(instr)

    def execute(self, instr: Any) -> None:
        super().execute(instr)
        if isinstance(instr, n.Shared) and instr.name.startswith(self.opaque):
            self.write(self.frame.shadow, instr.dest, 1)
        elif isinstance(instr, n.Observe) and instr.name in self.opaque:
            # What else the callee does, such as never returning, has a doubt of its own.
            results = [dest for dest in instr.dests if dest.name != OBSERVATION_ID]
            for dest in results[:-1] if instr.effect.events else results:
                self.write(self.frame.shadow, dest, 1)
        elif isinstance(instr, n.Update):  # marks are not followed through an atomic
            self.steer(*flow.operands(instr))
            self.control |= any(self.cells.values())

    def taints(self, mismatch: Mismatch) -> bool:
        lane, observation = mismatch.lane or 0, mismatch.observations[self.side == "target"]
        if observation is not None and self.run.observations[observation].instr.name in self.opaque:
            return True  # a compiler may know how to rewrite it
        if mismatch.what == "return":
            return bool(marks_at(self.marks(self.outermost.results[mismatch.part]), lane))
        if mismatch.what == "argument" and observation is not None:
            return bool(marks_at(self.observed[observation][mismatch.part], lane))
        return mismatch.what == "memory" and bool(self.cells.get((WAVE, mismatch.part)))


@lru_cache(maxsize=4)
def _has_opaque_operation(function: n.Function) -> bool:
    return any(isinstance(instr, n.Doubt) and instr.about for instr in flow.walk(flow.instructions(function.body)))


def independent_mismatch(problem: Problem, world: World, fuel: int) -> tuple[Run, Run, Mismatch] | None:
    """The two runs and such a mismatch, if nothing else calls it into doubt."""
    if not _has_opaque_operation(problem.source) and not _has_opaque_operation(problem.target):
        return None
    ours, theirs = (_Tainted(problem, side, world, fuel) for side in ("source", "target"))
    source = ours.start()
    if source.status != "returned" or source.doubt or ours.control:
        return None
    target = theirs.start()
    if target.status not in ("returned", "ub") or theirs.control:
        return None
    # The results of calls are matched by position, and a compiler may know how to remove an opaque call.
    names = [[each.instr.name for each in run.observations] for run in (source, target)]
    if set(ours.opaque + theirs.opaque) & {*names[0], *names[1]}:
        pairs = zip(source.observations, target.observations, strict=False)
        if any((old.instr.name, old.mask) != (new.instr.name, new.mask) for old, new in pairs):
            return None
    for mismatch in compare.mismatches(source, target):
        if not (ours.taints(mismatch) or theirs.taints(mismatch) or compare.doubt(source, target, mismatch)):
            return source, target, mismatch
    return None


def independent_fault(problem: Problem, world: World, fuel: int) -> Run | None:
    """The target's run, if no opaque result steers it to its fault and nothing else calls it into doubt."""
    if not _has_opaque_operation(problem.target):
        return None
    machine = _Tainted(problem, "target", world, fuel)
    ran = machine.start()
    if machine.stored and any(not race.reader for race in ran.races):
        return None  # The true results might make the two stores write one value.
    return ran if ran.status == "ub" and not ran.doubt and not machine.control else None
