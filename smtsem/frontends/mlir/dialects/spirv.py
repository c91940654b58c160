"""The spirv dialect's structure and arithmetic: what the conversions from gpu, arith and scf emit."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from smtsem.frontends.mlir import formats, headers, scalars, target
from smtsem.frontends.mlir.definition import Dialect
from smtsem.frontends.mlir.dialects import arith, control, func, llvm, llvm_aggregates, vector
from smtsem.frontends.mlir.operation import Attribute, Operation, Tagged, TypeAttribute
from smtsem.frontends.mlir.site import Site
from smtsem.ir import values
from smtsem.ir.nodes import Const, Value
from smtsem.lowering import barriers

if TYPE_CHECKING:
    from smtsem.frontends.mlir.parser import Parser

spirv = Dialect()

_INTEGER = {"IAdd": "add", "ISub": "sub", "IMul": "mul", "UDiv": "udiv", "SDiv": "sdiv", "UMod": "urem"}
_INTEGER |= {f"{kind}{op.title()}": op for kind in ("Bitwise", "Logical") for op in ("and", "or")}
_INTEGER |= {"BitwiseXor": "xor"} | {f"GL.{s.upper()}{m.title()}": s + m for s in "su" for m in ("min", "max")}
_INTEGER |= {f"CL.{s}_{m}": s + m for s in "su" for m in ("min", "max")}
_SHIFTS = {"ShiftLeftLogical": "shl", "ShiftRightLogical": "lshr", "ShiftRightArithmetic": "ashr"}
_RELATIONS = {"LessThan": "lt", "LessThanEqual": "le", "GreaterThan": "gt", "GreaterThanEqual": "ge"}
_EQUALITIES = {"Equal": "eq", "NotEqual": "ne"}
_ICMP = {f"{kind}{name}": p for kind in ("I", "Logical") for name, p in _EQUALITIES.items()}
_ICMP |= {f"{s.upper()}{name}": s + p for s in "su" for name, p in _RELATIONS.items()}
_FCMP = {f"F{o}{name}": o[0].lower() + p for o in ("Ord", "Unord") for name, p in (_RELATIONS | _EQUALITIES).items()}
_FCMP |= {"Ordered": "ord", "Unordered": "uno"}
_FLOAT = {"FAdd": "fadd", "FSub": "fsub", "FMul": "fmul"}
_CONVERSIONS = {"ConvertSToF": "sitofp", "ConvertUToF": "uitofp"}
_BARRIER_SCOPES = ({"Workgroup"}, {"Subgroup"})
_FENCE = {"AcquireRelease", "WorkgroupMemory"}


# Structure


def _variable_form(p: Parser, op: Operation) -> None:
    headers.keywords(p, op)
    form = "(? initializer ( #initializer ) ?) (? bind ( #descriptor_set , #binding ) ?) (? built_in ( #built_in ) ?)"
    op.attributes["type"] = TypeAttribute(formats.follow(p, op, form + " {} : Q")["Q"])


def _mode_form(p: Parser, op: Operation) -> None:
    formats.follow(p, op, "#fn #execution_mode" if op.name == "spirv.ExecutionMode" else "#execution_model #fn")
    operands: list[Attribute] = []
    while p.accept(","):
        operands.append(p.attribute())
    op.attributes["values"] = operands


spirv.symbol("module", headers.module_form)
spirv.symbol("func", headers.function_form)
spirv.symbol("GlobalVariable", _variable_form)
spirv.symbol("EntryPoint", _mode_form)
spirv.symbol("ExecutionMode", _mode_form)
spirv.op("Return", "->", "{}")(control.leave)
spirv.op("ReturnValue mlir.merge", "_* ->", control.OPERANDS)(control.leave)
spirv.op("Unreachable", "->", "{}")(control.unreachable)
spirv.op("Branch", "->", "^ {}", successors=1)(control.branch)
spirv.op("BranchConditional", "i1 ->", "% (? [ #branch_weights , #branch_weights ] ?) , ^ , ^ {}", successors=2)(
    control.conditional_branch
)
spirv.op("FunctionCall", "_* -> _?", "#callee ( %* ) {} : function")(func.call)


@spirv.op("mlir.selection mlir.loop", "-> _*", "(? control ( #control ) ?) (? -> types ?) region", regions=1)
def _structured(op: Site) -> list[Value]:
    op.ignore("control", "selection_control", "loop_control")
    op.side.assume("SPIR-V's lanes reconverge maximally")
    join, blocks = control.Join(op), op.op.regions[0]
    exits = {**op.function.exits, "spirv.mlir.merge": join.jump}
    op.function.region(blocks, [], exits, loop=op.name == "mlir.loop" and len(blocks) > 2)
    return join.begin()


@spirv.op("ControlBarrier", "->", "<execution_scope> , <memory_scope> , <memory_semantics> {}")
def _barrier(op: Site) -> None:
    scopes = {op.text("execution_scope"), op.text("memory_scope")}
    semantics = op.take("memory_semantics")
    if not isinstance(semantics, Tagged) or set(semantics.words) != _FENCE or scopes not in _BARRIER_SCOPES:
        raise op.unsupported("other than for a workgroup or a subgroup, with AcquireRelease and WorkgroupMemory")
    (barriers.workgroup if scopes == {"Workgroup"} else barriers.wave)(op.b)


# Arithmetic

spirv.op("Constant", "-> T", arith.constant_form)(scalars.constant)
spirv.op("GL.SAbs CL.s_abs", "I -> I", "% {} : I")(arith.absolute)
spirv.op("Undef", "-> T", "{} : T")(llvm.undef)
spirv.op("Select", "B T T -> T", "% , % , % {} : B , T")(scalars.select)
spirv.op("Bitcast", "T -> T2", "% {} : T to T2")(scalars.bitcast)
spirv.op("CompositeConstruct", "_* -> V", "%* {} : function")(vector.regroup)
spirv.op("CompositeExtract", "T -> T2", llvm_aggregates.extract_form("indices"))(
    partial(llvm_aggregates.extract, attribute="indices")
)
spirv.op("CompositeInsert", "T2 T -> T", "% , % $indices {} : T2 into T")(
    partial(llvm_aggregates.insert, into=1, attribute="indices")
)
spirv.op("VectorShuffle", "V V2 -> V3", "{} $components % , % : V , V2 -> V3")(
    partial(vector.shuffle, attribute="components")
)


def _no_wrap(op: Site, name: str) -> list[str]:
    """The decorations make overflow UB, where the flags of other dialects make it poison."""
    decorations = (
        (("no_signed_wrap", "nsw"), ("no_unsigned_wrap", "nuw")) if name in ("add", "sub", "mul", "shl") else ()
    )
    return [flag for decoration, flag in decorations if op.flag(decoration)]


def _integer(op: Site, name: str, *args: Value) -> Value:
    result = values.integer(op.b, name, *args)
    if flags := _no_wrap(op, name):
        wraps = values.any_poison(op.b, values.integer(op.b, name, *args, flags=flags))
        op.b.assume(op.b.op("eq", 1, wraps, values.any_poison(op.b, result)), f"{op.owner} wraps")
    return result


@spirv.op(_INTEGER, "I I -> I", "% , % {} : I")
def _binary(op: Site) -> Value:
    return _integer(op, _INTEGER[op.name], *op.args)


@spirv.op(_SHIFTS, "I I2 -> I", "% , % {} : I , I2")
def _shift(op: Site) -> Value:
    (x, by), width = op.args, op.result_element.width
    if len(x.parts) != len(by.parts):
        raise op.invalid("needs operands of one shape")
    name, amounts = _SHIFTS[op.name], [part.bits if isinstance(part, Const) else None for part in by.parts]
    fitting = by
    if by.scalar.width > width:
        fitting = values.poison_unless(op.b, values.icmp(op.b, "ult", by, values.constant(by.type, width)), by)
    shifted = _integer(op, name, x, op.resized(fitting))  # This also checks the decorations.
    if all(amount is not None and amount < width for amount in amounts):
        return shifted
    return op.each(partial(op.call, "spirv.shift", name), x, by)


@spirv.op("SRem SMod", "I I -> I", "% , % {} : I")
def _remainder(op: Site) -> Value:
    if environment := target.spirv_environment(op.function.symbol):
        op.side.library.settle("spirv.SRem", environment)
    return op.each(partial(op.call, op.owner), *op.args)


@spirv.op("Not LogicalNot SNegate BitCount", "I -> I", "% {} : I")
def _unary(op: Site) -> Value:
    (x,) = op.args
    if op.name == "SNegate":
        return _integer(op, "sub", values.constant(x.type, 0), x)
    return _integer(op, "ctpop", x) if op.name == "BitCount" else _integer(op, "xor", x, values.constant(x.type, -1))


@spirv.op(_ICMP, "I I -> bool(I)", "% , % {} : I")
def _compare(op: Site) -> Value:
    return values.icmp(op.b, _ICMP[op.name], op.args[0], op.args[1])


@spirv.op("SConvert UConvert", "I -> I2", "% {} : I to I2")
def _resize(op: Site) -> Value:
    return op.resized(op.args[0], "sext" if op.name[0] == "S" else "zext")


@spirv.op(_FLOAT, "F F -> F", "% , % {} : F")
def _float(op: Site) -> Value:
    op.side.assume("SPIR-V's float arithmetic follows IEEE 754, with no fast-math")
    return scalars.floating(op, _FLOAT[op.name])


@spirv.op("FNegate GL.FAbs CL.fabs", "F -> F", "% {} : F")
def _sign(op: Site) -> Value:
    return values.fneg(op.b, *op.args) if op.name == "FNegate" else scalars.intrinsic(op, "fabs", *op.args)


@spirv.op(_FCMP, "F F -> bool(F)", "% , % {} : F")
@spirv.op("IsNan", "F -> bool(F)", "% {} : F")
def _compare_floats(op: Site) -> Value:
    return values.fcmp(op.b, _FCMP.get(op.name, "uno"), op.args[0], op.args[-1])


@spirv.op("GL.FMin GL.FMax CL.fmin CL.fmax", "F F -> F", "% , % {} : F")
def _extremum(op: Site) -> Value:
    """OpenCL's are those of C, which skip a NaN and may give either zero."""
    if op.name.startswith("CL"):
        return values.floating(op.b, f"{op.name[-3:]}num", *op.args)
    return op.each(partial(op.call, op.owner), *op.args)


@spirv.op("ConvertFToS ConvertFToU", "F -> I", "% {} : F to I")
def _truncate(op: Site) -> Value:
    return op.each(partial(op.call, op.owner, result=op.result_element), *op.args)


@spirv.op("ConvertSToF ConvertUToF", "I -> F", "% {} : I to F")
@spirv.op("FConvert", "F -> F2", "% {} : F to F2")
def _convert(op: Site) -> Value:
    op.side.assume("SPIR-V's float arithmetic follows IEEE 754, with no fast-math")
    return scalars.convert(op, _CONVERSIONS[op.name]) if op.name in _CONVERSIONS else scalars.floating(op, "fpconvert")
