"""What a lane sees of the others in the iteration of a waterfall that serves it.

That iteration's key equals the lane's own, so each lane with another key fails the test. A lane with the same key is a
peer: it has had the same history, as far as that is a function of the key. This is how a loop does `match_any`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache

from smtsem.kernel.loops.iteration import Iteration
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.substitute import given
from smtsem.kernel.terms.term import Term, operands_of


class Peers:
    """For an iteration in which `when` holds in the own lane. `keys` maps each part of the wave's key to the lane's."""

    def __init__(self, g: Graph, it: Iteration, when: Term, keys: Mapping[Term, Term]) -> None:
        self.g = g
        self.keys = keys
        self.entered = operands_of("and", it.entry.guard.mask)
        own = list(operands_of("and", when))
        if it.shape.divergent:
            own.append(it.step.guard.cond)
        self.known = g.and_(*filter(self._history(it), own))
        """Holds in each peer that has entered the loop."""

    def read(self, term: Term, index: Term, varies: Callable[[Term], bool]) -> Term | None:
        """`term` in lane `index`, if that is the same whichever iteration it is."""
        g, keys = self.g, self.keys
        matches = [g.eq(*pair) for pair in keys.items()]
        same, peer = (given(g, term, cond, keys) for cond in (g.and_(*matches), self.known))
        others = [given(g, term, g.not_(match)) for match in matches]
        if term.free > 1 or any(map(varies, [peer, *others])):
            return None
        # A lane with the same key that has not entered the loop is no peer, so there that must make no difference.
        if any(given(g, same, g.not_(cond)) is not given(g, peer, g.not_(cond)) for cond in self.entered):
            return None
        found = g.at(peer, index)
        for key, other in zip(keys.values(), others, strict=True):
            found = g.ite(g.eq(g.at(key, index), key), found, g.at(other, index))
        return found

    def _history(self, it: Iteration) -> Callable[[Term], bool]:
        """A test for terms that are equal in two peers, in each iteration that one of them takes part in."""
        again = it.step.again.env if it.step.again else it.state
        steps = {it.state[var][part]: [it.entry.env[var][part], again[var][part]] for var, part in it.shape.spread}
        if it.shape.divergent:
            stays = it.step.stays(self.g)
            steps = {symbol: [*terms, stays] for symbol, terms in steps.items()} | {it.step.guard.cond: [stays]}
        # By induction over the iterations: the largest set of symbols whose first and next values follow from it.
        while True:
            follows = _function_of({*self.keys.values(), *self.entered, *steps})
            kept = {symbol: terms for symbol, terms in steps.items() if all(map(follows, terms))}
            if len(kept) == len(steps):
                return follows
            steps = kept


def _function_of(terms: set[Term]) -> Callable[[Term], bool]:
    """A test for terms that depend on the own lane only through `terms`."""

    @cache
    def follows(term: Term) -> bool:
        if term in terms or not term.free & 1:
            return True
        return term.op != "lane" and all(map(follows, term.args[term.op == "at" :]))

    return follows
