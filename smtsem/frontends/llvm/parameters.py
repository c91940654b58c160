"""The way into a function: its parameters, and the attributes that take effect there."""

from __future__ import annotations

from collections.abc import Sequence

from smtsem.errors import Unsupported
from smtsem.frontends.llvm import accesses, attributes, guards, target
from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.frame import Frame, lower_type
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.ir.problem import Input


def enter(f: Frame, inputs: Sequence[Input]) -> n.Value | None:
    """Gives the parameters their values, and returns the one that is marked `returned`."""
    function, returned = f.function, None
    _check_header(f)
    raw = [
        _input(f, index, inputs[index], stated) if f.is_outermost else f.b.param(lower_type(param.type), param.name)
        for index, (param, stated) in enumerate(zip(function.params, function.interface.params, strict=True))
    ]
    for index, (param, stated) in enumerate(zip(function.params, function.interface.params, strict=True)):
        never_poison = f.is_outermost and inputs[index].noundef
        value = guards.apply(f, raw[index], stated, f"the argument {param.name}", never_poison)
        if isinstance(value.type, ir.Pointer):
            value = _pointer(f, index, value, stated)
        if not f.is_outermost:
            f.b.emit(n.Note(param.name, value))
        f.values[param.name] = value
        returned = value if "returned" in stated else returned
    return returned


def _counterpart(f: Frame) -> s.Function | None:
    """The source's version of this function."""
    source = f.pair.source
    return source.entry if f.is_outermost else source.module.definitions.get(f.function.name)


def inherited(f: Frame, name: str, why: str, index: int | None = None) -> None:
    """An attribute that is not checked, on the function or on a parameter. The target may only keep the source's."""
    if f.side.is_source:
        f.doubt(why)
        return
    before = _counterpart(f)
    lists = [] if before is None else [before.interface.function] if index is None else before.interface.params[index:]
    if not lists or name not in lists[0]:
        raise Unsupported(f"{why}, in the target alone")


def _check_header(f: Frame) -> None:
    function, interface = f.function, f.function.interface
    if function.extras:
        raise Unsupported(f"a function with {function.extras[0]} data")
    if unknown := function.metadata.keys() - attributes.METADATA_HINTS - {"!reqd_work_group_size"}:
        raise Unsupported(f"the metadata {min(unknown)}")
    guards.allow(f, interface.function, on_function=True)
    guards.allow(f, interface.result)
    for name in sorted(interface.function.keys() & attributes.UNCHECKED):
        inherited(f, name, f"the attribute {name}")
    before = _counterpart(f)
    if "noalias" in interface.result and not (before and "noalias" in before.interface.result):
        raise Unsupported("noalias on the result of the target alone")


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


def _pointer(f: Frame, index: int, pointer: n.Value, stated: s.Attributes) -> n.Value:
    assert isinstance(pointer.type, ir.Pointer)
    b, memory = f.b, f.memory
    if "dead_on_return" in stated:
        inherited(f, "dead_on_return", "the attribute dead_on_return", index)
    if "noalias" in stated and not f.is_outermost and f.side.is_source and f.program.writes:
        f.doubt(f"noalias on a parameter of {f.function.name} may exclude this run")
    for name in ("byval", "byref", "sret"):
        if name in stated and (pointee := stated[name].type):
            size = f.layout.size(pointee)
            memory.dereferenceable(b, pointer, size, writable=name == "sret")
            if name == "byval":
                accesses.require_little_endian(f)
                align = stated["align"].numbers[0] if "align" in stated else f.layout.align(pointee)
                memory.copy(b, copy := memory.alloca(b, size, align, pointer.type.space), pointer, size, align, 1)
                return copy
    limits = [
        attributes.may_access(stated, "read"),
        attributes.may_access(stated, "write"),
        attributes.may_capture(stated),
    ]
    if not all(limits):
        memory.limit(b, pointer, *limits)
    return pointer
