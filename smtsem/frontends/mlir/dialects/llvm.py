"""The llvm dialect's control flow, constants, arithmetic and casts."""

from __future__ import annotations

from smtsem.frontends.mlir import headers, scalars
from smtsem.frontends.mlir import types as t
from smtsem.frontends.mlir.definition import Dialect
from smtsem.frontends.mlir.dialects import control
from smtsem.frontends.mlir.operation import Literal
from smtsem.frontends.mlir.padding import Padding
from smtsem.frontends.mlir.site import Site
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.ir.nodes import Value

llvm = Dialect()

_OVERFLOW = "(? overflow <overflowFlags> ?) {}"
_CAST = "% {} : T to T2"

llvm.symbol("func", headers.function_form)
llvm.op("return", "_? ->", control.OPERANDS)(control.leave)
llvm.op("br", "->", "^ {}", successors=1)(control.branch)
llvm.op("cond_br", "i1 ->", control.CONDITIONAL, successors=2)(control.conditional_branch)
llvm.op("switch", "S ->", control.switch_form(default_first=True), successors=None)(control.switch)
llvm.op("unreachable", "->", "{}")(control.unreachable)
llvm.op("mlir.constant", "-> T", "( $value ) {} : T")(scalars.constant)
llvm.op("mlir.poison", "-> T", "{} : T")(scalars.poison)
llvm.op("bitcast", "T -> T2", _CAST)(scalars.bitcast)
llvm.op("select", "B T T -> T", "% , % , % {} : B , T")(scalars.select)


@llvm.op("mlir.undef", "-> T", "{} : T")
def undef(op: Site) -> Value:
    """The two sides' undefs are matched in the order of the text."""
    if isinstance(op.result, ir.Vector) and Padding(op.function.symbol.op).is_never_seen(op.op):
        return _zero(op)
    leaves = []
    for leaf in ir.leaves(op.result):
        op.side.undefs += 1
        op.b.emit(n.Undef(bits := n.Var(leaf.width), f"undef {op.side.undefs} of {leaf.width} bits"))
        value = Value(leaf, (bits,))
        leaves.append(op.side.memory.undef(op.b, bits, leaf.space) if isinstance(leaf, ir.Pointer) else value)
    return values.aggregate(op.result, leaves)


@llvm.op("mlir.zero", "-> T", "{} : T")
def _zero(op: Site) -> Value:
    return op.side.memory.zero(op.b, op.result)


# Arithmetic


def _overflow(op: Site) -> set[str]:
    if isinstance(op.left.get("overflowFlags"), Literal):
        bits = op.integer("overflowFlags", high=3)
        return {flag for bit, flag in enumerate(("nsw", "nuw")) if bits >> bit & 1}
    return op.words("overflowFlags", ("nsw", "nuw"))


@llvm.op("add sub mul shl", "I I -> I", f"% , % {_OVERFLOW} : I")
def _wrapping(op: Site) -> Value:
    return values.integer(op.b, op.name, *op.args, flags=_overflow(op))


@llvm.op("udiv sdiv lshr ashr", "I I -> I", "(? exact +isExact ?) % , % {} : I")
def _exact(op: Site) -> Value:
    return values.integer(op.b, op.name, *op.args, flags=["exact"] * op.flag("isExact"))


@llvm.op("or", "I I -> I", "(? disjoint +isDisjoint ?) % , % {} : I")
def _or(op: Site) -> Value:
    return values.integer(op.b, "or", *op.args, flags=["disjoint"] * op.flag("isDisjoint"))


@llvm.op("urem srem and xor", "I I -> I", "% , % {} : I")
def _plain(op: Site) -> Value:
    return values.integer(op.b, op.name, *op.args)


@llvm.op("icmp", "T T -> bool(T)", "#predicate % , % {} : T")
def _icmp(op: Site) -> Value:
    predicate, element = op.choice("predicate", scalars.INTEGER_PREDICATES), t.element(op.types[0])
    if isinstance(op.types[0], t.MemRef | t.Array) or not isinstance(element, ir.Int | ir.Pointer):
        raise op.invalid("compares integers or pointers")
    compare = op.side.memory.compare if isinstance(element, ir.Pointer) else values.icmp
    return compare(op.b, predicate, op.args[0], op.args[1])


@llvm.op("fcmp", "F F -> bool(F)", "#predicate % , % {} : F")
def _fcmp(op: Site) -> Value:
    predicate = op.choice("predicate", ("_false", *scalars.FLOAT_PREDICATES[1:-1], "_true")).lstrip("_")
    return scalars.floating(op, "fcmp", predicate)


@llvm.op("freeze", "T -> T", "% {} : T")
def _freeze(op: Site) -> Value:
    if any(isinstance(leaf, ir.Pointer) for leaf in ir.leaves(op.result)):
        raise op.unsupported("of a pointer")
    return values.freeze(op.b, *op.args)


@llvm.op("fadd fsub fmul fdiv frem", "F F -> F", "% , % {} : F")
@llvm.op("fneg", "F -> F", "% {} : F")
def _float(op: Site) -> Value:
    return scalars.floating(op, op.name)


# Casts


@llvm.op("trunc", "I -> I2", f"% {_OVERFLOW} : I to I2")
def _trunc(op: Site) -> Value:
    return scalars.resize(op, "trunc", _overflow(op))


@llvm.op("zext sext", "I -> I2", "(? nneg +nonNeg ?) % {} : I to I2")
def _extend(op: Site) -> Value:
    return scalars.resize(op, op.name, {"nneg"} if op.name == "zext" and op.flag("nonNeg") else set())


@llvm.op("sitofp uitofp", "I -> F", "(? nneg +nonNeg ?) % {} : I to F")
@llvm.op("fptosi fptoui", "F -> I", "% {} : F to I")
def _convert(op: Site) -> Value:
    return scalars.convert(op, op.name)


@llvm.op("fpext fptrunc", "F -> F2", "% {} : F to F2")
def _convert_format(op: Site) -> Value:
    return scalars.floating(op, "fpconvert")
