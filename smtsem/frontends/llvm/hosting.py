"""Functions of LLVM IR against routines of another language. See `lowering.routines`."""

from __future__ import annotations

from collections.abc import Sequence

from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.constants import definition
from smtsem.frontends.llvm.frame import Pair, lower_type
from smtsem.frontends.llvm.module import Module
from smtsem.ir import types as ir
from smtsem.ir.problem import Input
from smtsem.lowering import attributes
from smtsem.lowering.memory.variables import Definition
from smtsem.lowering.routines import Slot, Stage


def stage(pair: Pair, inputs: Sequence[Input]) -> Stage:
    module, function = pair.source.module, pair.source.entry
    stated = zip(function.params, function.interface.params, strict=True)
    parameters = [_slot(module, param.type, each, pair.dispatch.launch.kernel) for param, each in stated]
    result = _slot(module, function.signature.result, function.interface.result, False)

    def variable(name: str) -> Definition | None:
        found = module.globals.get(f"@{name}")
        return definition(module, found) if found else None

    return Stage(pair.library, pair.memory, pair.dispatch, pair.fast_math, inputs, parameters, result, variable)


def _slot(module: Module, type_: s.Type, stated: s.Attributes, in_kernel: bool) -> Slot:
    if type_ == s.VOID:
        return Slot(ir.VOID, 0, 1, ())
    layout, pointee = module.layout, stated["byval"].type if "byval" in stated else None
    return Slot(
        lower_type(type_),
        layout.size(pointee or type_),
        layout.align(pointee or type_),
        layout.leaf_offsets(type_),
        next((name for name in ("signext", "zeroext") if name in stated), ""),
        read_only=in_kernel and "noalias" in stated and "write" not in attributes.actions(stated),
        by_value=pointee is not None,
    )
