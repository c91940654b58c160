"""Finds values that the two sides compute differently, proves them equal, and lets the source use the target's term.

From there on the sides build the same terms again, so the cost of a check follows what changed and not the size of
the code. Bits are exchanged only where they are equal or mean nothing, so the source's behaviour stays exactly what it
was: this is sound for code that is not monotone, too.

With `refine`, the source also takes the target's poison where that is no more than its own. Monotone code then behaves
in fewer ways, so a proof still holds. But it may be lost, if the target relies on poison that it does not have itself.
Code that is not monotone takes only poison that is equal.
"""

from __future__ import annotations

from collections import defaultdict

from smtsem.kernel.symbolic.executor import Executor
from smtsem.kernel.symbolic.scalars import Val
from smtsem.kernel.terms.simulate import Simulator
from smtsem.kernel.terms.term import Term, subterms
from smtsem.search.prover import Prover

SMALL = 24
"""A target with fewer values than this is quicker to compare in one piece."""
PATIENCE = 150
"""How many values in a row may go without a partner. A guess that the solver rejects counts as ten."""
NEAR = 16
"""How far past the last shared value the partner of a value may be, if they only look alike in their operands."""
POISON_PATIENCE = 4
"""How many lemmas about poison may fail."""


class CutPoints:
    def __init__(self, prover: Prover, *, refine: bool = False) -> None:
        self.prover = prover
        self.refined = False
        """The source has taken some poison of the target."""
        self._poison_tries = POISON_PATIENCE if refine else 0
        self._poisons: dict[Term, list[Term]] = defaultdict(list)
        self.simulator = Simulator(prover.session.context.entry)
        self.theirs: dict[Term, int] = {}
        """The target's values, each with its place in the order of execution."""
        self._by_width: dict[int, list[Term]] = defaultdict(list)
        self._shared: set[Term] = set()
        self._alone: set[tuple[Term, Val]] = set()
        self._rejected: set[Term] = set()
        self._facts: list[Term] = []
        self._place = 0
        self._misses = 0

    def __call__(self, x: Executor, value: Val) -> Val:
        bits = value.bits
        if bits.op == "const" or bits.free > 1 or not self.prover.session.allows("cut-points"):
            return value
        if x.side == "target":
            self._poisons[bits].append(value.poison)
            if bits not in self.theirs:
                self.theirs[bits] = len(self.theirs)
                self._by_width[bits.width].append(bits)
            return value
        if self._facts != x.behaviour.facts[-1:]:  # a new loop invariant may prove what failed before
            self._facts, self._alone, self._rejected, self._misses = x.behaviour.facts[-1:], set(), set(), 0
        if bits not in self.theirs and len(self.theirs) >= SMALL and (x.mask, value) not in self._alone:
            if self._misses < PATIENCE and (partner := self._partner(x, value)):
                bits, self._misses = partner, 0
            else:
                self._alone.add((x.mask, value))
                self._misses += 1
        if bits in self.theirs:
            self._shared.add(bits)
            self._place = self.theirs[bits]
            if self._poison_tries and len(self.theirs) >= SMALL and value.poison not in self._poisons[bits]:
                return Val(bits, self._less_poison(x, value.poison, self._poisons[bits][0]))
        return Val(bits, value.poison)

    def _less_poison(self, x: Executor, ours: Term, theirs: Term) -> Term:
        g, monotone = x.g, x.context.monotone
        differ = g.and_(theirs, g.not_(ours)) if monotone else g.ne(ours, theirs)
        more = g.and_(x.behaviour.alive, g.any(g.and_(x.mask, differ)))
        changed = {*subterms([ours])} ^ {*subterms([theirs])}
        if self.prover.never("a value is no more poisonous", more, x.behaviour, quick=True, changed=changed):
            self.refined = monotone
            return theirs
        self._poison_tries -= 1
        return ours

    def _partner(self, x: Executor, value: Val) -> Term | None:
        g, run, support = x.g, self.simulator.run, self.simulator.support
        matters = g.and_(x.mask, g.not_(value.poison))
        places = [place for place, counts in enumerate(run(matters)) if counts]
        if len(places) < 4:
            places = [place for place, poison in enumerate(run(value.poison)) if not poison]
        ours, needs = run(value.bits), support(value.bits)
        flat = len({ours[at] for at in places}) < 2  # which says little, so ask for more
        alike = [
            term
            for term in self._by_width[value.bits.width]
            if (support(term) == needs and term not in self._shared if flat else support(term) | needs == needs)
            and all(run(term)[at] == ours[at] for at in places)
        ]
        alike.sort(
            key=lambda term: (support(term) != needs, term in self._shared, abs(self.theirs[term] - self._place))
        )
        for term in alike[: 2 - flat] or self._built_alike(value.bits):
            self.prover.session.sample()
            differ = g.and_(x.behaviour.alive, g.any(g.and_(matters, g.ne(value.bits, term))))
            changed = {*subterms([value.bits])} ^ {*subterms([term])}
            if term.op == value.bits.op and not changed.isdisjoint(self._rejected):
                continue  # the same operation on operands that could not be shown equal
            if self.prover.never("two values are equal", differ, x.behaviour, quick=True, changed=changed):
                self._rejected.discard(value.bits)
                return term
            self._rejected.add(value.bits)
            self._misses += 10
        return None

    def _built_alike(self, ours: Term) -> list[Term]:
        """The nearest value that differs in one operand. It may be equal for a reason that simulation does not see."""
        operands = {*ours.args}
        near = [
            term
            for term in self._by_width[ours.width]
            if (term.op, term.data, len(term.args)) == (ours.op, ours.data, len(ours.args))
            and len(operands - {*term.args}) == 1 < len(operands)
            and term not in self._shared
            and 0 < self.theirs[term] - self._place < NEAR
        ]
        return near[:1]
