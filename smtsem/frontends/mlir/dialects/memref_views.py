"""Views of memrefs, following MemRefOps.td. A view is another descriptor of the same buffer."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from smtsem.frontends.mlir import types as t
from smtsem.frontends.mlir.definition import Dialect
from smtsem.frontends.mlir.dialects import control
from smtsem.frontends.mlir.dialects.memref import Metadata, metadata, static_strides
from smtsem.frontends.mlir.site import Site
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.ir.nodes import TRUE, Const, Decline, Value

memref = Dialect()

_LISTS = ("static_offsets", "static_sizes", "static_strides")


def _source(op: Site) -> Metadata:
    return metadata(op, control.operands(op)[0])


def _result_type(op: Site) -> t.MemRef:
    old, new = op.types[0], op.result_type
    assert isinstance(old, t.MemRef) and isinstance(new, t.MemRef)
    if (old.element, old.space) != (new.element, new.space):
        raise op.invalid("cannot change the element or the memory space")
    return new


def _view(op: Site, offset: Value, sizes: Sequence[Value], strides: Sequence[Value]) -> Value:
    """The result's type must agree with the numbers, since later operations go by the type."""
    b, type_ = op.b, _result_type(op)
    if not len(sizes) == len(strides) == len(type_.shape):
        raise op.invalid(f"does not give {type_}")
    numbers = [offset, *sizes, *strides]
    for claimed, number in zip((type_.offset, *type_.shape, *static_strides(type_)), numbers, strict=True):
        if claimed is not None and number != op.index(claimed):
            differs = values.icmp(b, "ne", number, op.index(claimed))
            b.emit(Decline(differs.scalar, f"{op.owner} to a type that says more than its operands"))
    return values.aggregate(op.result, [*op.args[0].members[:2], *numbers])


def _lists(op: Site) -> tuple[list[Value], list[Value], list[Value]]:
    op.ignore("operandSegmentSizes")  # The lists say how many operands they take.
    dynamic = op.args[1:]
    offsets, sizes = (op.mixed(name, dynamic) for name in _LISTS[:2])
    return offsets, sizes, op.mixed(_LISTS[2], dynamic, exactly=True)


def _times(op: Site, x: Value, y: Value) -> Value:
    one = op.index(1)
    return y if x == one else x if y == one else values.integer(op.b, "mul", x, y)


def _is_inside(op: Site, offset: Value, size: Value, step: Value, extent: Value) -> Value:
    """Whether the first and the last element of a slice lie inside the source. An empty slice has none."""
    b, wide = op.b, ir.Int(2 * op.side.index.width + 1)
    first, count, step, extent = (values.resize(b, "sext", x, wide) for x in (offset, size, step, extent))
    distance = values.integer(b, "mul", values.integer(b, "sub", count, values.constant(wide, 1)), step)
    ends = (values.icmp(b, "ult", end, extent) for end in (first, values.integer(b, "add", first, distance)))
    inside = values.integer(b, "and", *ends)
    is_empty = values.icmp(b, "eq", size, op.index(0))
    is_size = values.icmp(b, "sge", size, op.index(0))
    return values.integer(b, "and", is_size, values.select(b, is_empty, is_empty, inside))


def _kept_axes(op: Site, sizes: Sequence[Value], strides: Sequence[Value]) -> list[int]:
    """The axes that a rank-reducing subview keeps. Where several have size 1, their strides tell them apart."""
    type_, kept = _result_type(op), list[int]()
    wanted = list(zip(type_.shape, static_strides(type_), strict=True))
    for axis, numbers in enumerate(zip(sizes, strides, strict=True)):
        known = tuple(x.scalar.bits if isinstance(x.scalar, Const) else None for x in numbers)
        may_drop = known[0] == 1 and len(sizes) - axis > len(wanted) - len(kept)
        if not may_drop or wanted[len(kept) : len(kept) + 1] == [known]:
            kept.append(axis)
    return kept


@memref.op("subview", "M index* -> M2", "% &static_offsets &static_sizes &static_strides {} : M to M2")
def _subview(op: Site) -> Value:
    source, (offsets, sizes, steps) = _source(op), _lists(op)
    if not len(offsets) == len(sizes) == len(steps) == len(source.sizes):
        raise op.invalid(f"needs {len(source.sizes)} offsets, sizes and strides")
    axes = map(partial(_is_inside, op), offsets, sizes, steps, source.sizes)
    inside = reduce(partial(values.integer, op.b, "and"), axes, values.constant(ir.I1, 1))
    shifts = map(partial(_times, op), offsets, source.strides)
    offset = reduce(partial(values.integer, op.b, "add"), shifts, source.offset)
    strides = list(map(partial(_times, op), source.strides, steps))
    kept = _kept_axes(op, sizes, strides)
    view = _view(op, offset, [sizes[axis] for axis in kept], [strides[axis] for axis in kept])
    if inside.scalar == TRUE:
        return view
    usable = op.call("memref.subview_bounds", inside).scalar
    pointers = [
        Value(type_, (op.b.op("select", 64, usable, address, Const(64, None)), *provenance))
        for type_, (address, *provenance) in view.members[:2]
    ]
    return values.aggregate(view.type, [*pointers, *view.members[2:]])


@memref.op(
    "reinterpret_cast",
    "M index* -> M2",
    "% to offset : &static_offsets , sizes : &static_sizes , strides : &static_strides {} : M to M2",
)
def _reinterpret(op: Site) -> Value:
    offsets, sizes, strides = _lists(op)
    if len(offsets) != 1:
        raise op.invalid("needs one offset")
    type_ = _result_type(op)
    # Accesses take sizes not to be negative, and so the strides of the default layout.
    for claimed, number in zip((*type_.shape, *static_strides(type_)), [*sizes, *strides], strict=False):
        if claimed is None and (type_.strides is None or number in sizes):
            is_negative = values.icmp(op.b, "slt", number, op.index(0))
            op.b.emit(Decline(is_negative.scalar, f"{op.owner} to a negative size or stride"))
    return _view(op, offsets[0], sizes, strides)


@memref.op("extract_strided_metadata", "M -> M2 index*", "% : M -> types {}")
def _extract_metadata(op: Site) -> list[Value]:
    source = _source(op)
    return [_view(op, op.index(0), [], []), source.offset, *source.sizes, *source.strides]
