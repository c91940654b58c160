"""A waterfall that the whole wave runs until no lane is waiting, be that told by flags or by a mask of lanes.

The loop ends because the set of waiting lanes shrinks. A variable that a lane must assign in order to stop waiting has,
behind the loop, the value of its last assignment.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from smtsem.ir import nodes as n
from smtsem.kernel.symbolic.behaviour import Behaviour
from smtsem.kernel.symbolic.executor import Executor
from smtsem.kernel.symbolic.paths import Path
from smtsem.kernel.symbolic.scalars import Val
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.substitute import given, substitute
from smtsem.kernel.terms.term import Term, subterms
from smtsem.search.loops.iteration import Iteration, assigned
from smtsem.search.loops.leaving import LastIteration
from smtsem.search.prover import Prover


def settle(x: Executor, prover: Prover, it: Iteration) -> Term:
    """If the loop is of this kind, notes that it ends and what it yields. Returns what then holds behind it."""
    g, step = x.g, it.step
    if it.shape.divergent or not step.again or len(step.exits) != 1:
        return g.true
    worklist, tested = _Worklist(x, prover, it, step.again), set(subterms([step.stays(g)]))
    for symbol, waiting in worklist.candidates.items():
        if symbol in tested and worklist.ends(waiting):
            it.ends = True
            return worklist.results(waiting)
    return g.true


def _own_bit(g: Graph, mask: Term) -> Term:
    return g.extract(g.op("lshr", mask, g.zext(g.lane(), mask.width)), 0, 1)


def _has_ballot(term: Term) -> bool:
    return any(each.op == "fold" and each.data[0] == "gather" for each in subterms([term]))


def _is_flag(g: Graph, new: Term, old: Term) -> bool:
    """C keeps a Boolean in the lowest bit of a wider integer."""
    arms = {new}
    for term in reversed(subterms([new])):
        if term in arms and term.op == "ite":
            arms = (arms - {term}) | {*term.args[1:]}
    return all(arm is old or arm.width == 1 or g.extract(arm, 0, 1).op == "const" for arm in arms)


class _Worklist:
    def __init__(self, x: Executor, prover: Prover, it: Iteration, again: Path) -> None:
        self.x = x
        self.g = x.g
        self.prover = prover
        self.it = it
        self.again = again
        self.first, self.next = self._parts(it.entry.env), self._parts(again.env)
        self.invariant = x.g.true
        self.candidates = dict(self._candidates())
        """For some symbols of the state, the way in which they could say that the own lane is waiting."""

    def _parts(self, env: Mapping[n.Var, Val]) -> dict[Term, Term]:
        """What each symbol of the state stands for in `env`."""
        return {self.it.state[var][part]: env[var][part] for var, part in self.it.shape.spread}

    def _candidates(self) -> Iterator[tuple[Term, Term]]:
        g = self.g
        for symbol in [self.it.state[var].bits for var, part in self.it.shape.spread if part == 0]:
            first = self.first[symbol]
            if symbol.free and _is_flag(g, self.next[symbol], symbol):
                yield symbol, g.eq(g.extract(symbol, 0, 1), g.extract(first, 0, 1))
            elif not symbol.free and symbol.width > 1 and _has_ballot(self.next[symbol]):
                yield symbol, g.not_(_own_bit(g, symbol)) if first.max == 0 else _own_bit(g, symbol)

    def _guesses(self, waiting: Term) -> Iterator[Term]:
        """Each is to hold in every lane of the wave, at the start of each iteration."""
        g, outside = self.g, self.g.not_(self.it.mask)
        yield g.any(g.and_(self.it.mask, waiting))
        # The test that the next state passed is one that the present state passed before.
        passed = substitute(g, self.it.step.stays(g), {new: old for old, new in self.next.items() if new.op != "const"})
        if not LastIteration(self.x, self.it, self.it.symbols - {old.data for old in self.next}).varies(passed):
            yield passed
        yield from [g.or_(outside, g.not_(self.it.state[var].poison)) for var, part in self.it.shape.spread if part]
        for symbol, other in self.candidates.items():
            yield g.or_(outside, g.eq(other, waiting))
            if symbol.free:
                yield g.or_(outside, g.eq(symbol, g.zext(g.extract(symbol, 0, 1), symbol.width)))
            else:
                yield g.or_(self.it.mask, g.not_(_own_bit(g, symbol)))
                yield g.equals(g.op("lshr", symbol, g.zext(g.size, symbol.width)), 0)

    def ends(self, waiting: Term) -> bool:
        """Whether all lanes wait at first, and fewer after each iteration. If so, the invariant becomes a fact."""
        g, it, stays = self.g, self.it, self.it.step.stays(self.g)
        self.invariant = g.true
        if not self._never("all lanes wait at first", g.and_(it.mask, g.not_(self._at_first(waiting))), it.before):
            return False
        kept = [
            guess
            for guess in dict.fromkeys(self._guesses(waiting))
            if self._never("the loop invariant holds on entry", g.not_(self._at_first(guess)), it.before)
        ]
        while self.invariant is not (invariant := g.all(g.and_(*kept))):
            self.invariant, name = invariant, "the loop invariant holds after an iteration"
            kept = [guess for guess in kept if self._never(name, g.and_(stays, g.not_(self._then(guess))), it.after)]
        returns, served = g.and_(it.mask, self._then(waiting), g.not_(waiting)), self._served(waiting)
        if not self._never(
            "fewer lanes wait", g.and_(stays, g.or_(returns, g.not_(g.any(served)))), it.after, quick=False
        ):
            return False
        fact = g.or_(g.not_(self._runs(it.before)), self.invariant)
        self.x.behaviour.facts.append(fact)
        it.after.facts.append(fact)
        return True

    def results(self, waiting: Term) -> Term:
        g, it, facts = self.g, self.it, []
        ((label, way_out),) = it.step.exits.items()
        env, stays = dict(way_out.env), it.step.stays(g)
        for var, old in it.state.items():
            new = self.again.env[var]
            if (assigns := assigned(g, new.bits, old.bits)).op == "const":
                continue
            # The loop yields the value from before its last iteration, or from after it.
            for result, counts, left in ((old, stays, waiting), (new, g.true, self._then(waiting))):
                missed = g.and_(counts, g.not_(assigns), g.or_(self._served(waiting), g.ne(new.poison, old.poison)))
                fails = g.and_(it.mask, g.or_(missed, g.and_(g.not_(stays), left)))
                if result in env.values() and self._never("each lane assigns its result", fails, it.after, quick=False):
                    last = LastIteration(self.x, it, it.symbols, g.and_(counts, assigns))
                    final = last.value(Val(*[given(g, part, assigns) for part in new]))
                    env |= {name: final for name, value in env.items() if value == result}
                    facts.append(last.happened(g.true))
                    last.offer_choices()
        it.step.exits[label] = Path(way_out.guard, env)
        return g.and_(*facts)

    def _served(self, waiting: Term) -> Term:
        return self.g.and_(self.it.mask, waiting, self.g.not_(self._then(waiting)))

    def _at_first(self, term: Term) -> Term:
        return substitute(self.g, term, self.first)

    def _then(self, term: Term) -> Term:
        return substitute(self.g, term, self.next)

    def _runs(self, behaviour: Behaviour) -> Term:
        """Some lane has come this far, and there was no UB. Only the first UB of a run has to be found."""
        g = self.g
        return g.and_(behaviour.alive, g.any(self.it.mask), g.not_(g.any(g.or_(*behaviour.ub))))

    def _never(self, name: str, cond: Term, behaviour: Behaviour, *, quick: bool = True) -> bool:
        g, sides = self.g, (behaviour, None) if self.x.side == "source" else (None, behaviour)
        return self.prover.never(name, g.and_(self._runs(behaviour), self.invariant, g.any(cond)), *sides, quick=quick)
