"""Distributes a fold over its own operator: the sum of `k * x + y` is `k` times that of `x`, plus that of `y`.

This is not a normal form of the graph, because a reduction that is written out lane by lane would not follow suit.
"""

from __future__ import annotations

from smtsem.kernel.terms import constants
from smtsem.kernel.terms.algebra import IDEMPOTENT
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.term import Term, subterms

DEPTH = 4


def distribute(g: Graph, formula: Term) -> Term:
    """An equal formula, in which the population count of a ballot is a sum too."""
    done: dict[Term, Term] = {}
    terms = subterms([formula])
    counts = any(map(_counts_a_ballot, terms))
    for term in terms:
        args = tuple([done[arg] for arg in term.args])
        new = term if args == term.args else g.rebuild(term, args)
        if new.op == "fold" and not new.data.format and (new.data.op in IDEMPOTENT or new.data.op in ("add", "xor")):
            new = _Fold(g, new.data.op, new.data.variable, counts).of(g.true, new.args[0], DEPTH)
        elif _counts_a_ballot(new):
            new = _count(g, new.args[0].args[0], new.args[0].data.variable, new.width)
        done[term] = new
    if done[formula] is not formula:
        g.used.add("linearity of folds")
    return done[formula]


def _counts_a_ballot(term: Term) -> bool:
    if term.op != "ctpop" or (ballot := term.args[0]).op != "fold":
        return False
    return bool(ballot.data.op == "gather" and ballot.args[0].width == 1)


def _count(g: Graph, flag: Term, variable: int, width: int) -> Term:
    return g.zext(g.fold("add", g.zext(flag, g.count_bits), variable), width)


class _Fold:
    def __init__(self, g: Graph, op: str, variable: int, counts: bool) -> None:
        self.g = g
        self.op = op
        self.variable = variable
        self.counts = counts
        """The formula counts lanes, so it may rest on a value being the same in all of them."""

    def of(self, where: Term, value: Term, depth: int) -> Term:
        """The fold of `value` over the lanes in which `where` holds."""
        g, op = self.g, self.op
        if value.op == "at" and value.args[1].op == "lane" and value.args[0].op in ("mul", "scale", "shl", "and", op):
            value = g.rebuild(value.args[0], [g.at(arg, value.args[1]) for arg in value.args[0].args])  # as in a scan
        args = value.args
        identity = g.const(value.width, constants.identity(op, value.width))
        if depth and value.op == "ite" and identity in args[1:]:
            cond, rest = (args[0], args[1]) if args[2] is identity else (g.not_(args[0]), args[2])
            return self.of(g.and_(where, cond), rest, depth - 1)
        if depth and value.op == op and len(args) <= DEPTH:
            return g.op(op, *[self.of(where, arg, depth - 1) for arg in args])
        if depth and op in ("add", "xor", "or") and value.op == "shl" and not self._varies(args[1]):
            return g.op("shl", self.of(where, args[0], depth - 1), args[1])
        if depth and op in ("xor", "or") and value.op == "and" and (parts := self._factors(value)):
            return g.op("and", *parts[0], self.of(where, parts[1], depth - 1))
        if depth and op == "add" and (found := self._sum(where, value, depth - 1)):
            return found
        folded = g.fold(op, g.ite(where, value, identity), self.variable)
        if self.counts and op in ("add", "xor") and not self.variable:
            common, count = g.at(value, g.fold("first", where)), _count(g, where, 0, value.width)
            repeated = g.op("mul", common, count) if op == "add" else g.ite(g.extract(count, 0, 1), common, identity)
            return g.ite(g.all(g.or_(g.not_(where), g.eq(value, common))), repeated, folded)
        return folded

    def _sum(self, where: Term, value: Term, depth: int) -> Term | None:
        g, args, width = self.g, value.args, value.width
        if not self._varies(value):
            return g.op("mul", value, _count(g, where, self.variable, width))
        if value.op == "scale":
            return g.scale(self.of(where, args[0], depth), value.data)
        if value.op == "mul" and (parts := self._factors(value)):
            return g.op("mul", *parts[0], self.of(where, parts[1], depth))
        if value.op in ("concat", "sext") and args[0].width == 1 and (value.op == "sext" or value.max == 1):
            return g.scale(_count(g, g.and_(where, args[0]), self.variable, width), -1 if value.op == "sext" else 1)
        return None

    def _factors(self, product: Term) -> tuple[list[Term], Term] | None:
        """Those that are the same in all lanes, and the product of the others, if there are both."""
        fixed, varying = [arg for arg in product.args if not self._varies(arg)], [*filter(self._varies, product.args)]
        return (fixed, self.g.op(product.op, *varying)) if fixed and varying else None

    def _varies(self, term: Term) -> bool:
        return bool(term.free >> self.variable & 1)
