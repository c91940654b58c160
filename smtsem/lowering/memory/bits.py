"""Small pieces of IR that the modules of this package share."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce

from smtsem.ir import flow
from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder
from smtsem.ir.problem import Problem

POISON = n.Const(64, None)
_LATE = "late: "


def word(bits: int) -> n.Const:
    return n.Const(64, bits % (1 << 64))


def all_of(b: Builder, *conds: n.Operand) -> n.Operand:
    needed = [cond for cond in conds if cond != n.TRUE]
    return reduce(lambda p, q: b.op("and", 1, p, q), needed) if needed else n.TRUE


def both(b: Builder, p: n.Operand, q: n.Operand) -> n.Operand:
    """`p && q`: `q` may be poison where `p` is false."""
    return n.FALSE if q == n.FALSE else b.op("select", 1, p, q, n.FALSE)


def either(b: Builder, p: n.Operand, q: n.Operand) -> n.Operand:
    """`p || q`: `q` may be poison where `p` is true."""
    return n.TRUE if q == n.TRUE else b.op("select", 1, p, n.TRUE, q)


def negate(b: Builder, cond: n.Operand) -> n.Operand:
    return b.op("xor", 1, cond, n.TRUE)


def plus(b: Builder, x: n.Operand, offset: int) -> n.Operand:
    return b.op("add", 64, x, word(offset)) if offset else x


def has_any(b: Builder, bits: n.Operand, mask: int) -> n.Operand:
    return b.op("ne", 1, b.op("and", 64, bits, word(mask)), word(0))


def upper_half(b: Builder, address: n.Operand) -> n.Operand:
    return b.op("trunc", 32, b.op("lshr", 64, address, word(32)))


def unless_poison(b: Builder, subject: n.Operand, cond: n.Operand) -> n.Operand:
    """`cond`, but false where `subject` is poison."""
    if cond == n.FALSE:
        return cond
    return b.op("select", 1, b.op("is_poison", 1, subject), n.FALSE, cond)


def decline(b: Builder, cond: n.Operand, why: str) -> None:
    if cond != n.FALSE:
        b.emit(n.Decline(cond, why))


def doubt(b: Builder, cond: n.Operand, why: str) -> None:
    if cond != n.FALSE:
        b.emit(n.Doubt(cond, why))


def shared(b: Builder, name: str, width: int, *args: n.Operand) -> n.Var:
    b.emit(n.Shared(dest := n.Var(width), name, args))
    return dest


def lane(b: Builder) -> n.Var:
    b.emit(n.Position(dest := n.Var(32), "lane"))
    return dest


def late_constant(b: Builder, name: str, width: int) -> n.Var:
    """A constant whose value is known only when both sides have been lowered. It is 0 unless `fill_in` sets it."""
    b.emit(n.Op(dest := n.Var(width, _LATE + name), "copy", (n.Const(width, 0),)))
    return dest


def is_late_constant(instr: n.Instr, name: str) -> bool:
    return isinstance(instr, n.Op) and instr.dest.name == _LATE + name


def fill_in(problem: Problem, constants: Mapping[str, int]) -> None:
    """Gives each `late_constant` its value."""
    for function in filter(None, (problem.source, problem.target, problem.precondition)):
        for instr in flow.walk(flow.instructions(function.body)):
            if isinstance(instr, n.Op) and instr.dest.name.startswith(_LATE):
                instr.args = (n.Const(instr.dest.width, constants.get(instr.dest.name.removeprefix(_LATE), 0)),)
