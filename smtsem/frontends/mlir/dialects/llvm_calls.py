"""The llvm dialect's calls and intrinsics."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from smtsem.frontends.mlir import formats, headers, interfaces
from smtsem.frontends.mlir import types as t
from smtsem.frontends.mlir.definition import Dialect
from smtsem.frontends.mlir.dialects import func
from smtsem.frontends.mlir.operation import Attribute, Operation
from smtsem.frontends.mlir.outlines import read_assembly
from smtsem.frontends.mlir.scanner import is_string, is_word
from smtsem.frontends.mlir.site import Site
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.ir.nodes import Value
from smtsem.lowering import intrinsic_names, intrinsics, pure
from smtsem.lowering.calls import assembly

if TYPE_CHECKING:
    from smtsem.frontends.mlir.parser import Parser

llvm = Dialect()

_FORM = "( %* ) {} : function"
_FUSABLE = {
    **dict.fromkeys(("arith.addf", "arith.subf", "llvm.fadd", "llvm.fsub"), "fadd"),
    **dict.fromkeys(("arith.mulf", "llvm.fmul"), "fmul"),
}
_IMMEDIATES = {"abs": "is_int_min_poison", "ctlz": "is_zero_poison", "cttz": "is_zero_poison"}


def _named(stems: str | Iterable[str]) -> list[str]:
    return [f"intr.{stem}" for stem in (stems.split() if isinstance(stems, str) else stems)]


@llvm.op(_named("ctpop bswap bitreverse"), "I -> I", _FORM)
@llvm.op(_named("smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat"), "I I -> I", _FORM)
@llvm.op(_named("scmp ucmp"), "I I -> I2", _FORM)
@llvm.op(_named(f"{s}{op}.with.overflow" for s in "su" for op in ("add", "sub", "mul")), "I I -> T", _FORM)
@llvm.op(_named("fshl fshr"), "I I I -> I", _FORM)
@llvm.op(_named("ptrmask"), "P S -> P", "% , % {} : function")
@llvm.op(_named("lifetime.start lifetime.end"), "P ->", "% {} : P")
@llvm.op(_named("trap debugtrap"), "->", "{}")
@llvm.op(_named("expect"), "I I -> I", "% , % {} : I")
@llvm.op(_named("sqrt fabs floor ceil round roundeven trunc rint nearbyint"), "F -> F", _FORM)
@llvm.op(_named(intrinsic_names.ELEMENTARY), "F -> F", _FORM)
@llvm.op(_named("minnum maxnum minimum maximum minimumnum maximumnum copysign pow atan2"), "F F -> F", _FORM)
@llvm.op(_named("powi ldexp"), "F I -> F", _FORM)
@llvm.op(_named("fma fmuladd"), "F F F -> F", _FORM)
@llvm.op(_named(f"vector.reduce.{op}" for op in pure.REDUCTIONS), "_* -> T", _FORM)
def _intrinsic(op: Site) -> Sequence[Value]:
    return _invoke(op)


@llvm.op(_named(_IMMEDIATES), "I -> I", _FORM)
def _with_poison_flag(op: Site) -> Sequence[Value]:
    return _invoke(op, op.switch(_IMMEDIATES[op.name.removeprefix("intr.")]))


@llvm.op("intr.is.fpclass", "F -> bool(F)", _FORM)
def _classify(op: Site) -> Sequence[Value]:
    return _invoke(op, op.immediate("bit"))


@llvm.op("intr.ubsantrap", "->", "{}")
def _sanitizer_trap(op: Site) -> Sequence[Value]:
    return _invoke(op, values.constant(ir.I8, op.integer("failureKind", low=-128, high=255)))


@llvm.op(_named("memcpy memmove"), "P P2 S ->", _FORM)
@llvm.op(_named("memset"), "P S S2 ->", _FORM)
def _transfer(op: Site) -> Sequence[Value]:
    return _invoke(op, op.switch("isVolatile"))


@llvm.op("intr.memcpy.inline", "P P2 ->", _FORM)
@llvm.op("intr.memset.inline", "P S ->", _FORM)
def _inline_transfer(op: Site) -> Sequence[Value]:
    return _invoke(op, values.constant(ir.I64, op.integer("len")), op.switch("isVolatile"))


def _invoke(op: Site, *immediates: Value) -> Sequence[Value]:
    """`immediates` are the intrinsic's last operands, which MLIR has as attributes."""
    return func.invoke(op, [*op.args, *immediates])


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
    func.invoke(op, op.args[:1])
    for tag, size in zip(tags, sizes, strict=True):
        intrinsics.assume_bundle(op.function.scope, str(tag), args[:size])
        args = args[size:]


def _call_form(p: Parser, op: Operation) -> None:
    while is_word(p.token):
        word = p.next()
        op.attributes["TailCallKind" if "tail" in word else "CConv"] = word
    is_indirect = p.at_value()
    formats.follow(p, op, f"{'%' if is_indirect else '#callee'} ( %* ) (? vararg ( $var_callee_type ) ?)")
    if p.token == "[":
        p.skip_statement(op)
        return
    _call_type(p, op, is_indirect)


def _call_type(p: Parser, op: Operation, is_indirect: bool = False) -> None:
    formats.follow(p, op, "{} :")
    address = [formats.follow(p, op, "P ,")["P"]] if is_indirect else []
    inputs = p.enclosed("(", lambda: headers.with_dictionary(p))
    p.expect("->")
    results = p.enclosed("(", lambda: headers.with_dictionary(p)) if p.token == "(" else [(p.type(), {})]
    op.operands, op.result_types = p.annotate(op.operands, [*address, *(e[0] for e in inputs)]), [e[0] for e in results]
    op.attributes |= {"arg_attrs": [e[1] for e in inputs], "res_attrs": [e[1] for e in results]}


@llvm.op("call", "_* -> _?", _call_form)
def _call(op: Site) -> Sequence[Value]:
    if op.integers("op_bundle_sizes", []):
        raise op.unsupported("with operand bundles")
    op.ignore("var_callee_type")
    if "callee" in op.left:
        return func.call(op)
    if not op.args or not isinstance(op.args[0].type, ir.Pointer):
        raise op.invalid("needs a callee, or a pointer to one")
    return func.invoke(op, [*op.args[1:], op.args[0]])


def _assembly_form(p: Parser, op: Operation) -> None:
    while is_word(p.token):
        word = p.next()
        op.attributes[word] = p.next() if p.accept("=") else True
    formats.follow(p, op, "{} #asm_string , #constraints %* : function")
    op.result_types = [type_ for type_ in op.result_types if t.spell(type_) != "!llvm.void"]
    del op.results[len(op.result_types) :]


@llvm.op("inline_asm", "_* -> _?", _assembly_form)
def _assembly(op: Site) -> Sequence[Value]:
    statement, scope = read_assembly(op), op.function.scope
    if not assembly.is_ptx(statement, scope.calls.machine):
        assembly.require_modelled(statement)
        return _invoke(op)
    from smtsem.lowering.ptx import inline_calls

    inline_calls.require_readable(scope.call, statement)
    if scope.call.is_external:
        return _invoke(op)
    interfaces.ignore_call(op)
    result = op.side.results(op.op.result_types, op.loc)
    # The flags of float operations are not looked at here, so any of them is taken to fuse with those of the PTX.
    names = {step.name for outline in scope.program.functions for step in outline.steps if isinstance(step, Operation)}
    contracting = {_FUSABLE[name] for name in names & _FUSABLE.keys()}
    value = inline_calls.lower(scope, op.side.fast_math, statement, op.args, result, contracting)
    return [value] if op.op.result_types else []


def _call_intrinsic_form(p: Parser, op: Operation) -> None:
    formats.follow(p, op, "#intrin ( %* )")
    if p.token == "[":
        p.skip_statement(op)
    else:
        _call_type(p, op)


@llvm.op("call_intrinsic", "_* -> _?", _call_intrinsic_form)
def _call_intrinsic(op: Site) -> Sequence[Value]:
    if not intrinsic_names.stem("@" + op.text("intrin")) or op.integers("op_bundle_sizes", []):
        raise op.unsupported("of something other than an intrinsic, or with operand bundles")
    return _invoke(op)
