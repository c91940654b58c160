"""Float arithmetic under a denormal mode. The meanings are in `llvm.denormal.spec`. Errors have no location."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from smtsem.errors import Unsupported
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.lowering import attributes, intrinsic_names, pure
from smtsem.lowering.attributes import Attributes
from smtsem.lowering.calls.scope import Scope

_IEEE = ("ieee", "ieee")
_MODES = {"ieee", "preserve-sign", "positive-zero", "dynamic"}
_COMPARISONS = ("fcmp", "amdgcn.fcmp")


def apply(scope: Scope, op: str, exact: Callable[..., n.Value], args: Sequence[n.Value], result: ir.Type) -> n.Value:
    """`op` is an instruction or the stem of an intrinsic, which `exact` computes as IEEE 754 says."""
    formats = [leaf for type_ in (result, *(arg.type for arg in args)) for leaf in ir.leaves(type_)]
    modes = [_mode(scope, leaf) for leaf in formats]
    if op == "frem" or intrinsic_names.is_uninterpreted(op):
        # An unknown function may as well be one that flushes, but a callee that does not flush has another.
        entry = scope.program.entry.interface.function
        is_apart = any(
            isinstance(leaf, ir.Float) and mode != _stated(entry, leaf)
            for leaf, mode in zip(formats, modes, strict=True)
        )
        return pure.uninterpreted(scope.b, scope.library, f"{op}.ieee", args, result) if is_apart else exact(*args)
    if all(mode == _IEEE for mode in modes):
        return exact(*args)
    if ".reduce." in op:
        raise Unsupported("a float reduction under a denormal mode")
    flushed = [_flush(scope, arg, "compared" if op in _COMPARISONS else "operand") for arg in args]
    if op != "fmuladd":
        return _flush(scope, exact(*flushed), "result")
    b = scope.b
    product = _flush(scope, _flush(scope, values.floating(b, "fmul", *flushed[:2]), "result"), "operand")
    is_fused = values.freeze(b, values.poison(ir.with_element(result, ir.I1)))
    compute = partial(values.floating, b)
    total = values.select(b, is_fused, compute("fma", *flushed), compute("fadd", product, flushed[2]))
    return _flush(scope, total, "result")


def _flush(scope: Scope, value: n.Value, role: Literal["operand", "compared", "result"]) -> n.Value:
    def scalar(x: n.Value) -> n.Value:
        mode = _mode(scope, x.type)[role != "result"]
        return (
            x if mode == "ieee" else scope.library.call(scope.b, f"llvm.denormal.{role}", [x, mode.replace("-", "_")])
        )

    return values.aggregate(value.type, map(scalar, values.scalars(value)))


def _mode(scope: Scope, type_: ir.Type) -> tuple[str, ...]:
    """For results, and for operands. No call changes the mode, so a `dynamic` callee has the outermost function's."""
    if not isinstance(type_, ir.Float):
        return _IEEE
    own, outermost = (_stated(each.interface.function, type_) for each in (scope.function, scope.program.entry))
    if own == _IEEE and (outermost == _IEEE or scope.is_source or _was_ieee(scope, type_)):
        return own
    if any(inner not in (outer, "dynamic") for inner, outer in zip(own, outermost, strict=True)):
        raise Unsupported(f"float arithmetic in {scope.function.name}, whose denormal mode is not its caller's")
    return outermost


def _was_ieee(scope: Scope, format_: ir.Float) -> bool:
    """Whether the source calls this function too, and takes it not to flush. The hardware keeps the caller's mode."""
    before = (each for each in scope.calls.source.functions if each.name == scope.function.name)
    return any(_stated(each.interface.function, format_) == _IEEE for each in before)


def _stated(stated: Attributes, format_: ir.Float) -> tuple[str, ...]:
    name = next((name for name in attributes.DENORMAL_MODES[format_ != ir.F32 :] if name in stated), None)
    if name is None:
        return _IEEE
    modes = stated[name].text.split(",")
    if len(modes) > 2 or not _MODES.issuperset(modes):
        raise Unsupported(f'float arithmetic under {name}="{stated[name].text}"')
    return modes[0], modes[-1]
