"""The builtin, func and test dialects, and what a call means in any dialect."""

from __future__ import annotations

import re
from collections.abc import Sequence

from smtsem.errors import Unsupported
from smtsem.frontends.mlir import headers, scalars
from smtsem.frontends.mlir import types as t
from smtsem.frontends.mlir.definition import Dialect
from smtsem.frontends.mlir.dialects import control
from smtsem.frontends.mlir.lowering import expect_types
from smtsem.frontends.mlir.site import Site
from smtsem.frontends.mlir.symbols import FUNCTIONS, Symbol
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.ir.builder import variables
from smtsem.ir.nodes import Value
from smtsem.lowering.intrinsic_names import ELEMENTARY
from smtsem.lowering.pure import HINT, is_users

builtin, func, test = Dialect(), Dialect(), Dialect()

_WRAPPER = "_mlir_ciface_"
"""The conversions to LLVM call an external function under this prefix."""
_DEVICE_LIBRARIES = ("__nv_", "__ocml_", "__ockl_", "llvm.")
_RENAMED = {"fmin": "minimumnum", "fmax": "maximumnum", "fmod": "frem"}
_MATH = "|".join((*ELEMENTARY, "atan2", "pow", "rsqrt", "erf", "sqrt", "fabs", "floor", "ceil", "fma", *_RENAMED))
_DEVICE_MATH = re.compile(rf"__nv_({_MATH})f?|__ocml_({_MATH})_f(?:16|32|64)")

builtin.symbol("module", headers.module_form)
func.symbol("func", headers.function_form)
func.op("return", "_* ->", control.OPERANDS)(control.leave)


@builtin.op("unrealized_conversion_cast", "_* -> _*", "(? %* : operands ?) to types {}")
def _cast(op: Site) -> Sequence[Value]:
    """What a partial conversion leaves between a type and the one that stands for it."""
    wanted = ir.Struct(tuple(op.side.type(type_, op.loc) for type_ in op.op.result_types))
    given = values.aggregate(ir.Struct(tuple(arg.type for arg in op.args)), op.args)
    kinds = {type(type_) for type_ in (*op.types, *op.op.result_types)}
    if ir.leaves(wanted) != ir.leaves(given.type) or (kinds == {t.MemRef} and op.types != op.op.result_types):
        old, new = (", ".join(map(t.spell, types)) for types in (op.types, op.op.result_types))
        raise op.unsupported(f"from {old or 'nothing'} to {new}")
    return Value(wanted, given.parts).members


@test.op("consume use", "_* ->", "( %* ) {} : function")
def _use(op: Site) -> None:
    """MLIR's own tests keep values alive with these."""
    for arg in op.args:
        op.side.memory.escape(op.b, arg, captures=False)
    op.b.emit(n.Observe(op.owner, tuple(op.args)))


@func.op("call", "_* -> _*", "#callee ( %* ) {} : function")
def call(op: Site) -> Sequence[Value]:
    op.ignore("no_inline")
    convergent = op.flag("convergent")
    name = op.text("callee")
    callee = op.function.symbol.find(name)
    if not callee or callee.op.name not in FUNCTIONS:
        raise op.invalid(f"names @{name}, which is not a function of this module")
    if t.Named("...") in callee.signature.inputs:
        raise op.unsupported("of a variadic function")
    expect_types(op.types, callee.signature.inputs, op.loc)
    control.expect_results(op, callee.signature.results)
    types = [op.side.type(type_, op.loc) for type_ in op.op.result_types]
    result = (
        op.b.call(op.side.callee(callee, op.loc), op.args) if callee.body else _external(op, callee, types, convergent)
    )
    return Value(ir.Struct(tuple(types)), result.parts).members


def _external(op: Site, callee: Symbol, types: Sequence[ir.Type], convergent: bool) -> Value:
    name, attributes = callee.name.removeprefix(_WRAPPER), callee.attributes
    result = types[0] if len(types) == 1 else ir.Struct(tuple(types))
    if is_users(op.side.library, name):
        return op.call(name, *op.args, result=result)
    if match := _DEVICE_MATH.fullmatch(name):
        stem = _RENAMED.get(match[1] or match[2], match[1] or match[2])
        op.side.assume(f"@{name} computes {stem}")
        return scalars.intrinsic(op, stem, *op.args)
    if name.startswith(_DEVICE_LIBRARIES):
        raise Unsupported(f"the device library's function @{name}", op.loc, HINT)
    passed = ir.leaves(ir.Struct((*(arg.type for arg in op.args), result)))
    if any(isinstance(leaf, ir.Pointer) for leaf in (passed if name != callee.name else ir.leaves(result))):
        raise Unsupported(f"a call to @{callee.name} that returns a pointer, or wraps one in a descriptor", op.loc)
    convergent |= attributes.flag("convergent")
    if callee.op.name != "llvm.func":  # only that dialect says which functions are
        op.side.assume("an external function may be convergent")
        convergent = True
    attributes.ignore(*headers.HARMLESS)
    each = zip(op.args, attributes.dictionaries("arg_attrs", len(op.args)), strict=True)
    args = [scalars.with_attributes(op.b, arg, given, "an argument") for arg, given in each]
    for arg in args:
        op.side.memory.escape(op.b, arg)
    fresh = [op.b.fresh(type_) for type_ in types]
    dests = tuple(var for value in fresh for var in variables(value))
    op.b.emit(n.Observe(name, tuple(args), dests, convergent, reads=True, writes=True))
    promises = zip(fresh, attributes.dictionaries("res_attrs", len(types)), strict=True)
    kept = [scalars.with_attributes(op.b, value, given, "the result") for value, given in promises]
    attributes.finish()
    return values.aggregate(result, kept)
