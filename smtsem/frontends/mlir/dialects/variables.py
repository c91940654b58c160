"""The global variables of the memref, llvm and spirv dialects."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from smtsem.errors import Unsupported
from smtsem.frontends.mlir import headers, scalars
from smtsem.frontends.mlir import types as t
from smtsem.frontends.mlir.layout import leaf_offsets
from smtsem.frontends.mlir.operation import Attribute, Literal, Operation
from smtsem.frontends.mlir.site import Attributes, Site
from smtsem.ir import types as ir
from smtsem.ir.nodes import Value
from smtsem.lowering.memory.variables import MAX_CONTENTS, Definition

if TYPE_CHECKING:
    from smtsem.frontends.mlir.symbols import Symbol

_Bytes = list[int | None]
_UNDEF = -1
"""Stands for a byte of an initialiser until it is known whether anything is inserted over it."""


def find(op: Site, attribute: str, kind: str) -> Symbol:
    name = op.text(attribute)
    symbol = op.function.symbol.find(name)
    if not symbol or symbol.op.name != kind:
        raise op.invalid(f"names @{name}, which is not a {kind} of this module")
    return symbol


def address(op: Site, symbol: Symbol, attributes: Attributes, type_: t.Type, space: int) -> Value:
    """`type_` is that of the contents. What a mutable global starts with says nothing about a call."""
    side, is_llvm = op.side, symbol.op.name == "llvm.mlir.global"
    size, align, *_ = side.layout(type_, op.loc)
    initial = attributes.take("value" if "value" in attributes.left else "initial_value", False)
    has_initializer = bool(symbol.body) or not isinstance(initial, bool)
    contents = _contents(op, symbol, initial, type_) if has_initializer and size <= MAX_CONTENTS else None
    linkage = attributes.text("linkage", "external") if is_llvm else ""
    definition = Definition(
        space,
        size or None,
        attributes.power_of_two("alignment", align),
        constant=attributes.flag("constant"),
        contents=None if contents is None else tuple(contents),
        initializer=repr(symbol.text()[len(symbol.modules) :]) if has_initializer and contents is None else None,
        unnamed_addr=_is_unnamed(attributes.take("unnamed_addr", False)),
        linkage=linkage,
        is_declaration=not has_initializer and linkage == "external",
        externally_initialized=attributes.flag("externally_initialized"),
    )
    attributes.ignore(*headers.HARMLESS)
    is_bound = symbol.op.name == "spirv.GlobalVariable" and "binding" in attributes.left
    binding = (attributes.integer("descriptor_set", 0), attributes.integer("binding")) if is_bound else None
    attributes.finish()
    if binding:
        return side.memory.address_of(op.b, bound_name(*binding), definition)
    # Two modules of one side may each have a global of this name.
    is_first = side.globals.setdefault(symbol.name, symbol) is symbol
    return side.memory.address_of(op.b, symbol.name if is_first else "::" + "::".join(symbol.path), definition)


def bound_name(descriptor_set: int, binding: int) -> str:
    """A pipeline knows a buffer by these numbers, and not by the name of its variable."""
    return f"bind({descriptor_set}, {binding})"


def _is_unnamed(given: Attribute) -> bool:
    """The generic form numbers `local_unnamed_addr` 1 and `unnamed_addr` 2."""
    return given.numbers == ("2",) if isinstance(given, Literal) else given in (True, "unnamed_addr")


def _contents(op: Site, symbol: Symbol, initial: Attribute, type_: t.Type) -> _Bytes | None:
    """The bytes of the initialiser, or None if they are not all plain numbers or poison."""
    try:
        found = _evaluated(op, symbol) if symbol.body else _literal(op, symbol, initial, type_)
    except Unsupported:
        return None
    is_read = found is not None and _UNDEF not in found
    return found if is_read and len(found or ()) == op.side.layout(type_, op.loc).size else None


def string_bytes(text: str) -> bytes:
    def unescaped(match: re.Match[bytes]) -> bytes:
        return bytes.fromhex(match[1].decode()) if match[1] else {b"n": b"\n", b"t": b"\t"}.get(match[2], match[2])

    return re.sub(rb"\\(?:([0-9A-Fa-f]{2})|(.))", unescaped, text.encode())


def _literal(op: Site, symbol: Symbol, literal: Attribute, type_: t.Type) -> _Bytes | None:
    element, size = type_, op.side.layout(type_, op.loc).size
    while isinstance(element, t.Array | t.Vector):
        element = element.element
    if isinstance(literal, str):
        return [*string_bytes(literal)]
    leaf = op.side.index if element == t.INDEX else element
    if not isinstance(leaf, ir.Int | ir.Float) or leaf.width not in (8, 16, 32, 64):
        return None
    width = leaf.width // 8
    if len(leaf_offsets(type_, op.side.target, op.loc)) * width != size:
        return None
    numbers = scalars.literal_bits(symbol.attributes, literal, leaf, size // width)
    return [byte for bits in numbers for byte in bits.to_bytes(width, "little")]


def _evaluated(op: Site, symbol: Symbol) -> _Bytes | None:
    """An initialiser that is a region, as the import of LLVM IR writes a struct, `zeroinitializer` or `poison`."""
    known: dict[str, _Bytes | None] = {}
    for step in symbol.op.children:
        operands = [known.get(name.text) for name in step.operands]
        if step.name == "llvm.return":
            return operands[0] if operands else None
        if len(step.results) == len(step.result_types) == 1:
            known[step.results[0].text] = _step(op, symbol, step, operands)
    return None


def _step(op: Site, symbol: Symbol, step: Operation, operands: list[_Bytes | None]) -> _Bytes | None:
    type_ = step.result_types[0]
    size = op.side.layout(type_, op.loc).size
    match step.name, operands:
        case "llvm.mlir.constant", []:
            return _literal(op, symbol, step.attributes.get("value", False), type_)
        case "llvm.mlir.zero", []:
            return [0] * size
        case "llvm.mlir.poison", []:
            return [None] * size
        case "llvm.mlir.undef", []:  # Padding reads as zero, so it is enough to mark one byte of each leaf.
            starts = set(leaf_offsets(type_, op.side.target, op.loc))
            return [_UNDEF if offset in starts else 0 for offset in range(size)]
        case "llvm.insertvalue", [list(whole), list(part)]:
            start = 0
            for index in Attributes(step.name, step.loc, step.attributes).integers("position"):
                layout = op.side.layout(type_, op.loc)
                if isinstance(type_, t.Struct) and 0 <= index < len(type_.fields):
                    start, type_ = start + layout.offsets[index], type_.fields[index]
                elif isinstance(type_, t.Array) and 0 <= index < (type_.length or 0):
                    start, type_ = start + layout.stride * index, type_.element
                else:
                    return None
            return [*whole[:start], *part, *whole[start + len(part) :]]
    return None
