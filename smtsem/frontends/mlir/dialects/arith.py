"""The arith, index, math and ub dialects. An operation means what the LLVM instruction that it lowers to means."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from smtsem.errors import InputError
from smtsem.frontends.mlir import formats, scalars
from smtsem.frontends.mlir.definition import Dialect
from smtsem.frontends.mlir.dialects import control
from smtsem.frontends.mlir.operation import Literal, Operation, Tagged
from smtsem.frontends.mlir.site import Site
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.ir.nodes import Value
from smtsem.lowering.intrinsic_names import ELEMENTARY

if TYPE_CHECKING:
    from smtsem.frontends.mlir.parser import Parser

arith, index, math, ub = Dialect(), Dialect(), Dialect(), Dialect()

_OVERFLOW = "(? overflow <overflowFlags> ?) {}"
_FAST = "(? fastmath <fastmath> ?) {}"
_WRAPPING = {"addi": "add", "subi": "sub", "muli": "mul", "shli": "shl"}
_EXACT = {"divui": "udiv", "divsi": "sdiv", "shrui": "lshr", "shrsi": "ashr"}
_PLAIN = {"remui": "urem", "remsi": "srem", "andi": "and", "ori": "or", "xori": "xor"}
_PLAIN |= {"minui": "umin", "maxui": "umax", "minsi": "smin", "maxsi": "smax"}
_INDEX = {name: name for name in ("add", "sub", "mul", "shl", "and", "or", "xor")}
_INDEX |= {name[:-1]: op for name, op in (_EXACT | _PLAIN).items() if name[-2:] in ("ui", "si")}
_FLOAT = {"addf": "fadd", "subf": "fsub", "mulf": "fmul", "divf": "fdiv", "remf": "frem", "negf": "fneg"}
EXTREMA = ("minimumf", "maximumf", "minnumf", "maxnumf")
_INTRINSICS = {"minimumf": "minimum", "maximumf": "maximum", "absf": "fabs", "powf": "pow"}
_UNARY = ("sqrt", "rsqrt", "erf", "floor", "ceil", "trunc", "round", "roundeven", "absf", *ELEMENTARY)


def constant_form(p: Parser, op: Operation) -> None:
    """A value whose type is the result's."""
    p.attributes(op)
    loc, value = p.loc, p.attribute()
    op.attributes["value"] = value
    if isinstance(value, Literal):
        op.result_types = [value.type or (ir.F64 if "." in "".join(value.numbers) else ir.I64)]
    elif isinstance(value, bool):
        op.result_types = [ir.I1]
    elif isinstance(value, list) and p.accept(":"):
        op.result_types = [p.type()]
    elif isinstance(value, Tagged):
        op.opaque = True
    else:
        raise InputError("expected a constant such as '1 : i32'", loc)


arith.op("constant", "-> T", constant_form)(scalars.constant)
arith.op("bitcast", "N -> N2", "% {} : N to N2")(scalars.bitcast)
ub.op("unreachable", "->", "{}")(control.unreachable)


@index.op("constant", "-> index", "{} $value")
def _index_constant(op: Site) -> Value:
    return scalars.constant(op)


@ub.op("poison", "-> T", "{} (? < $value > ?) : T")
def _poison(op: Site) -> Value:
    if op.take("value", Tagged("ub.poison", ())) != Tagged("ub.poison", ()):
        raise op.unsupported("with a value of its own")
    return values.poison(op.result)


def _select_form(p: Parser, op: Operation) -> None:
    bound = formats.follow(p, op, "% , % , % {} : T (? , T2 ?)")
    cond, type_ = (bound["T"], bound["T2"]) if "T2" in bound else (ir.I1, bound["T"])
    op.operands, op.result_types = p.annotate(op.operands, [cond, type_, type_]), [type_]


arith.op("select", "B T T -> T", _select_form)(scalars.select)


@arith.op(_WRAPPING, "I I -> I", f"% , % {_OVERFLOW} : I")
def _wrapping(op: Site) -> Value:
    return values.integer(op.b, _WRAPPING[op.name], *op.args, flags=op.words("overflowFlags", ("nsw", "nuw")))


@arith.op(_EXACT, "I I -> I", "% , % (? exact +isExact ?) {} : I")
def _exact(op: Site) -> Value:
    return values.integer(op.b, _EXACT[op.name], *op.args, flags=["exact"] * op.flag("isExact"))


@arith.op(_PLAIN, "I I -> I", "% , % {} : I")
@index.op(_INDEX, "index index -> index", "% , % {}")
def _plain(op: Site) -> Value:
    return values.integer(op.b, (_PLAIN | _INDEX)[op.name], *op.args)


@arith.op("ceildivui ceildivsi floordivsi", "I I -> I", "% , % {} : I")
def _rounded_division(op: Site) -> Value:
    (x, y), do, compare = op.args, partial(values.integer, op.b), partial(values.icmp, op.b)
    zero, one, down = values.constant(x.type, 0), values.constant(x.type, 1), op.name == "floordivsi"
    quotient = do("udiv" if op.name == "ceildivui" else "sdiv", x, y)
    adjust = compare("ne", do("mul", quotient, y), x)
    if op.name != "ceildivui":
        adjust = do("and", adjust, compare("ne" if down else "eq", compare("slt", x, zero), compare("slt", y, zero)))
    return values.select(op.b, adjust, do("sub" if down else "add", quotient, one), quotient)


@arith.op("addui_extended", "I I -> I bool(I)", "% , % {} : I , B")
def _add_extended(op: Site) -> list[Value]:
    total = values.integer(op.b, "add", *op.args)
    return [total, values.icmp(op.b, "ult", total, op.args[0])]


@arith.op("mului_extended mulsi_extended", "I I -> I I", "% , % {} : I")
def _multiply_extended(op: Site) -> list[Value]:
    b, half = op.b, ir.Int(op.result_element.width)
    wide = (values.resize(b, "zext" if op.name[3] == "u" else "sext", x, ir.Int(2 * half.width)) for x in op.args)
    full = values.integer(b, "mul", *wide)
    high = values.integer(b, "lshr", full, values.constant(full.type, half.width))
    return [values.integer(b, "mul", *op.args), values.resize(b, "trunc", high, half)]


@arith.op("cmpi", "I I -> bool(I)", "#predicate , % , % {} : I")
@index.op("cmp", "index index -> i1", "#pred ( % , % ) {}")
def _compare(op: Site) -> Value:
    predicate = op.choice("predicate" if op.name == "cmpi" else "pred", scalars.INTEGER_PREDICATES)
    return values.icmp(op.b, predicate, op.args[0], op.args[1])


@arith.op("extui extsi", "I -> I2", "% (? nneg +nonNeg ?) {} : I to I2")
def _extend(op: Site) -> Value:
    if op.name == "extsi":
        return scalars.resize(op, "sext", set())
    return scalars.resize(op, "zext", {"nneg"} if op.flag("nonNeg") else set())


@arith.op("trunci", "I -> I2", f"% {_OVERFLOW} : I to I2")
def _truncate(op: Site) -> Value:
    return scalars.resize(op, "trunc", op.words("overflowFlags", ("nsw", "nuw")))


@arith.op("index_cast index_castui", "I -> I2", "% {} : I to I2")
@index.op("casts castu", "S -> S2", "% {} : S to S2")
def _index_cast(op: Site) -> Value:
    return op.resized(op.args[0], "sext" if op.name in ("index_cast", "casts") else "zext")


@math.op("ctpop ctlz cttz", "I -> I", "% {} : I")
def _count(op: Site) -> Value:
    return values.integer(op.b, op.name, *op.args)


@math.op("absi", "I -> I", "% {} : I")
def absolute(op: Site) -> Value:
    return scalars.intrinsic(op, "abs", *op.args, values.constant(ir.I1, 0))


@arith.op("addf subf mulf divf remf", "F F -> F", f"% , % {_FAST} : F")
@arith.op("negf", "F -> F", f"% {_FAST} : F")
def _float(op: Site) -> Value:
    return scalars.floating(op, _FLOAT[op.name])


@math.op("fma", "F F F -> F", f"% , % , % {_FAST} : F")
@arith.op(EXTREMA, "F F -> F", f"% , % {_FAST} : F")
@math.op("copysign powf atan2", "F F -> F", f"% , % {_FAST} : F")
@math.op(_UNARY, "F -> F", f"% {_FAST} : F")
def _float_intrinsic(op: Site) -> Value:
    return intrinsic(op, op.name, *op.args)


def intrinsic(op: Site, name: str, *args: Value) -> Value:
    """The float operation of this name in the arith or math dialect."""
    if name.endswith("numf"):
        return scalars.elementwise(op, f"arith.{name}", *args)
    return scalars.intrinsic(op, _INTRINSICS.get(name, name), *args)


@arith.op("cmpf", "F F -> bool(F)", f"#predicate , % , % {_FAST} : F")
def _compare_floats(op: Site) -> Value:
    return scalars.floating(op, "fcmp", op.choice("predicate", scalars.FLOAT_PREDICATES))


@arith.op("extf", "F -> F2", f"% {_FAST} : F to F2")
@arith.op("truncf", "F -> F2", f"% (? fastmath <fastmath> ?) (? #roundingmode ?) {_FAST} : F to F2")
def _convert_format(op: Site) -> Value:
    modes = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")
    if (mode := op.choice("roundingmode", modes, modes[0])) != modes[0]:
        raise op.unsupported(f"with the rounding mode {mode}")
    return scalars.floating(op, "fpconvert")


@arith.op("sitofp uitofp", "I -> F", "% {} : I to F")
@arith.op("fptosi fptoui", "F -> I", "% {} : F to I")
def _convert(op: Site) -> Value:
    return scalars.convert(op, op.name)
