"""The graph: one object for each distinct term, simplified as it is built."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from smtsem.ir.types import MAX_LANES
from smtsem.kernel.terms import algebra, binders, bits, constants, floats, logic, rules
from smtsem.kernel.terms.term import FoldInfo, Term, ones

WAVE_SIZE = "wave size"
_ASSOCIATIVE = ("and", "or", "xor", "add", "mul", "umin", "umax", "smin", "smax")
_HAS_RULES = frozenset(statement.partition("(")[0] for statement in rules.RULES.values())

# Each returns an equal term in normal form, or None if the term is in normal form already.
_NORMAL_FORMS: dict[str, Callable[[Graph, str, tuple[Term, ...], int, Any], Term | None]] = {
    **dict.fromkeys(_ASSOCIATIVE, algebra.associative),
    **dict.fromkeys(("shl", "lshr", "udiv", "urem"), bits.by_constant),
    **dict.fromkeys(("ult", "slt"), bits.less_than),
    "scale": algebra.scale,
    "ite": algebra.ite,
    "eq": algebra.equal,
    "extract": bits.extract,
    "concat": bits.concat,
    "sext": bits.sign_extend,
    "ctpop": bits.count_ones,
    "ctlz": bits.count_leading_zeros,
    "cttz": bits.count_trailing_zeros,
    "float": floats.operation,
    "at": binders.at,
    "fold": binders.fold,
}


class Graph:
    """`lanes` is the wave size, or None for any. Without `simplify`, only constants are folded.

    Associative operators are flattened up to `limit` arguments. A small limit keeps long programs linear in size; one
    above the wave size makes all orders of a reduction the same term.
    """

    def __init__(self, lanes: int | None, *, simplify: bool = True, limit: int = 12) -> None:
        self.lanes = lanes
        self.count_bits = max(lanes or 0, MAX_LANES).bit_length()
        """Enough for any number of lanes."""
        self.simplify = simplify
        self.limit = limit
        self.zeros: frozenset[str] = frozenset()
        """The functions that are 0 in every world."""
        self.used: set[str] = set()
        """The rules and normal forms that have changed a term."""
        self._nodes: dict[tuple[str, tuple[Term, ...], int, Any], Term] = {}
        self._made: dict[tuple[str, tuple[Term, ...], int, Any], Term] = {}
        self._constants: dict[tuple[int, int], Term] = {}
        self.false, self.true = self.const(1, 0), self.const(1, 1)
        self.size = self.const(32, lanes) if lanes else self.zext(self.apply(WAVE_SIZE, 8), 32)

    def __len__(self) -> int:
        return len(self._nodes) + len(self._constants)

    def owns(self, term: Term) -> bool:
        if term.op == "const":
            return self._constants.get((term.width, term.data)) is term
        return self._nodes.get((term.op, term.args, term.width, term.data)) is term

    def const(self, width: int, value: int) -> Term:
        key = (width, value & ((1 << width) - 1))
        found = self._constants.get(key)
        if found is None:
            found = self._constants[key] = Term("const", (), width, key[1], len(self), 0, key[1])
        return found

    def node(self, op: str, args: tuple[Term, ...], width: int, data: Any = None) -> Term:
        """The term as it is given."""
        key = (op, args, width, data)
        found = self._nodes.get(key)
        if found is None:
            free = 0
            for arg in args:
                free |= arg.free
            bound = 1 if width == 1 else constants.upper_bound(op, args, width, data)
            if op == "lane":
                free, bound = 1 << data, (self.lanes or MAX_LANES) - 1
            elif op == "at":
                free = args[0].free & ~1 | args[1].free
            elif op == "fold":
                free &= ~(1 << data.variable)
                bound = (self.lanes or MAX_LANES) if data.op == "first" else bound
            found = self._nodes[key] = Term(op, args, width, data, len(self), free, bound)
        return found

    def make(self, op: str, args: tuple[Term, ...], width: int, data: Any = None) -> Term:
        """The simplest known form of the term."""
        key = (op, args, width, data)
        found = self._made.get(key)
        if found is None:
            found = self._made[key] = self._simplest(op, args, width, data)
        return found

    def _simplest(self, op: str, args: tuple[Term, ...], width: int, data: Any) -> Term:
        if op in constants.FOLDABLE:
            for arg in args:
                if arg.op != "const":
                    break
            else:
                return self.const(width, constants.fold(op, args, data))
        if op == "ite" and args[0].op == "const":
            return args[1] if args[0].data else args[2]
        if width == 1 and op in ("and", "or"):
            return logic.junction(self, op, args)
        if len(args) == 1 and (op in _ASSOCIATIVE or op == "concat"):
            return args[0]
        if self.simplify:
            if op in _HAS_RULES and (found := rules.rewrite(self, op, args, width)):
                return found
            if op in _NORMAL_FORMS and (found := _NORMAL_FORMS[op](self, op, args, width, data)):
                if found.op != op or found.args != args:
                    self.used.add(f"normal form of {op}")
                return found
        return self.node(op, args, width, data)

    def rebuild(self, term: Term, args: Sequence[Term]) -> Term:
        """`term`'s operator on other arguments, which may be how it moves from another graph into this one."""
        if term.op == "const":
            return self.const(term.width, term.data)
        return self.make(term.op, tuple(args), term.width, term.data)

    def apply(self, name: str, width: int, *args: Term) -> Term:
        return self.const(width, 0) if name in self.zeros else self.node("apply", args, width, name)

    def op(self, op: str, *args: Term) -> Term:
        """An operator whose width follows from its arguments."""
        return self.make(op, args, 1 if op in ("eq", "ult", "slt") else args[-1].width)

    def not_(self, a: Term) -> Term:
        return self.make("not", (a,), a.width)

    def and_(self, *args: Term) -> Term:
        return self.make("and", args, 1) if args else self.true

    def or_(self, *args: Term) -> Term:
        return self.make("or", args, 1) if args else self.false

    def ite(self, cond: Term, a: Term, b: Term) -> Term:
        return self.make("ite", (cond, a, b), a.width)

    def eq(self, a: Term, b: Term) -> Term:
        return self.make("eq", (a, b), 1)

    def ne(self, a: Term, b: Term) -> Term:
        return self.not_(self.eq(a, b))

    def equals(self, a: Term, value: int) -> Term:
        return self.eq(a, self.const(a.width, value))

    def ult(self, a: Term, b: Term) -> Term:
        return self.make("ult", (a, b), 1)

    def scale(self, a: Term, factor: int) -> Term:
        return self.make("scale", (a,), a.width, factor & ones(a.width))

    def sub(self, a: Term, b: Term) -> Term:
        return self.op("add", a, self.scale(b, -1))

    def extract(self, a: Term, low: int, width: int) -> Term:
        return a if width == a.width else self.make("extract", (a,), width, low)

    def concat(self, *parts: Term) -> Term:
        return self.make("concat", parts, sum([part.width for part in parts]))

    def zext(self, a: Term, width: int) -> Term:
        """`a` at `width` bits: extended with zeros, or cut."""
        return self.extract(a, 0, width) if width <= a.width else self.concat(a, self.const(width - a.width, 0))

    def sext(self, a: Term, width: int) -> Term:
        return a if width == a.width else self.make("sext", (a,), width)

    def lane(self, variable: int = 0) -> Term:
        return self.node("lane", (), 32, variable)

    def in_wave(self, index: Term) -> Term:
        return self.true if index.op == "lane" else self.ult(index, self.size)

    def is_lane(self, index: Term) -> bool:
        """Whether `index` is below the wave size by its form alone."""
        return index.op == "lane" or index.max < (self.lanes or 1)

    def wrap(self, index: Term) -> Term:
        """The lane that `at` reads, which is `index` if the wave has such a lane.

        Reading past the wave's end gives poison, but the bits of a poison value can reach a Skolem witness or a loop
        invariant. So they need one meaning, which every encoding and every normal form has to follow.
        """
        if self.is_lane(index):
            return index
        last = self.sub(self.size, self.const(32, 1))
        return self.op("and" if self.lanes and self.lanes.bit_count() == 1 else "umin", index, last)

    def at(self, body: Term, index: Term) -> Term:
        return self.make("at", (body, index), body.width) if body.free & 1 else body

    def fold(self, op: str, body: Term, variable: int = 0) -> Term:
        width = 32 if op == "first" else body.width * (self.lanes or MAX_LANES) if op == "gather" else body.width
        return self.make("fold", (body,), width, FoldInfo(op, variable))

    def any(self, body: Term, variable: int = 0) -> Term:
        return self.fold("any", body, variable) if body.free >> variable & 1 else body

    def all(self, body: Term, variable: int = 0) -> Term:
        return self.not_(self.any(self.not_(body), variable))
