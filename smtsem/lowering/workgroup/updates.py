"""What an atomic or volatile access does to memory, where every work-item that could see it is in the problem."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from smtsem.errors import Unsupported
from smtsem.ir import nodes as n
from smtsem.ir import values
from smtsem.ir.builder import Builder
from smtsem.ir.integers import ATOMIC_UPDATES
from smtsem.ir.types import Int, leaves

_FLOAT = {"fadd": "fadd", "fsub": "fsub", "fmax": "maximumnum", "fmin": "minimumnum"}
_FLOAT |= {"fmaximum": "maximum", "fminimum": "minimum"}


def update(b: Builder, touch: n.Touch, operation: str, operands: Sequence[n.Value], dests: Sequence[n.Var]) -> n.Var:
    """Emits the access that `touch` announces. `dests` get its results. Returns what memory held before."""
    width = 8 * touch.size
    old, results = n.Var(width), dests[:-1] if operation == "cmpxchg" else dests
    if any(row and sum(part.width for part in row) != width for row in [results, *[each.parts for each in operands]]):
        raise Unsupported("an atomic or volatile access to a value that does not fill its bytes", b.loc)
    if not touch.atomic and operation == "store":
        b.emit(n.Store(_packed(b, operands[0]), touch.origin, touch.address, touch.align))
    elif not touch.atomic:
        b.emit(n.Load(old, touch.origin, touch.address, touch.align))
    else:
        with b.nested() as body:
            new = None if operation == "load" else _new_value(b, operation, old, operands)
        b.emit(touch)
        b.emit(n.Update(old, tuple(body), new, touch.origin, touch.address, touch.align))
    low = 0
    for dest in results:
        b.emit(n.Op(dest, "trunc" if dest.width < width else "copy", (b.op("lshr", width, old, n.Const(width, low)),)))
        low += dest.width
    if operation == "cmpxchg":  # A weak one that fails for no reason is one that the other lanes got ahead of.
        b.emit(n.Op(dests[-1], "copy", (n.TRUE,)))
    return old


def _packed(b: Builder, value: n.Value) -> n.Operand:
    return reduce(lambda low, high: b.op("concat", low.width + high.width, low, high), value.parts)


def _new_value(b: Builder, operation: str, old: n.Var, operands: Sequence[n.Value]) -> n.Operand:
    """As LangRef defines `atomicrmw` and `cmpxchg`."""
    width, type_ = old.width, operands[0].type
    if operation in _FLOAT:
        held = values.bitcast(b, n.Value(Int(width), (old,)), type_)
        return _packed(b, values.floating(b, _FLOAT[operation], held, operands[0]))
    x, zero, one = _packed(b, operands[0]), n.Const(width, 0), n.Const(width, 1)

    def when(predicate: str, p: n.Operand, q: n.Operand, then: n.Operand, otherwise: n.Operand) -> n.Operand:
        return b.op("select", width, b.op(predicate, 1, p, q), then, otherwise)

    match operation:
        case "store" | "xchg":
            return x
        case "cmpxchg":
            return when("eq", old, x, _packed(b, operands[1]), old)
        case "nand":
            return b.op("xor", width, b.op("and", width, old, x), n.Const(width, (1 << width) - 1))
        case "uinc_wrap":
            return when("ule", x, old, zero, b.op("add", width, old, one))
        case "udec_wrap":
            return when("eq", old, zero, x, when("ult", x, old, x, b.op("sub", width, old, one)))
        case "usub_cond" | "usub_sat":
            return when("ule", x, old, b.op("sub", width, old, x), old if operation == "usub_cond" else zero)
    assert len(leaves(type_)) == 1
    return b.op(ATOMIC_UPDATES[operation], width, old, x)
