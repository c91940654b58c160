"""Comparison and selection. Follows the PTX ISA manual: setp, set, selp and slct."""

from __future__ import annotations

from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.lowering.ptx import syntax as s
from smtsem.lowering.ptx.floats import FLOATS, flushing
from smtsem.lowering.ptx.integers import BITS, INTEGERS
from smtsem.lowering.ptx.machine import Form, Machine, pair

_ORDERS = ("lt", "le", "gt", "ge")
_EQUALITIES = {"eq": "eq", "ne": "ne"}
_PREDICATES = {
    "b": _EQUALITIES,
    "s": {**_EQUALITIES, **{name: "s" + name for name in _ORDERS}},
    "u": {**_EQUALITIES, **{name: "u" + name for name in _ORDERS}, "lo": "ult", "ls": "ule", "hi": "ugt", "hs": "uge"},
    "f": {
        **{name: "o" + name for name in ("eq", "ne", *_ORDERS)},
        **{name + "u": "u" + name for name in ("eq", "ne", *_ORDERS)},
        **{"num": "ord", "nan": "uno"},
    },
}
"""LLVM's name for each comparison, by the kind of its type."""
_SELECTABLE = (*BITS, *INTEGERS, "f32", "f64")
_ONE = {ir.F16: 0x3C00, ir.BF16: 0x3F80, ir.F32: 0x3F80_0000}


def _compare(m: Machine, form: Form) -> tuple[n.Value, n.Value]:
    """The comparison and its complement, each combined with the last operand if the instruction says so."""
    type_ = form.type((*BITS, *INTEGERS, *FLOATS))
    predicate = _PREDICATES[type_.kind][form.need(*_PREDICATES[type_.kind])]
    combine = form.take("and", "or", "xor")
    _, a, b, *c = form.operands(4 if combine else 3)
    x, y = m.held(a, type_), m.held(b, type_)
    if type_.kind == "f":
        holds = values.fcmp(m.b, predicate, *map(flushing(m, form, type_), m.read_all((a, b), type_)))
    elif x.root and x.root == y.root and predicate in _EQUALITIES:
        holds = n.Value(ir.I1, (m.b.op(predicate, 1, x.bits, y.bits),))
    else:
        holds = values.icmp(m.b, predicate, m.read(a, type_), m.read(b, type_))
    fails = values.integer(m.b, "xor", holds, values.constant(holds.type, 1))
    if not combine:
        return holds, fails
    other = n.Value(holds.type, m.read(c[0], s.PRED).parts * len(holds.parts))
    return values.integer(m.b, combine, holds, other), values.integer(m.b, combine, fails, other)


def setp(m: Machine, form: Form) -> None:
    """For a packed type, the two destinations get the comparisons of the two halves."""
    holds, fails = _compare(m, form)
    results = holds.members if isinstance(holds.type, ir.Vector) else (holds, fails)
    for destination, result in zip(pair(form.instruction.operands[0]), results, strict=True):
        m.write(destination, result)


def set_(m: Machine, form: Form) -> None:
    type_ = form.type(("u16", "s16", "u32", "s32", "f16", "bf16", "f32", "f16x2", "bf16x2"))
    holds, _ = _compare(m, form)
    element = ir.element_type(type_.ir)
    if isinstance(holds.type, ir.Vector) and type_.width == 32 and element != ir.F32:
        result = ir.with_element(holds.type, element if isinstance(element, ir.Float) else ir.I16)
    elif holds.type == ir.I1 and element == type_.ir:
        result = type_.ir
    else:
        raise form.unsupported()
    true = values.constant(result, _ONE[element] if isinstance(element, ir.Float) else -1)
    m.write(form.instruction.operands[0], values.select(m.b, holds, true, values.constant(result, 0)))


def selp(m: Machine, form: Form) -> None:
    type_ = form.type(_SELECTABLE)
    d, a, b, c = form.operands(4)
    m.hold(d, m.select(m.read(c, s.PRED).scalar, m.held(a, type_), m.held(b, type_)))


def slct(m: Machine, form: Form) -> None:
    type_, tested = form.type(_SELECTABLE), form.type(("s32", "f32"))
    d, a, b, c = form.operands(4)
    x, zero = m.read(c, tested), values.constant(tested.ir, 0)
    if tested.signed:
        first = values.icmp(m.b, "sge", x, zero)
    else:
        first = values.fcmp(m.b, "oge", flushing(m, form, tested)(x), zero)
    m.hold(d, m.select(first.scalar, m.held(a, type_), m.held(b, type_)))


MEANINGS = {"setp": setp, "set": set_, "selp": selp, "slct": slct}
