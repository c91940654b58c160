"""Normal forms of associative, commutative operators: a set if idempotent, a multiset or linear sum otherwise.

They make every order of a reduction one term, which no bit-level solver finds at 64 lanes.
"""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

from smtsem.kernel.terms import binders, bits, constants
from smtsem.kernel.terms.term import Term, by_id, ones, operands_of

if TYPE_CHECKING:
    from smtsem.kernel.terms.graph import Graph

IDEMPOTENT = frozenset({"and", "or", "umin", "umax", "smin", "smax"})
_ON_BOOLEANS = {"add": "xor", "mul": "and", "umin": "and", "umax": "or", "smin": "or", "smax": "and"}


def associative(g: Graph, op: str, args: tuple[Term, ...], width: int, _: Any) -> Term:
    if width == 1 and op in _ON_BOOLEANS:
        return g.make(_ON_BOOLEANS[op], args, 1)
    flat: list[Term] = []
    for arg in args:
        if arg.op == op and len(arg.args) + len(args) <= g.limit:
            flat += arg.args
        else:
            flat.append(arg)
    if op == "add":
        total = _sum(g, *_summands(g, flat), width)
        return bits.halves(g, total) or total
    if op == "mul":
        return _product(g, flat, width)

    identity = constants.identity(op, width)
    fixed = [arg for arg in flat if arg.op == "const"]
    rest = [arg for arg in flat if arg.op != "const"]
    if op == "xor":
        fixed += [g.const(width, -1) for arg in rest if arg.op == "not"]
        counts = Counter([arg.args[0] if arg.op == "not" else arg for arg in rest])
        rest = [arg for arg, count in counts.items() if count % 2]
    value = constants.fold(op, tuple(fixed), None) & ones(width) if fixed else identity
    if not rest or value == constants.absorber(op, width):
        return g.const(width, value)
    members = sorted(set(rest), key=by_id)
    if op == "xor" and value == ones(width):
        return g.not_(g.make(op, tuple(members), width))
    if value == identity and op in ("and", "or") and len(members) == 2 and bits.disjoint(*members):
        return g.op("add", *members) if op == "or" else g.const(width, 0)
    if value == identity:
        return members[0] if len(members) == 1 else g.node(op, tuple(members), width)
    if op == "and" and len(members) == 1 and (masked := bits.masked(g, members[0], value)):
        return masked
    if op == "or" and len(members) == 1 and bits.disjoint(members[0], g.const(width, value)):
        return g.op("add", members[0], g.const(width, value))
    return g.node(op, (*members, g.const(width, value)), width)


def _summands(g: Graph, terms: list[Term] | tuple[Term, ...]) -> tuple[dict[Term, int], int]:
    """The factor of each term in a sum, and the constant part."""
    factors: dict[Term, int] = {}
    constant = 0
    for term in terms:
        factor = 1
        if term.op == "const":
            constant += term.data
            continue
        if term.op == "scale":
            factor, term = term.data, term.args[0]
        if term.op == "ite" and term.args[1].op == term.args[2].op == "const":
            cond, then, otherwise = term.args
            constant += factor * otherwise.data
            factor, term = factor * (then.data - otherwise.data), g.zext(cond, term.width)
        factors[term] = factors.get(term, 0) + factor
    return factors, constant


def _sum(g: Graph, factors: dict[Term, int], constant: int, width: int) -> Term:
    top = ones(width)
    members = []
    for term in sorted(factors, key=by_id):
        if factor := factors[term] & top:
            members.append(term if factor == 1 else g.node("scale", (term,), width, factor))
    if constant & top or not members:
        members.append(g.const(width, constant))
    return members[0] if len(members) == 1 else g.node("add", tuple(members), width)


def scale(g: Graph, op: str, args: tuple[Term, ...], width: int, factor: int) -> Term:
    factors, constant = _summands(g, operands_of("add", args[0]))
    return _sum(g, {term: old * factor for term, old in factors.items()}, constant * factor, width)


def _product(g: Graph, factors: list[Term], width: int) -> Term:
    coefficient = 1
    members: list[Term] = []
    for factor in factors:
        if factor.op in ("const", "scale"):
            coefficient *= factor.data
            members += factor.args
        else:
            members.append(factor)
    if not members:
        return g.const(width, coefficient)
    if len(members) < len(factors) or coefficient != 1:
        return g.scale(g.make("mul", tuple(members), width), coefficient)
    members.sort(key=by_id)
    for index, member in enumerate(members):
        # A product with a count of lanes is a sum over those lanes, and needs no multiplier.
        if counted := bits.counted_flags(member):
            rest = g.make("mul", (*members[:index], *members[index + 1 :]), width)
            return g.op("add", *[g.ite(flag, rest, g.const(width, 0)) for flag in counted])
    return g.node("mul", tuple(members), width)


def ite(g: Graph, _: str, args: tuple[Term, ...], width: int, __: Any) -> Term | None:
    """`c ? t + v : t` is `t + (c ? v : 0)`, and likewise for the other operators: a masked fold stays flat."""
    cond, then, otherwise = args
    for larger, smaller in ((then, otherwise), (otherwise, then)):
        op = larger.op
        if op in IDEMPOTENT or op in ("add", "mul", "xor"):
            common = (smaller,) if smaller in larger.args else operands_of(op, smaller)
            if len(common) < len(larger.args) <= 2 * len(common) + 8:  # but leave a whole reduction whole
                extra = list((Counter(larger.args) - Counter(common)).elements())
                if len(extra) + len(common) == len(larger.args):
                    arms = g.make(op, tuple(extra), width), g.const(width, constants.identity(op, width))
                    return g.op(op, smaller, g.ite(cond, *(arms if larger is then else arms[::-1])))
    return None


def equal(g: Graph, _: str, args: tuple[Term, ...], width: int, __: Any) -> Term | None:
    a, b = args
    if a.op == "const" or (b.op != "const" and a.id > b.id):
        return g.eq(b, a)
    if b.op == "const" and b.data > a.max:
        return g.false
    if b.op == "const" and (found := binders.none_set(g, a, b)):
        return found
    if b.max == 0 and a.max < ones(a.width) and (flags := bits.counted_flags(a)):
        return g.not_(g.or_(*flags))
    if a.op == "concat" and (found := bits.equal_parts(g, a, b)):
        return found
    if "add" in (a.op, b.op):
        (left, low), (right, high) = _summands(g, operands_of("add", a)), _summands(g, operands_of("add", b))
        common = [term for term in left if left[term] == right.get(term)]
        if common or (a.op == "add" and a.args[-1].op == "const" and high):
            for term in common:
                del left[term], right[term]
            return g.eq(_sum(g, left, 0, a.width), _sum(g, right, high - low, a.width))
    return None
