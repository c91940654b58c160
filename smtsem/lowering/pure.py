"""Float instructions, and the intrinsics that are functions of their operands.

A name is a stem, as `intrinsic_names` gives it. Errors have no location.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from smtsem.errors import InputError
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.ir.builder import Builder, variables
from smtsem.lowering.intrinsic_names import is_uninterpreted
from smtsem.lowering.speclang.library import Library

HINT = "define it in a file given with --library"

# How many operands each takes; for floats, after the name of the operation in the IR.
_INTEGER = {"ctpop": 1, **dict.fromkeys(("umin", "umax", "smin", "smax"), 2)}
_FLOAT = {
    **{name: (name, 1) for name in ("sqrt", "floor", "ceil", "round", "roundeven")},
    **{name: (name, 2) for name in ("minimum", "maximum", "minimumnum", "maximumnum")},
    **{"fma": ("fma", 3), "trunc": ("ftrunc", 1), "rint": ("roundeven", 1), "nearbyint": ("roundeven", 1)},
}
REDUCTIONS = {
    **{name: name for name in ("add", "mul", "and", "or", "xor", "umin", "umax", "smin", "smax", "fadd", "fmul")},
    **{"fmin": "llvm.minnum", "fmax": "llvm.maxnum", "fminimum": "minimum", "fmaximum": "maximum"},
}
_ON_BITS_OF_FLOATS = ("fabs", "copysign", "is.fpclass", "fptosi.sat", "fptoui.sat")
_ON_FLOATS = (*_ON_BITS_OF_FLOATS, "minnum", "maxnum", "fmuladd", "frexp")
_IDENTITIES = ("expect", "expect.with.probability", "ssa.copy")


def is_users(library: Library, name: str) -> bool:
    """Whether a file that the user gave defines an op of this name."""
    found = library.namespace.find(name)
    return found is not None and not found.module.library and library.has(name)


def is_defined(library: Library, name: str) -> bool:
    """Whether the library, or `call`, gives a meaning to an intrinsic that `intrinsic_names.may_be_opaque`."""
    return is_uninterpreted(name) or library.has(name) or library.has(f"llvm.{name}")


def is_float_arithmetic(name: str) -> bool:
    """Whether it computes with its float operands, as opposed to moving their bits."""
    computes = name in _FLOAT or ".reduce.f" in name or name == "amdgcn.fcmp" or is_uninterpreted(name)
    return computes or (name in _ON_FLOATS and name not in _ON_BITS_OF_FLOATS)


def rounds(name: str) -> bool:
    """Whether a fast-math flag that allows rewrites can change its result."""
    inexact = name in ("sqrt", "fma", "fmuladd") or name.endswith((".fadd", ".fsub", ".fmul"))
    return inexact or is_uninterpreted(name)


def instruction(b: Builder, library: Library, op: str, predicate: str, result: ir.Type, *args: n.Value) -> n.Value:
    """An instruction on floats, or fpconvert. Only fcmp has a `predicate`."""
    if op == "fneg":
        return values.fneg(b, *args)
    if op == "fcmp":
        return values.fcmp(b, predicate, *args)
    if op == "frem":
        return uninterpreted(b, library, op, args, result)
    return values.floating(b, op, *args, to=ir.leaves(result)[0])


def call(b: Builder, library: Library, name: str, args: Sequence[n.Value], result: ir.Type) -> n.Value | None:
    """None if the intrinsic has no meaning here. The caller checks the type of the result."""
    if is_users(library, f"llvm.{name}"):
        with suppress(InputError):  # it may be defined on scalars alone, as the library's are
            return library.call(b, f"llvm.{name}", args, result)
        return _each(b, library, f"llvm.{name}", args, result)
    if name in _INTEGER:
        return values.integer(b, name, *_alike(name, args, _INTEGER[name], result, ir.Int))
    if name in _FLOAT:
        return values.floating(b, _FLOAT[name][0], *_alike(name, args, _FLOAT[name][1], result, ir.Float))
    if name.startswith("vector.reduce.") and name.rpartition(".")[2] in REDUCTIONS:
        return _reduce(b, library, name, args)
    if name in _IDENTITIES and args:
        return args[0]
    if library.has(f"llvm.{name}"):
        if not args or not isinstance(ir.element_type(args[0].type), ir.Float if name in _ON_FLOATS else ir.Int):
            raise mismatch(name, args)
        if name == "frexp":
            return _frexp(b, library, args, result)
        return _each(b, library, f"llvm.{name}", args, result)
    if is_users(library, name) or (name.startswith(("amdgcn.", "nvvm.", "assume.")) and library.has(name)):
        if ".wave.reduce." in name:
            return _each(b, library, name, args, result)
        return library.call(b, name, args, result)
    return uninterpreted(b, library, name, args, result) if is_uninterpreted(name) else None


def _frexp(b: Builder, library: Library, args: Sequence[n.Value], result: ir.Type) -> n.Value:
    """The library's exponent is an i32, and a call may ask for another width."""
    if not isinstance(wanted := ir.leaves(result)[-1] if ir.leaves(result) else None, ir.Int):
        raise mismatch("frexp", args)
    fraction, exponent = _each(b, library, "llvm.frexp", args, result).members
    exponent = values.resize(b, "sext", exponent, wanted)
    return values.aggregate(ir.Struct((fraction.type, exponent.type)), (fraction, exponent))


def _each(b: Builder, library: Library, op: str, args: Sequence[n.Value], result: ir.Type) -> n.Value:
    """Applies a library op on scalars to vectors, element by element."""
    if not any(isinstance(arg.type, ir.Vector) for arg in args):
        return library.call(b, op, args, result)
    rows = [library.call(b, op, row, ir.element_type(result)) for row in _rows(args)]
    # An op with several results gives a vector of each.
    columns = zip(*(row.members for row in rows), strict=True)
    vectors = [values.aggregate(ir.Vector(ir.leaves(column[0].type)[0], len(rows)), column) for column in columns]
    return vectors[0] if len(vectors) == 1 else values.aggregate(ir.Struct(tuple(v.type for v in vectors)), vectors)


def _rows(args: Sequence[n.Value]) -> list[tuple[n.Value, ...]]:
    """The operands for each element. A scalar goes with them all."""
    counts = {arg.type.count for arg in args if isinstance(arg.type, ir.Vector)}
    if len(counts) > 1:
        raise InputError("these vectors differ in length")
    columns = [arg.members if isinstance(arg.type, ir.Vector) else (arg,) * max(counts, default=1) for arg in args]
    return list(zip(*columns, strict=True))


def mismatch(name: str, args: Sequence[n.Value]) -> InputError:
    return InputError(f"llvm.{name} does not take ({', '.join(str(arg.type) for arg in args)})")


def take(name: str, args: Sequence[n.Value], *kinds: type) -> Sequence[n.Value]:
    """`args`, if their types are of these kinds."""
    if len(args) != len(kinds) or not all(isinstance(arg.type, kind) for arg, kind in zip(args, kinds, strict=True)):
        raise mismatch(name, args)
    return args


def _alike(name: str, args: Sequence[n.Value], count: int, result: ir.Type, kind: type) -> Sequence[n.Value]:
    if [arg.type for arg in args] != [result] * count or not isinstance(ir.element_type(result), kind):
        raise mismatch(name, args)
    return args


def _reduce(b: Builder, library: Library, name: str, args: Sequence[n.Value]) -> n.Value:
    op = name.rpartition(".")[2]
    has_start = op in ("fadd", "fmul")
    vector = take(name, args, *[ir.Float] * has_start, ir.Vector)[-1]
    if not isinstance(ir.element_type(vector.type), ir.Float if op[0] == "f" else ir.Int):
        raise mismatch(name, args)
    return library.call(b, "llvm.vector.reduce" + ".ordered" * has_start, [REDUCTIONS[op], *args])


def uninterpreted(b: Builder, library: Library, name: str, args: Sequence[n.Value], result: ir.Type) -> n.Value:
    """Enough to prove that the operation was kept, moved or merged with another."""
    leaves = [leaf for type_ in (result, *(arg.type for arg in args)) for leaf in ir.leaves(type_)]
    rows = _rows(args) if isinstance(result, ir.Vector) else [tuple(args)]
    if not args or len(rows) != len(ir.leaves(result)) or any(isinstance(leaf, ir.Pointer) for leaf in leaves):
        raise mismatch(name, args)
    library.rely_on(f"{name} is one unknown function of its operands, and poison if one of them is")
    b.emit(n.Doubt(n.TRUE, f"what {name} computes is not modelled", about=f"{name}("))
    value = b.fresh(result)
    for dest, row in zip(variables(value), rows, strict=True):
        function = f"{name}({', '.join(str(arg.type) for arg in row)}) -> {leaves[0]}"
        b.emit(n.Shared(dest, function, tuple(part for arg in row for part in arg.parts)))
    if isinstance(leaves[0], ir.Float) and not name.startswith(("amdgcn.", "nvvm.")):
        # LangRef, "Behavior of Floating-Point NaN values": each execution chooses the bits of a NaN anew.
        return values.floating(b, "maximum", value, value)
    return value
