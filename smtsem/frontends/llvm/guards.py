"""The attributes and metadata that make a value poison, or make poison UB: range, nonnull, noundef and the like."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce

from smtsem.errors import Unsupported
from smtsem.frontends.llvm import attributes
from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.frame import Frame
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values

_IMPLY_NOUNDEF = frozenset({"noundef", "dereferenceable", "dereferenceable_or_null"})
_TAKES: dict[str, type] = {
    "range": ir.Int,
    "nofpclass": ir.Float,
    **dict.fromkeys(("nonnull", "align", "dereferenceable", "dereferenceable_or_null"), ir.Pointer),
    **dict.fromkeys(attributes.ON_POINTERS, ir.Pointer),
}


def is_noundef(stated: s.Attributes) -> bool:
    return not _IMPLY_NOUNDEF.isdisjoint(stated)


def allow(f: Frame, stated: s.Attributes, on_function: bool = False) -> None:
    for name, attribute in stated.items():
        if name[0] == "#":
            f.pair.assumptions[f"the attribute group {name} is not defined, and is taken to be empty"] = None
        elif not attributes.is_allowed(name, on_function):
            raise f.module.unsupported(f"the attribute {name}", attribute.at)


def apply(f: Frame, value: n.Value, stated: s.Attributes, what: str, never_poison: bool = False) -> n.Value:
    """`what` names the value, for a report of UB. `never_poison` says that this is known of it already."""
    if not stated:
        return value
    allow(f, stated)
    b, is_defined, guarded = f.b, is_noundef(stated), []
    for leaf in values.scalars(value):
        for name in stated.keys() & _TAKES.keys():
            if not isinstance(leaf.type, _TAKES[name]) or (name == "range" and stated[name].type != leaf.type):
                raise f.module.file.error(f"this {name} does not apply to a value of type {leaf.type}", stated[name].at)
        if is_defined and not never_poison:
            values.assume_defined(b, [leaf.scalar], f"{what} is noundef but poison")
        for name, holds in _conditions(f, leaf, stated):
            if is_defined:
                b.assume(holds, f"{what} is noundef but breaks {name}")
            else:
                kept = b.op("select", leaf.scalar.width, holds, leaf.scalar, n.Const(leaf.scalar.width, None))
                leaf = n.Value(leaf.type, (kept, *leaf.parts[1:]))
        for name in ("dereferenceable", "dereferenceable_or_null"):
            if name in stated:
                f.memory.dereferenceable(b, leaf, stated[name].numbers[0], name.endswith("null"), "writable" in stated)
        guarded.append(leaf)
    return values.aggregate(value.type, guarded)


def _conditions(f: Frame, leaf: n.Value, stated: s.Attributes) -> Iterator[tuple[str, n.Operand]]:
    b = f.b
    if "range" in stated:
        yield "its range", _in_ranges(f, leaf, stated["range"].numbers)
    if "nofpclass" in stated:
        test = values.constant(ir.I32, ~attributes.float_classes(stated["nofpclass"].text) & 0x3FF)
        yield "nofpclass", f.call("llvm.is.fpclass", leaf, test).scalar
    if "nonnull" in stated and isinstance(leaf.type, ir.Pointer):
        yield "nonnull", f.memory.compare(b, "ne", leaf, f.memory.null(b, leaf.type.space)).scalar
    if "align" in stated:
        yield f"align {stated['align'].numbers[0]}", f.memory.aligned(b, leaf, stated["align"].numbers[0])


def _in_ranges(f: Frame, value: n.Value, bounds: Sequence[int]) -> n.Operand:
    """`bounds` are the ends of half-open ranges, which may wrap."""
    tests = (values.in_range(f.b, value, *ends).scalar for ends in zip(bounds[::2], bounds[1::2], strict=True))
    return reduce(lambda p, q: f.b.op("or", 1, p, q), tests)


def of_metadata(f: Frame, instr: s.Instruction) -> s.Attributes:
    """The metadata on a load or call that has the meaning of an attribute, as that attribute."""
    found = {}
    for kind, node in instr.metadata.items():
        if kind not in attributes.METADATA_ON_VALUES:
            continue
        if instr.opcode not in ("load", "call"):
            raise Unsupported(f"{kind} on {instr.opcode}")
        items = [item for item in node.items if isinstance(item, s.Operand) and item.kind == "bits"]
        wanted = {"!range": max(len(items) // 2 * 2, 2), "!noundef": 0, "!nonnull": 0}.get(kind, 1)
        if not wanted == len(items) == len(node.items) or (kind == "!align" and items[0].bits.bit_count() != 1):
            raise f.module.file.error(f"malformed {kind}", instr.at)
        numbers = tuple(item.bits for item in items)
        found[kind[1:]] = s.Attribute(instr.at, numbers=numbers, type=items[0].type if items else None)
    return found
