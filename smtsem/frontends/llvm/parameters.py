"""The way into a function: its parameters, and the attributes that take effect there."""

from __future__ import annotations

from collections.abc import Sequence

from smtsem.errors import Unsupported
from smtsem.frontends.llvm import accesses, attributes, target
from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.frame import Frame, lower_type
from smtsem.frontends.llvm.scopes import Instances
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.ir.problem import Input


def enter(f: Frame, inputs: Sequence[Input]) -> None:
    """Gives the parameters their values."""
    function = f.function
    if function.extras:
        raise Unsupported(f"a function with {function.extras[0]} data")
    attributes.allow_metadata(f, function.metadata, known=["!reqd_work_group_size"])
    attributes.allow(f, function.interface)
    params = list(zip(function.params, function.interface.params, strict=True))
    raw = f.arguments = [
        _input(f, index, inputs[index], stated) if f.is_outermost else f.b.param(lower_type(param.type), param.name)
        for index, (param, stated) in enumerate(params)
    ]
    f.scope.enter()
    f.instances = Instances(f.b, f.memory, f.pair.claims.counted)
    for index, (param, stated) in enumerate(params):
        never_poison = f.is_outermost and inputs[index].noundef
        value = f.values[param.name] = f.scope.parameter(
            index, raw[index], param.name, _pointee(f, stated), never_poison, is_used=bool(f.body.users[param.name])
        )
        if not f.is_outermost:
            f.b.emit(n.Note(param.name, value))


def _pointee(f: Frame, stated: s.Attributes) -> tuple[int, int] | None:
    if "byval" in stated:
        accesses.require_little_endian(f)
    types = (stated[name].type for name in ("byval", "byref", "sret") if name in stated)
    return next(((f.layout.size(type_), f.layout.align(type_)) for type_ in types), None)


def _input(f: Frame, index: int, source: Input, stated: s.Attributes) -> n.Value:
    is_kernel, leaves = target.is_kernel(f.module, f.function), []
    if (is_kernel or "inreg" in stated) and not source.uniform:
        raise Unsupported(f"the argument {f.function.params[index].name} is uniform in the target alone")
    kinds = ir.leaves(source.type)
    raw = f.b.param(ir.Struct(tuple(ir.Int(leaf.width) for leaf in kinds)), source.name)
    for position, (leaf, part) in enumerate(zip(kinds, raw.parts, strict=True)):
        if isinstance(leaf, ir.Pointer):
            leaves.append(f.memory.argument(f.b, (index, position), part, leaf.space, "noalias" in stated, is_kernel))
        else:
            leaves.append(n.Value(leaf, (part,)))
    value = values.aggregate(source.type, leaves)
    f.pair.library.declare(value, source)
    return value
