"""Loads and stores: their UB, and how typed values lie in bytes."""

from __future__ import annotations

from collections.abc import Sequence

from smtsem.ir import flow, memory
from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder
from smtsem.ir.problem import Problem
from smtsem.lowering.memory import objects, obligations, origins
from smtsem.lowering.memory.bits import (
    all_of,
    both,
    doubt,
    either,
    has_any,
    lane,
    late_constant,
    negate,
    shared,
    unless_poison,
    word,
)
from smtsem.lowering.memory.origins import Address
from smtsem.lowering.memory.spaces import AMDGPU_CONSTANT_32BIT, PRIVATE_SEGMENT, AddressSpaces, Kind

_WRITABLE = (memory.PUBLIC | origins.NOALIAS) & ~origins.TAG
_NOT_REACHED = {Kind.GLOBAL: origins.SHARED, Kind.SHARED: origins.GLOBAL, Kind.CONSTANT: _WRITABLE}
"""The regions that a compiler may take an access not to reach, whatever its pointer's origin."""
HANDED_PRIVATE = "the function may be handed private memory"
_LANE_SEGMENTS = 128
"""The private memory that the caller owns is held in one more segment for each lane, numbered from here on."""


def check(b: Builder, spaces: AddressSpaces, pointer: Address, space: int, size: int, align: int, writes: bool) -> None:
    """UB unless the pointer, which is not poison, allows this access."""
    access, kind = "store" if writes else "load", spaces.kind(space)
    spaces.is_handed_private |= kind is Kind.PRIVATE and objects.is_alloca(b, pointer.origin) != n.TRUE
    b.assume(is_accessible(b, spaces, pointer, space), f"{access} in the wrong address space")
    b.assume(negate(b, objects.is_freed(b, pointer)), f"{access} of an alloca whose function has returned")
    bounds = objects.extent(b, spaces, pointer, space)
    if bounds.exists != n.TRUE and kind is Kind.GENERIC:
        beside_null = all_of(b, negate(b, bounds.exists), b.op("ne", 1, bounds.start, word(0)))
        doubt(b, beside_null, "an object that takes in null is reached through a generic pointer")
    is_read_only = kind is Kind.CONSTANT or (spaces.architecture == "amdgpu" and space == AMDGPU_CONSTANT_32BIT)
    if regions := _NOT_REACHED.get(Kind.CONSTANT if is_read_only else kind):
        why = f"a pointer in address space {space} is not known to stay out of the other spaces"
        doubt(b, has_any(b, pointer.origin, regions), why)
    b.assume(
        objects.within(b, bounds, pointer.flat, size), f"{access} out of bounds", origins.is_unsized(b, pointer.origin)
    )
    b.assume(objects.is_surely_aligned(b, pointer, align), f"misaligned {access}")
    if writes:
        b.assume(n.FALSE if is_read_only else objects.is_writable(b, pointer), "store to memory that is not writable")
    elif is_read_only:
        obligations.promise(b, pointer, size, obligations.INVARIANT)


def is_accessible(b: Builder, spaces: AddressSpaces, pointer: Address, space: int) -> n.Operand:
    """Whether the pointer's object can be reached through this address space."""
    kind, wanted, home = spaces.kind(space), spaces.segment(space), objects.segment(b, spaces, pointer)
    if kind is Kind.GENERIC:
        return n.TRUE
    if kind is Kind.OTHER and not wanted:
        tag = origins.tag(b, pointer.origin)
        outside = shared(b, f"object lies outside address space {space}", 1, pointer.base, tag)
        return either(b, objects.is_alloca(b, pointer.origin), negate(b, outside))
    is_native = b.op("eq", 1, home, n.Const(8, wanted))
    if spaces.architecture == "amdgpu" and not wanted:
        return either(b, is_native, b.op("eq", 1, home, n.Const(8, AMDGPU_CONSTANT_32BIT)))
    return is_native


def lanes_interact(problem: Problem) -> bool:
    """Whether `own_copy` matters. If lanes keep to themselves, the runs of a single lane stand for private memory.

    A function that is paired with itself is asked about something other than refinement, such as uniformity.
    """
    instrs = (instr for side in (problem.source, problem.target) for instr in flow.walk(flow.instructions(side.body)))
    is_alone = problem.active == "any" and problem.source.loc != problem.target.loc
    return not is_alone or any(isinstance(instr, n.Read | n.Fold | n.InMask | n.Whole) for instr in instrs)


def own_copy(b: Builder, spaces: AddressSpaces, pointer: Address) -> n.Operand:
    """The address of the lane's own bytes. At one address in private memory, each lane has different ones.

    The executors see to that for allocas. This is for private memory that the function is handed.
    """
    home = objects.segment(b, spaces, pointer)
    is_private = b.op("eq", 1, home, n.Const(8, PRIVATE_SEGMENT))
    is_handed = both(b, negate(b, objects.is_alloca(b, pointer.origin)), is_private)
    if is_handed == n.FALSE:
        return pointer.flat
    matters = late_constant(b, HANDED_PRIVATE, 1)
    is_reserved = both(b, matters, b.op("ule", 1, n.Const(8, _LANE_SEGMENTS), home))
    doubt(b, is_reserved, "an address that stands for a lane's private memory")
    is_handed = both(b, matters, is_handed)
    segments = b.op("add", 32, lane(b), n.Const(32, _LANE_SEGMENTS - PRIVATE_SEGMENT))
    distance = b.op("select", 64, is_handed, b.op("concat", 64, n.Const(32, 0), segments), word(0))
    return b.op("add", 64, pointer.flat, distance)


def check_apart(b: Builder, size: int, p: Address, q: Address) -> None:
    """memcpy's operands are equal or do not overlap. An alloca's address is made up, and overlaps no other object."""
    mixed = b.op("ne", 1, *(objects.is_alloca(b, side.origin) for side in (p, q)))
    if mixed != n.TRUE:
        gaps = [b.op("ule", 1, word(size), b.op("sub", 64, x.flat, y.flat)) for x, y in ((p, q), (q, p))]
        apart = either(b, b.op("eq", 1, p.flat, q.flat), all_of(b, *gaps))
        b.assume(either(b, mixed, apart), "memcpy between ranges that overlap")


def pad(b: Builder, bits: n.Operand) -> n.Operand:
    """Fills a value up to whole bytes. LangRef leaves the extra bits unspecified."""
    extra = -bits.width % 8
    if not extra:
        return bits
    return b.op("concat", bits.width + extra, bits, shared(b, f"padding of i{bits.width}", extra, bits))


def unpad(b: Builder, stored: n.Operand, width: int) -> n.Operand:
    """The inverse of `pad`. Bytes that a store of this type would not have written give undef."""
    if stored.width == width:
        return stored
    bits = b.op("trunc", width, stored)
    b.emit(n.Undef(undef := n.Var(width), f"ill-formed i{width}"))
    padded = pad(b, bits)
    doubt(b, _has_padding(b, padded, width), f"an i{width} is loaded from what another type may have stored")
    return b.op("select", width, b.op("eq", 1, padded, stored), bits, undef)


def _has_padding(b: Builder, padded: n.Operand, width: int) -> n.Operand:
    return unless_poison(b, padded, b.op("ule", 1, n.Const(padded.width, 1 << width), padded))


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
