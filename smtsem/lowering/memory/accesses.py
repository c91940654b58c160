"""Loads and stores: their UB, and how typed values lie in bytes."""

from __future__ import annotations

from collections.abc import Sequence

from smtsem.ir import memory, values
from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder
from smtsem.lowering.memory import objects
from smtsem.lowering.memory.objects import Address, all_of, negate, word

_VARIABLE = memory.PUBLIC | objects.NOALIAS
_BEYOND = {1: objects.LOCAL, 2: _VARIABLE, 3: objects.GLOBAL, 4: _VARIABLE, 6: _VARIABLE}
"""The regions that a compiler may take an access in each address space not to reach, whatever its pointer's origin."""


def check(b: Builder, pointer: Address, space: int, width: int, size: int, align: int, writes: bool) -> None:
    """UB unless the pointer allows this access."""
    access = "store" if writes else "load"
    values.assume_defined(b, [pointer.flat], f"{access} through a poison pointer")
    if space == objects.PRIVATE_SPACE:
        foreign = negate(b, objects.reaches(b, pointer.origin, memory.PRIVATE))
        objects.decline(b, foreign, "an access to private memory that is not one of the function's allocas")
    bounds = objects.extent(b, pointer, space)
    if bounds.exists != n.TRUE:
        beside_null = all_of(b, negate(b, bounds.exists), b.op("ne", 1, bounds.start, word(0)))
        objects.doubt(b, beside_null, "an object that takes in null is reached through a generic pointer")
    if space in _BEYOND:
        why = f"a pointer in address space {space} is not known to stay out of the other spaces"
        objects.doubt(b, objects.reaches(b, pointer.origin, _BEYOND[space]), why)
    b.assume(objects.within(b, bounds, pointer.flat, size), f"{access} out of bounds")
    if width < 64:
        # An object lies in one aperture, so its start, which is the simpler term, speaks for the address.
        native = b.op("eq", 1, objects.upper_half(b, bounds.start), objects.aperture(space))
        b.assume(native, f"{access} in the wrong address space")
    b.assume(objects.is_aligned(b, pointer.flat, align), f"misaligned {access}")
    if writes:
        b.assume(objects.is_writable(b, pointer), "store to memory that is not writable")


def check_apart(b: Builder, size: int, p: Address, q: Address) -> None:
    """memcpy's operands are equal or do not overlap. An alloca's address is made up, and overlaps no other object."""
    mixed = b.op("ne", 1, *(objects.reaches(b, side.origin, memory.PRIVATE) for side in (p, q)))
    if mixed != n.TRUE:
        gaps = [b.op("ule", 1, word(size), b.op("sub", 64, x.flat, y.flat)) for x, y in ((p, q), (q, p))]
        apart = objects.either(b, b.op("eq", 1, p.flat, q.flat), all_of(b, *gaps))
        b.assume(objects.either(b, mixed, apart), "memcpy between ranges that overlap")


def pad(b: Builder, bits: n.Operand) -> n.Operand:
    """Fills a value up to whole bytes. LangRef leaves the extra bits unspecified."""
    extra = -bits.width % 8
    if not extra:
        return bits
    return b.op("concat", bits.width + extra, bits, objects.shared(b, f"padding of i{bits.width}", extra, bits))


def unpad(b: Builder, stored: n.Operand, width: int) -> n.Operand:
    """The inverse of `pad`. Bytes that a store of this type would not have written give undef."""
    if stored.width == width:
        return stored
    bits = b.op("trunc", width, stored)
    b.emit(n.Undef(undef := n.Var(width), f"ill-formed i{width}"))
    return b.op("select", width, b.op("eq", 1, pad(b, bits), stored), bits, undef)


def look_up(b: Builder, contents: Sequence[int | None], offset: n.Operand, size: int, align: int) -> n.Operand:
    """`size` bytes of a constant's initialiser. The offset is in bounds, and a multiple of `align`."""

    def entry(at: int) -> n.Const:
        known = [byte for byte in contents[at : at + size] if byte is not None]
        return n.Const(8 * size, int.from_bytes(known, "little") if len(known) == size else None)

    def search(first: int, span: int) -> n.Operand:
        if span <= align:
            return entry(first)
        half = span // 2
        if first + half + size > len(contents):
            return search(first, half)
        upper = b.op("trunc", 1, b.op("lshr", 64, offset, word(half.bit_length() - 1)))
        return b.op("select", 8 * size, upper, search(first + half, half), search(first, half))

    return search(0, 1 << len(contents).bit_length())
