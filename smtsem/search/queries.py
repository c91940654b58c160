"""The ways to put one formula to the solver, cheapest first.

An abstraction may prove but never refute; a restriction may refute but never prove. Every model is only a candidate
until it has been replayed, so the one thing that must be right here is `proves`.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from smtsem.ir import names
from smtsem.ir import nodes as n
from smtsem.ir.problem import Problem
from smtsem.kernel.encodings.abstraction import has_hard_arithmetic
from smtsem.kernel.encodings.instantiate import TooLarge
from smtsem.kernel.encodings.per_lane import PerLane, Restriction
from smtsem.kernel.encodings.size_free import OneLane, SizeFree
from smtsem.kernel.symbolic.context import PREFIX_LENGTH, Context
from smtsem.kernel.symbolic.memory import has_probe
from smtsem.kernel.terms.focus import focus, is_logic, positional
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.linearity import distribute
from smtsem.kernel.terms.term import Term, subterms

FEW_LANES = (1, 2, 4)
PERIOD = 2
LARGE = 1_000
"""With this many terms, a formula takes seconds to write out for each lane."""
NEIGHBOURHOODS = ((6, False), (6, True), (100, True))
"""How many neighbours of a change to keep, and whether all logic too."""


@dataclass(frozen=True)
class Query:
    """`exact`: if this one is satisfiable, so is the goal, and no other query can prove it."""

    method: str
    g: Graph
    formula: Term
    proves: bool = True
    exact: bool = False
    abstract: bool = False
    suggests: bool = True
    """Its models are worth replaying."""
    active: int | None = None
    """How many of the lowest lanes may be active, if not all."""
    period: int | None = None
    """If set, all lanes are active, and the inputs repeat after this many."""


@dataclass(frozen=True)
class Goal:
    """Is `formula` satisfiable for all values of the choices in `forall`?"""

    name: str
    formula: Term
    forall: frozenset[str] = frozenset()
    observed: Sequence[Term] = ()
    """The values that the target shows, from which the source takes the order of its float reductions.

    Only one goal of a proof may have them, or the source could take two orders for one reduction.
    """
    changed: Collection[Term] = ()
    """The terms that only one side has, and those that compare the sides."""
    refute: bool = True
    """A counterexample would be of use."""
    quick: bool = False
    """Not worth the solver's time at the full wave size."""


class Queries:
    """Several streams of queries. Along each, a query is harder than the one before."""

    def __init__(self, context: Context, goal: Goal, without: Collection[str]) -> None:
        self.context = context
        self.goal = goal
        self.without = without
        self.terms = subterms([goal.formula])
        size = context.problem.lanes
        self.lane_work = _work_for_normal_forms(self.terms) if size else set()
        self.by_lane_first = bool(size and (size <= max(FEW_LANES) or self.lane_work)) and len(self.terms) < LARGE

    def without_solver(self) -> Query | None:
        """A proof by the term graph alone."""
        if self.goal.formula is self.context.g.false:
            return Query("equal terms", self.context.g, self.goal.formula)
        if self.by_lane_first and not self.goal.quick and (query := self._per_lane) and query.formula is query.g.false:
            return replace(query, method="normal forms")
        return None

    def streams(self) -> tuple[list[Iterator[Query]], list[Iterator[Query]]]:
        """Those to start with, and those that are larger than any of them and unlikely to be easier."""
        size_free = self._size_free(self.goal.formula, "size-free", 2 if self.goal.quick else 3)
        if self.goal.quick:
            return [self._near_the_change(), size_free], []
        first, general = [self._near_the_change(), self._distributed()], [size_free, self._few_lanes()]
        sized = [self._few_values(), self._every_lane()]
        return (first + sized + general, []) if self.by_lane_first else (first + general, sized)

    def _abstracted_first(self, query: Query) -> Iterator[Query]:
        goal = self.goal
        if "abstraction" not in self.without and not goal.forall and has_hard_arithmetic(subterms([query.formula])):
            yield replace(query, method=f"{query.method}, arithmetic abstracted", exact=False, abstract=True)
            if goal.quick and not has_hard_arithmetic(goal.changed):
                return
        yield query

    def _near_the_change(self) -> Iterator[Query]:
        goal = self.goal
        if "cut-points" not in self.without and goal.changed and not goal.forall:
            for size, all_logic in NEIGHBOURHOODS if len(self.terms) > 100 else ():
                formula = focus(self.context.g, goal.formula, goal.changed, size, all_logic=all_logic)
                if _arithmetic(subterms([formula])) > 0.7 * _arithmetic(self.terms):
                    return
                if not all_logic and not self.lane_work.isdisjoint(goal.changed):
                    yield from self._normal_forms(formula)
                for query in self._size_free(formula, "size-free, near the change", rounds=2):
                    # What lies further out is better left abstract, or taken as a whole.
                    nearest = size == NEIGHBOURHOODS[0][0]
                    if query.abstract or nearest or not has_hard_arithmetic(subterms([query.formula])):
                        yield replace(query, suggests=False)

    def _normal_forms(self, formula: Term) -> Iterator[Query]:
        """A reduction that is rewritten in the middle of other code."""
        with suppress(TooLarge):
            encoding = PerLane(self.context, observed=self.goal.observed)
            yield Query(
                "per lane, near the change", encoding.g, encoding.term(formula, {}), abstract=True, suggests=False
            )

    def _distributed(self) -> Iterator[Query]:
        if "simplify" not in self.without and any(term.op == "fold" and term.width > 1 for term in self.terms):
            formula = distribute(self.context.g, self.goal.formula)
            if formula is not self.goal.formula:
                for query in self._size_free(formula, "size-free, folds distributed", rounds=2):
                    yield replace(query, suggests=False)

    def _size_free(self, formula: Term, method: str, rounds: int) -> Iterator[Query]:
        if "size-free" in self.without:
            return
        with suppress(TooLarge):
            if not self.goal.forall:
                encoding = SizeFree(self.context, formula)
                for instance in encoding.rounds(rounds):
                    yield from self._abstracted_first(Query(method, encoding.g, instance))
            elif not any(map(_lanes_meet, self.context.instructions)):
                # If each lane alone is refined, so is any wave of them.
                single = OneLane(self.context)
                yield Query("one lane", single.g, single.formula(formula))

    def _few_lanes(self) -> Iterator[Query]:
        problem = self.context.problem
        if "few-lanes" in self.without or problem.active == "full":
            return
        with suppress(TooLarge):
            for count in [count for count in FEW_LANES if count < (problem.lanes or 0)]:
                encoding = PerLane(self.context, _restriction(problem, count, count), self.goal.observed)
                formula = encoding.term(self.goal.formula, {})
                yield Query("few lanes", encoding.g, formula, proves=False, exact=True, active=count)

    def _few_values(self) -> Iterator[Query]:
        """A reduction of inputs that repeat is short, however many lanes are active."""
        problem = self.context.problem
        if "few-lanes" in self.without or not self.goal.refute or not problem.lanes or problem.lanes <= max(FEW_LANES):
            return
        with suppress(TooLarge):
            encoding = PerLane(self.context, _restriction(problem, problem.lanes, PERIOD), self.goal.observed)
            formula = encoding.term(self.goal.formula, {})
            yield Query("few values", encoding.g, formula, proves=False, exact=True, period=PERIOD)

    def _every_lane(self) -> Iterator[Query]:
        if self.context.problem.lanes and self._per_lane:
            yield from self._abstracted_first(self._per_lane)

    @cached_property
    def _per_lane(self) -> Query | None:
        encoding = PerLane(self.context, observed=self.goal.observed)
        try:
            formula = encoding.term(self.goal.formula, {})
        except TooLarge:
            return None
        # The probe would have to be picked after the source's choices, and the solver picks it before.
        proves = not (self.goal.forall and has_probe(self.goal.formula))
        return Query("per lane", encoding.g, formula, proves, exact=True) if proves or formula.op != "const" else None


def _arithmetic(terms: list[Term]) -> int:
    return sum(bool(term.args) and term.op != "apply" and not is_logic(term) for term in terms)


def _lanes_meet(instr: n.Instr) -> bool:
    return (
        isinstance(instr, n.Read | n.Fold | n.InMask | n.Load | n.Store | n.Whole)
        or (isinstance(instr, n.Choose) and (instr.lane or not instr.each))
        or (isinstance(instr, n.Observe) and instr.convergent)
    )


def _work_for_normal_forms(terms: list[Term]) -> set[Term]:
    """The terms that move data by lane number, or reduce it."""
    numbered = positional(terms)
    moves = {term for term in terms if term.op == "at" and term.args[1] in numbered and term.args[1].free & 1}
    return moves | {term for term in terms if term.op == "fold" and term.data[0] not in ("any", "first")}


def _restriction(problem: Problem, active: int, period: int) -> Restriction:
    """Only the lowest lanes may be active, or if that is all of them, must be. The inputs repeat."""
    inputs = input_names(problem)

    def restrict(g: Graph, name: str, width: int, args: list[Term]) -> Term | None:
        if name == PREFIX_LENGTH:
            return g.const(width, active)
        if name == names.ACTIVE:
            return g.true if active == problem.lanes else g.false if args[0].data >= active else None
        return g.apply(name, width, g.const(32, args[0].data % period)) if name in inputs and args else None

    return restrict


def input_names(problem: Problem) -> set[str]:
    return {each for input_ in problem.inputs for name, _ in input_.leaves for each in (name, names.poison_of(name))}
