"""Guesses how the variables of two loops in lock step are related, and lets Houdini keep what is inductive."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import NamedTuple

from smtsem.ir import flow
from smtsem.ir import nodes as n
from smtsem.kernel.loops import iteration
from smtsem.kernel.loops.iteration import Cycle, Entered, Iteration
from smtsem.kernel.loops.lock_step import Product
from smtsem.kernel.loops.plan import Alignment, LockStep, Part, Ranking, Spread
from smtsem.kernel.loops.summary import TargetLoop
from smtsem.kernel.planned import PlannedExecutor
from smtsem.kernel.symbolic.scalars import Val
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.substitute import substitute
from smtsem.kernel.terms.term import Term, ones, operands_of
from smtsem.search.loops.houdini import houdini
from smtsem.search.loops.ranking import rankings
from smtsem.search.prover import Prover


class Definition(NamedTuple):
    """The source's `var` is `value`, a term over the target's state."""

    var: n.Var
    value: Val


class _Counter(NamedTuple):
    """An induction variable, as strength reduction leaves them: `now = first + step * trips`."""

    now: Term
    first: Term
    step: int

    @property
    def is_unit(self) -> bool:
        return self.step in (1, ones(self.now.width))

    def trips(self, g: Graph) -> Term:
        """How often the loop has gone round, if the step is 1 or -1."""
        return g.scale(g.sub(self.now, self.first), self.step)

    def keeps_up_with(self, g: Graph, unit: _Counter) -> Term:
        return g.eq(self.now, g.op("add", self.first, g.scale(g.zext(unit.trips(g), self.now.width), self.step)))


Candidate = Definition | Term


def propose(
    x: PlannedExecutor, prover: Prover, entered: Entered, alignment: Alignment, partner: TargetLoop
) -> LockStep | None:
    """Executes the loop in lock step with `partner`. If that fails, the caller has to restore the state."""
    product = Product(x, entered, partner)
    if not prover.proves(product.same_lanes_enter(), quick=True):
        return None
    if (on_entry := _how_memory_is_alike(prover, product, None)) is None:
        return None
    start = x.snapshot(entered.frame)
    # With a loop inside, an attempt costs too much to make two. In `verify` the loops always run in step, and it is
    # the facts about their variables that rule out faults.
    for thorough in (True,) if any(flow.loops(entered.cycle.nodes)) or x.context.problem.verifies else (False, True):
        x.restore(entered.frame, start)
        if plan := _Attempt(x, prover, product, thorough).run(alignment, on_entry):
            return plan
    return None


def _how_memory_is_alike(prover: Prover, product: Product, it: Iteration | None) -> bool | None:
    """True if store by store, False if only cell by cell, and None if neither."""
    return next((how for how in (True, False) if prover.proves(product.memory_alike(it, stepwise=how))), None)


class _Attempt:
    """A `thorough` one also guesses offsets between variables, and facts about the target's."""

    def __init__(self, x: PlannedExecutor, prover: Prover, product: Product, thorough: bool) -> None:
        self.x = x
        self.g = x.g
        self.prover = prover
        self.product = product
        self.theirs = product.theirs
        self.thorough = thorough
        self.start = x.snapshot(product.entered.frame)
        self.spread: dict[tuple[n.Var, Part], Spread] = {}
        self.it: Iteration | None = None
        """The generic iteration under the candidates that were last assumed."""

    def run(self, alignment: Alignment, stepwise_on_entry: bool) -> LockStep | None:
        product, proves = self.product, self.prover.proves
        kept = houdini(self._candidates(), lambda candidate: self._holds(None, candidate), self._assuming)
        if kept is None or (it := self.it) is None or not proves(product.same_lanes_stay(it)):
            return None
        ranking: Ranking | None = None
        lemmas = product.same_observations, product.adds_no_race
        if product.must_terminate or not all(proves(lemma(it, ranked=False)) for lemma in lemmas):
            if not all(proves(lemma(it, ranked=True)) for lemma in lemmas):
                return None
            guesses = rankings(self.x, self.theirs)
            ranking = next((guess for guess in guesses if proves(product.terminates(it, guess))), None)
            if ranking is None:
                return None
        if (stepwise_after := _how_memory_is_alike(self.prover, product, it)) is None:
            return None
        definitions, invariants = _split(kept)
        product.leave(it, invariants, ranked=ranking is not None)
        stepwise = (stepwise_on_entry, stepwise_after)
        return LockStep(alignment, self.theirs.name, it.shape.spread, definitions, invariants, ranking, stepwise)

    def _holds(self, it: Iteration | None, candidate: Candidate) -> bool:
        product = self.product
        lemma = product.defines(it, *candidate) if isinstance(candidate, Definition) else product.holds(it, candidate)
        return self.prover.proves(lemma, quick=True)

    def _assuming(self, kept: list[Candidate]) -> Callable[[Candidate], bool] | None:
        """Executes the body, havocking ever more of the variables that have no definition until that is enough."""
        definitions, invariants = _split(kept)
        while True:
            self.x.restore(self.product.entered.frame, self.start)
            self.it = it = self.product.run(self.product.havoc(self.spread, definitions), invariants)
            needed = iteration.least_shape(self.g, it, definitions)
            if (needed.origins, needed.observes) != (it.shape.origins, it.shape.observes):
                return None
            if needed.spread == it.shape.spread:
                return lambda candidate: self._holds(it, candidate)
            self.spread |= needed.spread

    def _candidates(self) -> Iterator[Candidate]:
        entry, theirs, assigned = self.product.entered.path.env, self.theirs, _assigned(self.product.entered.cycle)
        changing = [(value, theirs.entry.env[v]) for v, value in theirs.state.items() if value != theirs.entry.env[v]]
        g, counters = self.g, self._counters()
        for var in [var for var in entry if var in assigned]:
            guesses = [Definition(var, value) for value in self._values_like(var, entry[var], changing)]
            if self.thorough and counters and var.width > 1:
                trips = g.zext(counters[0].trips(g), var.width)
                guesses += [
                    Definition(var, Val(move(entry[var].bits, trips), entry[var].poison))
                    for move in (partial(g.op, "add"), g.sub)
                ]
            if var in theirs.state:  # The source is a copy of the target.
                guesses = [Definition(var, theirs.state[var])]
            definitions = [guess for guess in guesses if self._holds(None, guess)]
            yield from definitions
            # Two variables of the target that both stand for one of the source are often, but not always, equal.
            yield from [self.product.refined(a.value, b.value) for a, b in combinations(definitions, 2)]
        if self.thorough:
            in_step = [each.keeps_up_with(g, counters[0]) for each in counters[1:]]
            yield from [
                fact for fact in (*self._facts(changing), *in_step) if self.x.admits(fact, 1, state=theirs.first)
            ]

    def _counters(self) -> list[_Counter]:
        """The target's variables that move by a constant, the widest that moves by one first. Empty if none does."""
        theirs, again = self.theirs, self.theirs.step.again
        found = [
            _Counter(value.bits, theirs.entry.env[var].bits, step.data)
            for var, value in (theirs.state.items() if again else ())
            if again
            and (step := self.g.sub(again.env[var].bits, value.bits)).op == "const"
            and step.data
            and step.width > 1
        ]
        found.sort(key=lambda each: (not each.is_unit, -each.now.width))
        return found if found and found[0].is_unit else []

    def _values_like(self, var: n.Var, initial: Val, changing: list[tuple[Val, Val]]) -> Iterator[Val]:
        """The target's variables, extended or cut to fit `var`, and moved by a constant if they start elsewhere."""
        g = self.g
        for (bits, poison), first in sorted(changing, key=lambda pair: pair[1] != initial):
            if bits.width == var.width or min(bits.width, var.width) >= 8:
                for resize in (g.zext, g.sext) if bits.width < var.width else (g.zext,):
                    offset, value = g.sub(initial.bits, resize(first.bits, var.width)), resize(bits, var.width)
                    if offset.op != "const":
                        yield Val(value, poison)
                    elif var.width > 1 and (self.thorough or not offset.data):
                        yield Val(g.op("add", value, offset), poison)

    def _facts(self, changing: list[tuple[Val, Val]]) -> Iterator[Term]:
        """What optimisers know about induction variables: their sign, their width and their bound."""
        g, theirs = self.g, self.theirs
        for (bits, poison), _ in changing:
            yield g.not_(poison)
            if bits.width > 8:
                yield g.not_(g.extract(bits, bits.width - 1, 1))
            if bits.width > 32:
                yield from [g.eq(extend(g.extract(bits, 0, 32), bits.width), bits) for extend in (g.zext, g.sext)]
        if again := theirs.step.again:
            # The test that the next value passed is one that the present value passed before.
            earlier = {again.env[v].bits: value.bits for v, value in theirs.state.items() if again.env[v] != value}
            for test in operands_of("and", theirs.step.stays(g)):
                yield (fact := substitute(g, test, earlier))
                if fact.op == "not" and fact.args[0].op == "eq":
                    a, b = fact.args[0].args
                    yield from [g.op(less, *pair) for less in ("ult", "slt") for pair in ((a, b), (b, a))]


def _split(candidates: list[Candidate]) -> tuple[dict[n.Var, Val], tuple[Term, ...]]:
    """The first definition of each variable, and the invariants. Later definitions stand by in case it is dropped."""
    definitions = {each.var: each.value for each in reversed(candidates) if isinstance(each, Definition)}
    return definitions, tuple([each for each in candidates if not isinstance(each, Definition)])


def _assigned(cycle: Cycle) -> set[n.Var]:
    moved = {var for block in flow.blocks(cycle.nodes) for edge in flow.edges(block) for var, _ in edge.moves}
    return moved.union(*[flow.results(instr) for instr in flow.instructions(cycle.nodes)])
