"""Executes both sides with each loop summarised, and proves the result.

The target goes first, and leaves a generic iteration for each loop. A loop of the source then either runs in step with
one of those, or stands alone. A loop that stands alone must end, and must keep its effects for its way out.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from smtsem.ir import nodes as n
from smtsem.kernel.symbolic.executor import Executor, Frame
from smtsem.kernel.symbolic.paths import Path
from smtsem.kernel.symbolic.unrolling import unroll
from smtsem.kernel.terms.term import Term
from smtsem.search.cut_points import CutPoints
from smtsem.search.loops import iteration, leaving, set_bits, worklist
from smtsem.search.loops.in_step import InStep
from smtsem.search.loops.iteration import Cycle, Iteration, NoInduction, Shape
from smtsem.search.matching import STRATEGIES, Matcher
from smtsem.search.obligations import MODELLED, WRONG, Obligations, execute
from smtsem.search.prover import Prover

SHRINKS = "each iteration has a lane that leaves"


def proves(prover: Prover) -> bool:
    """Whether the target refines the source. If so, `prover` has the obligations."""
    for rotate in (False, True):
        induction = _Induction(prover, rotate, solitary=())
        if induction.succeeds():
            return True
        unpaired = [it.cycle for _, it in induction.alone]
        if unpaired and induction.executed and _Induction(prover, rotate, [each.loop for each in unpaired]).succeeds():
            return True
        if not any(cycle.rotated() for cycle in unpaired):
            break
    return False


class _Induction:
    def __init__(self, prover: Prover, rotate: bool, solitary: Collection[n.Loop]) -> None:
        self.g = prover.session.context.g
        self.prover = prover
        self.rotate = rotate
        """Take the target's loops rotated, which pairs them with the source's although only one has a guard."""
        self.solitary = solitary
        """The target's loops that are known to find no partner."""
        self.alone: list[tuple[str | None, Iteration]] = []
        """The target's loops that have no partner yet, each with the scope in which it can still get one."""
        self.names = 0
        self.executed = False

    def succeeds(self) -> bool:
        self.prover.proofs.clear()
        try:
            sides = execute(self.prover.session.context, self, STRATEGIES[0], CutPoints(self.prover))
        except NoInduction:
            return False
        self.executed = True
        return self._concludes(sides)

    def _concludes(self, sides: Obligations) -> bool:
        g, source, target = self.g, sides.source, sides.target
        if not all(iteration.is_parting(g, it) for _, it in self.alone):
            return False
        if sides.stops("empty", "invalid") is not g.false:
            return False
        goals = [(SHRINKS, iteration.never_shrinks(g, it)) for _, it in self.alone if not it.ends]
        goals.append((MODELLED, sides.stops("declined", "cutoff")))
        return all(self.prover.never(name, cond, source, target) for name, cond in goals) and any(
            self.prover.never(WRONG, sides.wrong(stepwise=stepwise), source, target) for stepwise in (True, False)
        )

    def __call__(self, x: Executor, frame: Frame, loop: n.Loop) -> None:
        cycle = Cycle(loop.body, loop.header.label, loop)
        if self._has_constant_limits(x, frame, loop):
            return
        if x.side == "source":
            self._note_first_iteration(x, frame, cycle)
            for _, theirs in [(scope, it) for scope, it in self.alone if scope == x.scope]:
                if self._either_way(x, frame, cycle, partial(self._in_step, x, frame, theirs)):
                    return
        if self._either_way(x, frame, cycle, partial(self._over_set_bits, x, frame)):
            return
        if x.side == "target":
            self._target_alone(x, frame, cycle)
        elif not self._either_way(x, frame, cycle, partial(self._source_alone, x, frame)):
            raise NoInduction

    def _save(self, x: Executor, frame: Frame) -> Callable[[], None]:
        """A function that puts everything back as it is now."""
        behaviour, pending = x.behaviour.copy(), {label: paths[:] for label, paths in frame.pending.items()}
        skipped, undefs, symbols, alone = x.skipped, x.undefs.copy(), len(x.symbols), self.alone[:]
        proofs = len(self.prover.proofs)
        taken = set(x.chooser.taken) if isinstance(x.chooser, Matcher) else set()

        def undo() -> None:
            x.behaviour, frame.pending = behaviour.copy(), {label: paths[:] for label, paths in pending.items()}
            x.skipped, x.undefs, self.alone = skipped, undefs.copy(), alone[:]
            del x.symbols[symbols:], self.prover.proofs[proofs:]
            if isinstance(x.chooser, Matcher):
                x.chooser.taken = set(taken)

        return undo

    def _without_induction(self, x: Executor, action: Callable[[], object]) -> None:
        watch, x.watch, x.loops = x.watch, None, partial(unroll, bound=1)
        try:
            action()
        finally:
            x.watch, x.loops = watch, self

    def _has_constant_limits(self, x: Executor, frame: Frame, loop: n.Loop) -> bool:
        """Runs the loop in full if it does. That is first tried without the loops inside it, which is cheaper."""
        undo = self._save(x, frame)
        finished: list[bool] = []
        self._without_induction(x, lambda: finished.append(unroll(x, frame, loop, 1)))
        undo()
        if finished[0] and not unroll(x, frame, loop, 1):
            undo()
            return False
        return finished[0]

    def _note_first_iteration(self, x: Executor, frame: Frame, cycle: Cycle) -> None:
        """The source's UB in its first iteration excuses what the target has hoisted out of the loop."""
        undo, entry = self._save(x, frame), x.take(frame, cycle.start)
        assert entry
        self._without_induction(x, lambda: iteration.run_once(x, frame, cycle, entry))
        ub = x.behaviour.ub
        undo()
        x.behaviour.ub = ub

    def _either_way(self, x: Executor, frame: Frame, cycle: Cycle, attempt: Callable[[Cycle, Path], bool]) -> bool:
        """Tries the loop as it stands, then rotated."""
        undo = self._save(x, frame)
        for head, form in filter(None, (((), cycle), cycle.rotated())):
            x.region(frame, head)
            if (entry := x.take(frame, form.start)) is None or attempt(form, entry):
                return True
            undo()
        return False

    def _in_step(self, x: Executor, frame: Frame, theirs: Iteration, cycle: Cycle, entry: Path) -> bool:
        if InStep(x, self.prover, theirs).run(frame, cycle, entry, lambda: self._save(x, frame)):
            # Partners keep their order: this proof took it that the target's earlier loops end.
            place = [it.name for _, it in self.alone].index(theirs.name)
            passed = [(None if scope == x.scope else scope, it) for scope, it in self.alone[:place]]
            self.alone = passed + self.alone[place + 1 :]
            return True
        return False

    def _over_set_bits(self, x: Executor, frame: Frame, cycle: Cycle, entry: Path) -> bool:
        if (by := set_bits.direction(cycle)) is None:
            return False
        undo = self._save(x, frame)
        it = self._generic(x, frame, cycle, entry, solitary=False)
        undo()
        if (left := set_bits.mask_variable(x, self.prover, it, by)) is None:
            return False
        set_bits.walk(x, frame, it, left, by)
        return True

    def _generic(self, x: Executor, frame: Frame, cycle: Cycle, entry: Path, *, solitary: bool) -> Iteration:
        self.names += 1
        name = f"{x.scope}.{self.names}" if x.scope else f"loop {self.names}"
        shape, undo = Shape(solitary=solitary), self._save(x, frame)
        while True:
            mark = len(x.symbols)
            state = iteration.open_state(x, name, entry, shape)
            it = iteration.run_generic(x, frame, cycle, name, entry, shape, state, mark)
            needed, widened = iteration.effects(self.g, it), iteration.widen_values(self.g, it, keep={})
            grown = replace(
                shape,
                divergent=shape.divergent or needed.divergent,
                origins=shape.origins | needed.origins,
                observes=shape.observes or needed.observes,
            )
            if grown == shape and not widened:
                return it
            shape = grown
            undo()

    def _target_alone(self, x: Executor, frame: Frame, cycle: Cycle) -> None:
        if self.rotate and (rotated := cycle.rotated()):
            x.region(frame, rotated[0])
            cycle = rotated[1]
        g, entry, solitary = self.g, x.take(frame, cycle.start), cycle.loop in self.solitary
        if entry is None:
            return
        it = self._generic(x, frame, cycle, entry, solitary=solitary)
        ended = self._leave(x, frame, it)
        self.alone.append((None if solitary else x.scope, it))
        # What is known behind the loop must not say anything about a run that hangs or stops inside it.
        it.ended = g.and_(x.symbol(f"{it.name} ends", 1, each=False), ended)
        x.behaviour.alive = g.and_(x.behaviour.alive, it.ended)

    def _source_alone(self, x: Executor, frame: Frame, cycle: Cycle, entry: Path) -> bool:
        g, it = self.g, self._generic(x, frame, cycle, entry, solitary=True)
        if not iteration.is_parting(g, it):
            return False
        ended = self._leave(x, frame, it)
        stuck = g.false if cycle.loop.must_finish or it.ends else iteration.never_shrinks(g, it)
        stops = g.or_(*[stop.cond for stop in it.after.stops[len(it.before.stops) :]])
        x.behaviour.facts.append(g.or_(g.not_(x.behaviour.alive), ended))
        return self.prover.never(SHRINKS, stuck, it.after) and self.prover.never(MODELLED, stops, it.after)

    def _leave(self, x: Executor, frame: Frame, it: Iteration) -> Term:
        served = worklist.settle(x, self.prover, it) if it.shape.solitary else self.g.true
        return self.g.and_(leaving.leave(x, frame, it, it.symbols, self.g.true), served)
