"""Recognises a waterfall that runs until no lane is waiting, and guesses its invariants and its results."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from smtsem.kernel.loops import iteration, summary, worklist
from smtsem.kernel.loops.iteration import Iteration
from smtsem.kernel.loops.plan import LastAssignment, Part, Worklist
from smtsem.kernel.loops.worklist import Waiting
from smtsem.kernel.planned import PlannedExecutor
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.substitute import substitute
from smtsem.kernel.terms.term import Term, subterms
from smtsem.search.loops.houdini import houdini
from smtsem.search.prover import Prover


def propose(x: PlannedExecutor, prover: Prover, it: Iteration) -> tuple[tuple[Term, ...], Worklist] | None:
    """Invariants, and the set of waiting lanes that they show to shrink."""
    if not worklist.applies(it):
        return None
    g, quickly = x.g, partial(prover.proves, quick=True)
    flags, tested = dict(_flags(g, it)), set(subterms([it.step.stays(x.g)]))
    for symbol, waiting in flags.items():
        if symbol not in tested or not quickly(Waiting(x, it, waiting, g.true).all_at_first()):
            continue
        invariants = houdini(
            [g.all(term) for term in _invariants(g, it, flags, waiting) if x.admits(term, 1, state=it.first)],
            lambda guess: quickly(summary.initiation(x, it, guess)),
            lambda kept: lambda guess: quickly(summary.consecution(x, it, guess, kept)),
        )
        assert invariants is not None
        lemmas = Waiting(x, it, waiting, iteration.holds_in(g, it.mask, invariants))
        if prover.proves(lemmas.shrinks()):
            results = [result for result in _results(g, it) if prover.proves(lemmas.assigns(result))]
            return tuple(invariants), Worklist(waiting, tuple(results))
    return None


def _flags(g: Graph, it: Iteration) -> Iterator[tuple[Term, Term]]:
    """State symbols, each with the way in which it could say that the own lane is waiting."""
    first, next_ = it.first, it.next
    for symbol in [it.state[var].bits for var, part in it.shape.spread if part is Part.BITS]:
        if symbol.free and _is_flag(g, next_[symbol], symbol):
            yield symbol, g.eq(g.extract(symbol, 0, 1), g.extract(first[symbol], 0, 1))
        elif not symbol.free and symbol.width > 1 and _has_ballot(next_[symbol]):
            yield symbol, g.not_(_own_bit(g, symbol)) if first[symbol].max == 0 else _own_bit(g, symbol)


def _invariants(g: Graph, it: Iteration, flags: dict[Term, Term], waiting: Term) -> Iterator[Term]:
    """Each is to hold in every lane of the wave, active or not."""
    outside = g.not_(it.mask)
    yield g.any(g.and_(it.mask, waiting))
    # The test that the next state passed is one that the present state passed before.
    yield substitute(g, it.step.stays(g), {new: old for old, new in it.next.items() if new.op != "const"})
    yield from [g.or_(outside, g.not_(it.state[var].poison)) for var, part in it.shape.spread if part is Part.POISON]
    for symbol, other in flags.items():
        yield g.or_(outside, g.eq(other, waiting))
        if symbol.free:
            yield g.or_(outside, g.eq(symbol, g.zext(g.extract(symbol, 0, 1), symbol.width)))
        else:
            yield g.or_(it.mask, g.not_(_own_bit(g, symbol)))
            yield g.equals(g.op("lshr", symbol, g.zext(g.size, symbol.width)), 0)


def _results(g: Graph, it: Iteration) -> Iterator[LastAssignment]:
    """Variables that only some iterations assign, and that the loop yields from before or after its last one."""
    assert it.step.again
    (way_out,) = it.step.exits.values()
    yielded = set(way_out.env.values())
    for var, old in it.state.items():
        new = it.step.again.env[var]
        if iteration.assigned(g, new.bits, old.bits).op != "const":
            yield from [LastAssignment(var, value is new) for value in (old, new) if value in yielded]


def _own_bit(g: Graph, mask: Term) -> Term:
    return g.extract(g.op("lshr", mask, g.zext(g.lane(), mask.width)), 0, 1)


def _has_ballot(term: Term) -> bool:
    return any(each.op == "fold" and each.data.op == "gather" for each in subterms([term]))


def _is_flag(g: Graph, new: Term, old: Term) -> bool:
    """C keeps a Boolean in the lowest bit of a wider integer."""
    arms = {new}
    for term in reversed(subterms([new])):
        if term in arms and term.op == "ite":
            arms = (arms - {term}) | {*term.args[1:]}
    return all(arm is old or arm.width == 1 or g.extract(arm, 0, 1).op == "const" for arm in arms)
