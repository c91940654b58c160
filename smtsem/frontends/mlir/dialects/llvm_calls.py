"""The llvm dialect's calls and intrinsics."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from smtsem.frontends.mlir import formats, headers, scalars
from smtsem.frontends.mlir.definition import Dialect
from smtsem.frontends.mlir.dialects import func, gpu, nvvm
from smtsem.frontends.mlir.operation import Attribute, Operation
from smtsem.frontends.mlir.scanner import is_string, is_word
from smtsem.frontends.mlir.site import Site
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir.nodes import Value
from smtsem.lowering import barriers, intrinsic_names, pure

if TYPE_CHECKING:
    from smtsem.frontends.mlir.parser import Parser

llvm = Dialect()

_FORM = "( %* ) {} : function"
_POSITIONS = {f"amdgcn.{name}": what for name, what in (("workitem.id", "local_id"), ("workgroup.id", "id"))}
_POSITIONS |= {f"nvvm.read.ptx.sreg.{name}": what for name, what in nvvm.POSITIONS.items()}
_POSITION = re.compile(rf"({'|'.join(map(re.escape, _POSITIONS))})\.([xyz])")
_IMMEDIATES = {"abs": "is_int_min_poison", "ctlz": "is_zero_poison", "cttz": "is_zero_poison"}


def _named(stems: str | Iterable[str]) -> list[str]:
    return [f"intr.{stem}" for stem in (stems.split() if isinstance(stems, str) else stems)]


@llvm.op(_named("ctpop bswap bitreverse"), "I -> I", _FORM)
@llvm.op(_named("smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat"), "I I -> I", _FORM)
@llvm.op(_named("scmp ucmp"), "I I -> I2", _FORM)
@llvm.op(_named(f"{s}{op}.with.overflow" for s in "su" for op in ("add", "sub", "mul")), "I I -> T", _FORM)
@llvm.op(_named("fshl fshr"), "I I I -> I", _FORM)
@llvm.op(_named("expect"), "I I -> I", "% , % {} : I")
@llvm.op(_named("sqrt fabs floor ceil round roundeven trunc rint nearbyint"), "F -> F", _FORM)
@llvm.op(_named(intrinsic_names.ELEMENTARY), "F -> F", _FORM)
@llvm.op(_named("minnum maxnum minimum maximum minimumnum maximumnum copysign pow atan2"), "F F -> F", _FORM)
@llvm.op(_named("powi ldexp"), "F I -> F", _FORM)
@llvm.op(_named("fma fmuladd"), "F F F -> F", _FORM)
@llvm.op(_named(f"vector.reduce.{op}" for op in pure.REDUCTIONS), "_* -> T", _FORM)
def _intrinsic(op: Site) -> Value:
    return scalars.intrinsic(op, op.name.removeprefix("intr."), *op.args)


@llvm.op(_named(_IMMEDIATES), "I -> I", _FORM)
def _with_poison_flag(op: Site) -> Value:
    stem = op.name.removeprefix("intr.")
    return scalars.intrinsic(op, stem, *op.args, op.switch(_IMMEDIATES[stem]))


@llvm.op("intr.is.fpclass", "F -> bool(F)", _FORM)
def _classify(op: Site) -> Value:
    return scalars.intrinsic(op, "is.fpclass", *op.args, op.immediate("bit"))


def _bundles(p: Parser, op: Operation) -> None:
    """`["tag"(%a, %b : types), ...]`, whose operands follow the operation's own."""
    tags: list[Attribute] = []
    sizes: list[Attribute] = []

    def bundle() -> None:
        if not is_string(p.token):
            raise p.expected("the tag of an operand bundle")
        tags.append(p.next()[1:-1])
        p.expect("(")
        operands = p.typed_values()
        p.expect(")")
        sizes.append(len(operands))
        op.operands += operands

    if p.token == "[":
        p.enclosed("[", bundle)
        op.attributes |= {"op_bundle_tags": tags, "op_bundle_sizes": sizes}


def _assume_form(p: Parser, op: Operation) -> None:
    op.operands = [p.value()]
    _bundles(p, op)
    formats.follow(p, op, "{} : i1 {}")


@llvm.op("intr.assume", "i1 _* ->", _assume_form)
def _assume(op: Site) -> None:
    tags, sizes, args = op.take("op_bundle_tags", []), op.integers("op_bundle_sizes", []), op.args[1:]
    if not isinstance(tags, list) or len(tags) != len(sizes) or sum(sizes) != len(args):
        raise op.invalid("has bundles that do not match its operands")
    op.b.assume(op.args[0].scalar, "llvm.intr.assume of a condition that does not hold")
    for tag, size in zip(tags, sizes, strict=True):
        bundle, args = args[:size], args[size:]
        match tag, bundle:
            case "align", [Value(ir.Pointer()) as pointer, Value(ir.Int(), (n.Const(_, int(align)),))] if (
                align.bit_count() == 1
            ):
                op.b.assume(op.side.memory.aligned(op.b, pointer, align), f"a pointer is not aligned to {align} bytes")
            case _:
                raise op.unsupported(f'with this "{tag}" bundle')


def _call_form(p: Parser, op: Operation) -> None:
    while is_word(p.token):
        word = p.next()
        op.attributes["TailCallKind" if "tail" in word else "CConv"] = word
    if p.at_value():
        p.skip_statement(op)
        return
    formats.follow(p, op, "#callee ( %* ) (? vararg ( $var_callee_type ) ?)")
    if p.token == "[":
        p.skip_statement(op)
        return
    _call_type(p, op)


def _call_type(p: Parser, op: Operation) -> None:
    formats.follow(p, op, "{} :")
    inputs = p.enclosed("(", lambda: headers.with_dictionary(p))
    p.expect("->")
    results = p.enclosed("(", lambda: headers.with_dictionary(p)) if p.token == "(" else [(p.type(), {})]
    op.operands, op.result_types = p.annotate(op.operands, [e[0] for e in inputs]), [e[0] for e in results]
    op.attributes |= {"arg_attrs": [e[1] for e in inputs], "res_attrs": [e[1] for e in results]}


@llvm.op("call", "_* -> _?", _call_form)
def _call(op: Site) -> Sequence[Value]:
    if "callee" not in op.left or op.integers("op_bundle_sizes", []) or scalars.fast_math(op):
        raise op.unsupported("through a pointer, or with operand bundles or fast-math flags")
    if op.text("TailCallKind", "none") not in ("none", "notail"):
        raise op.unsupported("marked as a tail call")
    callee = op.function.symbol.find(str(op.left["callee"]))
    if callee and op.text("CConv", "ccc") != callee.attributes.text("CConv", "ccc"):
        raise op.unsupported("with a calling convention that is not its callee's")
    op.ignore("operandSegmentSizes", "no_unwind", "always_inline", "inline_hint")
    return _with_attributes(op, func.call)


def _with_attributes(op: Site, call: Callable[[Site], Sequence[Value]]) -> Sequence[Value]:
    each = zip(op.args, op.dictionaries("arg_attrs", len(op.args)), strict=True)
    op.args = [scalars.with_attributes(op.b, arg, given, "an argument") for arg, given in each]
    promises = op.dictionaries("res_attrs", len(op.op.result_types))
    return [scalars.with_attributes(op.b, *pair, "the result") for pair in zip(call(op), promises, strict=False)]


def _call_intrinsic_form(p: Parser, op: Operation) -> None:
    formats.follow(p, op, "#intrin ( %* )")
    if p.token == "[":
        p.skip_statement(op)
    else:
        _call_type(p, op)


@llvm.op("call_intrinsic", "_* -> _?", _call_intrinsic_form)
def _call_intrinsic(op: Site) -> Sequence[Value]:
    name = intrinsic_names.stem("@" + op.text("intrin"))
    if not name or op.integers("op_bundle_sizes", []):
        raise op.unsupported("of something other than an intrinsic, or with operand bundles")
    op.ignore("operandSegmentSizes")
    return _with_attributes(op, lambda op: [_by_name(op, name)])


def _by_name(op: Site, name: str) -> Value:
    if (position := _POSITION.fullmatch(name)) and not op.args:
        return gpu.position(op, _POSITIONS[position[1]], position[2])
    if intrinsic_names.is_observed(name):
        return barriers.intrinsic(op.b, op.side.library, name, op.args, op.result if op.op.result_types else ir.VOID)
    return scalars.intrinsic(op, name, *op.args)
