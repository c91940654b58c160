"""The formulas whose unsatisfiability is refinement."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from smtsem.ir import nodes as n
from smtsem.kernel.symbolic.behaviour import Behaviour
from smtsem.kernel.symbolic.context import Context
from smtsem.kernel.symbolic.executor import Executor, Frame, Watch
from smtsem.kernel.symbolic.scalars import Val
from smtsem.kernel.symbolic.unrolling import unroll
from smtsem.kernel.terms.term import Term, subterms
from smtsem.search import observations
from smtsem.search.matching import Matcher

Loops = Callable[[Executor, Frame, n.Loop], object]
PRECONDITION_ITERATIONS = 16

WRONG = "the target refines the source"
MODELLED = "no run leaves the model"


def admissible(context: Context) -> Term:
    """The world is a wave that meets the precondition. One on which it is undecided is let in, which can only fail."""
    g, function = context.g, context.problem.precondition
    if function is None:
        return context.sane
    run = Executor(context, "source", partial(unroll, bound=PRECONDITION_ITERATIONS)).run(function)
    return g.and_(context.sane, *run.facts, g.not_(g.any(g.or_(*run.ub))))


@dataclass(frozen=True)
class Obligations:
    """Both sides, executed. The source's choices are guesses, or if `open_choices` names them, for all values."""

    context: Context
    admissible: Term
    source: Behaviour
    target: Behaviour
    open_choices: frozenset[str] = frozenset()

    @property
    def counts(self) -> Term:
        """The world is one in which the target has something to live up to."""
        g = self.context.g
        return g.and_(self.admissible, *self.target.facts, *self.source.facts, g.not_(g.any(g.or_(*self.source.ub))))

    def stops(self, *kinds: str) -> Term:
        return self.context.g.or_(*[s.cond for s in self.source.stops + self.target.stops if s.kind in kinds])

    def wrong(self, *, stepwise: bool = False) -> Term:
        """The target has UB or shows something else, or a guess for the source is not one of its choices."""
        g, source, target = self.context.g, self.source, self.target
        excused = set(source.ub)
        differ = observations.differ(g, self.context.entry, source, target, stepwise=stepwise)
        fails = g.or_(*[ub for ub in target.ub if ub not in excused], g.and_(source.alive, target.alive, differ))
        finished = g.not_(g.or_(*[stop.cond for stop in source.stops]))
        no_choice = [stop.cond for stop in source.stops if stop.kind == "invalid"]
        return g.and_(self.counts, g.or_(g.and_(finished, g.any(fails)), *no_choice))

    def unfinished(self, *kinds: str) -> Term:
        """A side stops early in one of these ways, so that `wrong` says nothing about the world."""
        return self.context.g.and_(self.counts, self.stops(*kinds))

    def changed(self, *more: Term) -> frozenset[Term]:
        """The terms that only one side has, or that neither has but `more` does."""
        ours, theirs = (set(subterms(side.terms())) for side in (self.source, self.target))
        return frozenset((ours ^ theirs) | set(subterms(more)) - ours - theirs)

    @property
    def observed(self) -> list[Term]:
        """The values that the target shows."""
        return [value.bits for value in self.target.shown()]


def execute(
    context: Context,
    loops: Loops,
    strategy: str | None,
    watch: Watch | None = None,
    target: Behaviour | None = None,
    inputs: Sequence[Val] | None = None,
) -> Obligations:
    """`strategy` is one of `matching.STRATEGIES`, or None to leave the source's choices open."""
    target = target or Executor(context, "target", loops, None, watch).run(context.problem.target, inputs)
    chooser = Matcher(context, target, strategy) if strategy else None
    source = Executor(context, "source", loops, chooser, watch).run(context.problem.source, inputs)
    open_choices = frozenset(() if strategy else [choice.name for choice in source.choices])
    return Obligations(context, admissible(context), source, target, open_choices)
