"""Symbolic execution that follows a plan, and collects the obligations on which each step of the plan rests."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from enum import Flag, auto
from typing import TYPE_CHECKING

from smtsem.ir import nodes as n
from smtsem.kernel.plan import Inapplicable, SourcePlan
from smtsem.kernel.symbolic.behaviour import Behaviour, ChoiceSite, encloses
from smtsem.kernel.symbolic.context import Context
from smtsem.kernel.symbolic.executor import Executor, Frame, Side
from smtsem.kernel.symbolic.instructions import OPEN_ORDER
from smtsem.kernel.symbolic.scalars import Val
from smtsem.kernel.symbolic.unrolling import Unroll, unroll
from smtsem.kernel.terms.term import Term
from smtsem.kernel.vc import Claim, Lemma, Obligation

if TYPE_CHECKING:
    from smtsem.kernel.loops.plan import LoopPlan


class Mode(Flag):
    """A rule may execute code on the side, and then restore the state. No values are merged meanwhile."""

    MAIN = 0
    FIRST_ITERATION = auto()
    """Loops are cut off after one iteration."""
    EVERY_CHOICE = auto()
    """The source's choices are symbols, so that what is shown holds whichever witnesses the main run takes."""


class PlannedExecutor(Executor):
    """Executes the target, or given the `target`'s behaviour, the source."""

    def __init__(
        self,
        context: Context,
        unroll: Unroll,
        loops: Mapping[str, LoopPlan],
        source: SourcePlan | None = None,
        target: Behaviour | None = None,
    ) -> None:
        side: Side = "source" if target else "target"
        super().__init__(context, side, unroll)
        self.loops = loops
        self.plan = source if source and target else SourcePlan()
        self.target = target or Behaviour.start(context.g)
        self.merging = bool(self.plan.merges)
        self.mode = Mode.MAIN
        self.obligations: list[Obligation] = []
        self._admitted: dict[str, set[Term]] = {}

    def require(self, lemma: Lemma) -> None:
        self.obligations.append(lemma.obligation(self.context))

    def lemma(self, claim: Claim, violated: Term, so_far: Behaviour) -> Lemma:
        """A lemma about this side alone."""
        return Lemma(claim, violated, so_far) if self.side == "source" else Lemma(claim, violated, target=so_far)

    @contextmanager
    def aside(self, frame: Frame, mode: Mode) -> Iterator[None]:
        """What is executed in the block leaves no trace in the state."""
        state, outer, merging = self.snapshot(frame), self.mode, self.merging
        self.mode, self.merging = outer | mode, False
        try:
            yield
        finally:
            self.mode, self.merging = outer, merging
            self.restore(frame, state)

    def admits(self, term: Term, width: int, *, each: bool = True, state: Collection[Term] = ()) -> bool:
        """Whether a term of the plan has a value here: it mentions only symbols that are in scope, or in `state`.

        This is what makes a Skolem witness one. It may depend on the world and on all of the target's run. It may not
        depend on what the source does later, on the iteration of a loop that it stands outside, or on a symbol that a
        verification condition or an encoding quantifies over.
        """
        if term.width != width or term.free > each:
            return False
        known = self._admitted.setdefault(self.scope, set())
        seen, work = {term, *state}, [] if term in state else [term]
        while work:
            if (current := work.pop()) in known:
                continue
            if not self.g.owns(current) or (current.op == "apply" and not self._in_scope(current.data)):
                return False
            work += [arg for arg in current.args if arg not in seen]
            seen.update(current.args)
        if not state:
            known |= seen
        return True

    def _in_scope(self, name: str) -> bool:
        scope = self.behaviour.symbols.get(name, self.target.symbols.get(name))
        if scope is not None:
            return encloses(scope, self.scope)
        return self.context.is_world(name) or name.startswith(OPEN_ORDER)

    def admit(self, term: Term, width: int, *, each: bool = True, state: Collection[Term] = ()) -> Term:
        if not self.admits(term, width, each=each, state=state):
            raise Inapplicable("a term has the wrong type, or mentions a symbol that is out of scope")
        return term

    def choose(self, site: ChoiceSite) -> Term:
        if self.side == "target" or Mode.EVERY_CHOICE in self.mode:
            return super().choose(site)
        witness = self.plan.witnesses.get(site.name)
        return self.admit(witness, site.default.width, each=site.kind.each) if witness else site.default

    def merge(self, value: Val) -> Val:
        """The sides then build the same terms again, so the cost of a check follows what changed."""
        self.behaviour.values += 1
        merged = self.plan.merges.get(self.behaviour.values, value)
        if merged.bits is not value.bits:
            self.require(self.equal_bits(value, self.admit(merged.bits, value.bits.width)))
        if merged.poison is not value.poison:
            self.require(self.less_poison(value, self.admit(merged.poison, 1)))
        return merged

    def equal_bits(self, value: Val, bits: Term) -> Lemma:
        """Bits mean nothing in a lane that is inactive or holds poison."""
        g = self.g
        differ = g.and_(g.and_(self.mask, g.not_(value.poison)), g.ne(value.bits, bits))
        return Lemma(Claim.EQUAL_VALUES, g.and_(self.behaviour.alive, g.any(differ)), self.behaviour)

    def less_poison(self, value: Val, poison: Term) -> Lemma:
        """With less poison, a monotone source only loses behaviours. Any other source must keep the poison it has."""
        g = self.g
        differ = g.and_(poison, g.not_(value.poison)) if self.context.monotone else g.ne(value.poison, poison)
        return Lemma(Claim.LESS_POISON, g.and_(self.behaviour.alive, g.any(g.and_(self.mask, differ))), self.behaviour)

    def loop(self, frame: Frame, loop: n.Loop) -> None:
        if Mode.FIRST_ITERATION in self.mode:
            unroll(self, frame, loop, Unroll(1))
        else:
            self.planned_loop(frame, loop, self.name_loop())

    def planned_loop(self, frame: Frame, loop: n.Loop, name: str) -> None:
        plan = self.loops.get(name, self.unroll)
        if isinstance(plan, Unroll):
            unroll(self, frame, loop, plan)
        else:
            from smtsem.kernel.loops import rules

            rules.follow(self, frame, loop, name, plan)
