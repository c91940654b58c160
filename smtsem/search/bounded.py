"""Decides a problem with its loops unrolled, raising the bound until it is shown to suffice."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

from smtsem.ir import nodes as n
from smtsem.kernel.encodings.abstraction import has_hard_arithmetic
from smtsem.kernel.symbolic.memory import has_probe
from smtsem.kernel.symbolic.unrolling import unroll
from smtsem.kernel.terms.term import Term, subterms
from smtsem.search import obligations
from smtsem.search.cut_points import CutPoints
from smtsem.search.matching import STRATEGIES
from smtsem.search.obligations import MODELLED, WRONG, Loops, Obligations
from smtsem.search.prover import Prover
from smtsem.search.queries import Goal
from smtsem.search.search import EFFORTS, Search
from smtsem.search.session import Session, empty_choice
from smtsem.search.uniform_inputs import scalarised

LOOPS_END = "the loops end within the bound"
CAN_CHOOSE = "there is always something to choose"


class Attempt(NamedTuple):
    """`sides` are those whose runs are still to be shown to finish, or None if `search` covers that."""

    sides: Obligations | None
    search: Search


class Unrolled:
    """The obligations at one bound, under each way of settling the source's choices."""

    def __init__(self, session: Session, bound: int) -> None:
        self.session = session
        self.loops: Loops = partial(unroll, bound=bound, strict=session.options.unroll is not None)
        self.prover = Prover(session)
        self.proofs = self.prover.proofs
        self._cut_points = CutPoints(self.prover, refine=True)
        self._attempts: list[Attempt] = []
        self._undoubted: Search | None = None
        self._more = self._make_attempts()

    @cached_property
    def first(self) -> Obligations:
        return obligations.execute(self.session.context, self.loops, STRATEGIES[0], self._cut_points)

    def may_not_suffice(self) -> bool:
        context = self.session.context
        return (
            context.has_loops
            and obligations.execute(context, self.loops, "default").stops("cutoff") is not context.g.false
        )

    def _all_sides(self) -> Iterator[Obligations]:
        run = partial(obligations.execute, self.session.context, self.loops)
        # A solver that is stuck on a product would keep the other attempts waiting.
        if is_easy := not has_hard_arithmetic(subterms(self.first.source.terms())):
            yield self.first
        if inputs := scalarised(self.prover, self.first.source):
            yield run(STRATEGIES[0], CutPoints(self.prover), inputs=inputs)
        if not is_easy:
            yield self.first
        if self._cut_points.refined:
            yield run(STRATEGIES[0], CutPoints(self.prover))
        if self.first.source.choices:
            for strategy in (*STRATEGIES[1:], None):
                yield run(strategy, target=self.first.target)

    def _make_attempts(self) -> Iterator[Attempt]:
        g, search = self.session.context.g, self.session.search
        tried: set[Term] = set()
        failures: dict[Term, None] = {}
        for sides in self._all_sides():
            exact = sides.wrong()
            # Where the choice can vary with the world, one and the same choice has to meet all obligations.
            fails = g.or_(exact, sides.unfinished("declined", "cutoff"))
            if sides.open_choices:
                if len(failures) > 1:
                    yield Attempt(None, search(self.first, WRONG, g.and_(*failures)))
                yield Attempt(None, search(sides, WRONG, fails))
                return
            # Each guess may fail at an address of its own, and other terms may number the target's choices otherwise.
            if not has_probe(fails) and sides.target == self.first.target:
                failures[fails] = None
            for formula in (sides.wrong(stepwise=True), exact):
                if formula not in tried:
                    tried.add(formula)
                    yield Attempt(sides, search(sides, WRONG, formula))

    def _each_attempt(self) -> Iterator[Attempt]:
        yield from self._attempts
        for attempt in self._more:
            self._attempts.append(attempt)
            yield attempt

    def never_wrong(self) -> Attempt | None:
        """The attempt that shows that no finished run is wrong, if one does."""
        session = self.session
        # Without a size, the sizes themselves are still to be tried.
        for done, effort in enumerate(EFFORTS if session.problem.lanes else EFFORTS[:2], 1):
            # At first the solver gets only the likeliest guess that is not known to fail.
            waiting = False
            for sides, search in self._each_attempt():
                if search.is_evident() if waiting else session.pursue(search, [effort]):
                    self.proofs.append(search)
                    return Attempt(sides, search)
                waiting |= done == 1 and search.may_be_proved
            if session.doubt:
                self._look_past_doubts(effort)
            # Where no proof is to be had, a counterexample has had its chance.
            if done > 1 and (session.declined or all(search.satisfiable for _, search in self._attempts)):
                break
            session.sample(done)
        return None

    def _look_past_doubts(self, effort: int) -> None:
        """Asks for a counterexample that nothing calls into doubt. That there is none proves nothing."""
        g, sides = self.session.context.g, self.first
        if doubts := sides.source.doubts + sides.target.doubts:
            formula = g.and_(sides.wrong(), g.not_(g.any(g.or_(*doubts))))
            self._undoubted = self._undoubted or self.session.search(sides, WRONG, formula)
            self.session.pursue(self._undoubted, [effort])

    def never_stops(self, sides: Obligations | None, kind: str, efforts: tuple[int, ...] = EFFORTS) -> bool:
        if sides is None or sides.stops(kind) is self.session.context.g.false:
            return True
        search = self.session.search(sides, LOOPS_END if kind == "cutoff" else MODELLED, sides.unfinished(kind))
        if proved := self.session.pursue(search, efforts):
            self.proofs.append(search)
        return proved

    def can_always_choose(self) -> bool:
        """Raises `InputError` if some `choose` can be empty, whatever else the source does."""
        session, context, g = self.session, self.session.context, self.session.context.g
        if not any(isinstance(instr, n.Choose) for instr in context.instructions):
            return True
        sides = obligations.execute(context, self.loops, None)
        for side in (sides.source, sides.target):
            for stop in [stop for stop in side.stops if stop.kind in ("empty", "invalid")]:
                forall = frozenset([stop.why] if stop.kind == "invalid" else [])
                goal = Goal(CAN_CHOOSE, g.and_(sides.admissible, *side.facts, stop.cond), forall, refute=False)
                search = Search(context, goal, session.options)
                session.working_on = CAN_CHOOSE
                if not search.prove(EFFORTS):
                    if search.satisfiable:
                        raise empty_choice(stop.loc)
                    return False
                self.proofs.append(search)
        return True
