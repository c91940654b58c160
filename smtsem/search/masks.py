"""Proposes a case split on the entry mask. Under a constant mask, a reduction or a scan has a normal form."""

from __future__ import annotations

from smtsem.ir import names
from smtsem.kernel.encodings.instantiate import TooLarge
from smtsem.kernel.plan import ByPrefix
from smtsem.kernel.symbolic.context import PREFIX_LENGTH, Context
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.term import Term, ones, subterms
from smtsem.search.restrictions import Narrowed


def by_prefix(context: Context, formula: Term, terms: list[Term]) -> ByPrefix | None:
    """The split, if one case of it falls to the normal forms. `terms` are the subterms of `formula`."""
    size = context.problem.lanes or 0
    if context.problem.active == "full" or (context.problem.active == "any" and not count_picks_lanes(terms)):
        return None
    try:
        encoding = _under(context, ones(size // 2 + 1))
        if encoding.term(formula, {}) is not encoding.g.false:
            return None
        return ByPrefix(_otherwise(context, terms) if context.problem.active == "any" else ())
    except TooLarge:
        return None


def count_picks_lanes(terms: list[Term]) -> bool:
    """Whether the number of active lanes decides which lanes are read, as it does on a fast path for some masks."""
    indices = subterms([term.args[1] for term in terms if term.op == "at"])
    return any(term.op == "ctpop" and not term.free for term in indices)


def _under(context: Context, mask: int) -> Narrowed:
    def narrow(g: Graph, name: str, width: int, args: list[Term]) -> Term | None:
        if name == PREFIX_LENGTH:
            return g.const(width, mask.bit_count())
        return g.const(1, mask >> args[0].data) if name == names.ACTIVE and args[0].op == "const" else None

    return Narrowed(context, narrow)


def _otherwise(context: Context, terms: list[Term]) -> tuple[tuple[Term, bool], ...]:
    """The tests of the entry mask that come out alike for a sample of masks with a gap."""
    size = context.problem.lanes or 0
    full, top = ones(size), 1 << size - 1
    samples = [_under(context, mask) for mask in (2, 5, top, top + 1, full - 1, full - top // 2, full // 3)]
    found = []
    for test in [term for term in terms if term.op == "eq" and not term.free]:
        values = [sample.term(test, {}) for sample in samples]
        if all(value.op == "const" and value.data == values[0].data for value in values):
            found.append((test, bool(values[0].data)))
    return tuple(found)
