"""Arithmetic on pointers: getelementptr, addrspacecast and icmp."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from smtsem.ir import nodes as n
from smtsem.ir import values
from smtsem.ir.builder import Builder
from smtsem.ir.types import Int
from smtsem.lowering.memory import objects, origins
from smtsem.lowering.memory.bits import (
    POISON,
    all_of,
    both,
    decline,
    doubt,
    either,
    has_any,
    late_constant,
    negate,
    shared,
    unless_poison,
    upper_half,
    word,
)
from smtsem.lowering.memory.origins import Address
from smtsem.lowering.memory.spaces import ADDRESSES_SHOW, AddressSpaces


def _scaled(b: Builder, index: n.Operand, scale: int, width: int, wraps: Collection[str]) -> n.Operand:
    if index.width != width:
        narrows = index.width > width
        index = b.op("trunc", width, index, flags=wraps) if narrows else b.op("sext", width, index)
    if scale == 1:
        return index
    if scale.bit_count() == 1 and scale.bit_length() < width:
        return b.op("shl", width, index, n.Const(width, scale.bit_length() - 1), flags=wraps)
    return b.op("mul", width, index, n.Const(width, scale % (1 << width)), flags=wraps)


def gep(
    b: Builder,
    spaces: AddressSpaces,
    pointer: Address,
    space: int,
    steps: Iterable[tuple[n.Operand, int]],
    flags: Collection[str],
) -> n.Operand:
    """The flat address after adding each index times its scale."""
    width, signed, unsigned = spaces.width(b, space), "inbounds" in flags or "nusw" in flags, "nuw" in flags
    wraps = [flag for flag, given in (("nsw", signed), ("nuw", unsigned)) if given]
    offsets = [_scaled(b, index, scale, width, wraps) for index, scale in steps]
    offsets = [offset for offset in offsets if offset != n.Const(width, 0)]
    if not offsets:
        return pointer.flat
    if "inbounds" in flags:
        return _gep_inbounds(b, objects.extent(b, spaces, pointer, space), pointer.flat, offsets, unsigned)

    # The flags speak of the pointer's integer value. An alloca has none, and its address has to stay a constant.
    low = pointer.flat if width == 64 else b.op("trunc", width, pointer.flat)
    is_alloca = objects.is_alloca(b, pointer.origin) == n.TRUE
    bits = spaces.to_bits(b, pointer.flat, space) if wraps and not is_alloca else low
    total, valid = None, []
    for offset in offsets:
        low = b.op("add", width, low, offset)
        if wraps:
            moved = b.op("add", width, bits, offset)
            carries = b.op("ult", 1, moved, bits)
            if unsigned:
                valid.append(negate(b, carries))
            if signed:
                total = b.op("add", width, total, offset, flags=wraps) if total else offset
                backwards = b.op("slt", 1, offset, n.Const(width, 0))
                valid += [b.op("eq", 1, backwards, carries), b.op("eq", 1, total, total)]
            bits = moved
        if wraps:
            valid.append(negate(b, _wraps_from_alloca(b, pointer, low)))
    flat = low if width == 64 else b.op("concat", 64, low, upper_half(b, pointer.flat))
    return b.op("select", 64, all_of(b, *valid), flat, POISON)


def _wraps_from_alloca(b: Builder, pointer: Address, low: n.Operand) -> n.Operand:
    """An alloca may lie at either end of its address space, so a step that leaves it may wrap."""
    if (private := objects.is_alloca(b, pointer.origin)) == n.FALSE:
        return private
    start, size = objects.alloca_start(b, pointer.base), objects.sized_length(b, pointer.base)
    offset = b.op("sub", low.width, low, start if low.width == 64 else b.op("trunc", low.width, start))
    leaves = both(b, private, b.op("ult", 1, size, offset if low.width == 64 else b.op("zext", 64, offset)))
    wraps = both(b, leaves, shared(b, "a step out of an alloca wraps", 1))
    doubt(b, unless_poison(b, wraps, wraps), "getelementptr may wrap, depending on the address of an alloca")
    return wraps


def _gep_inbounds(
    b: Builder, bounds: objects.Extent, flat: n.Operand, offsets: Sequence[n.Operand], nuw: bool
) -> n.Operand:
    """Objects do not wrap, so a step that stays inside one does not either, and nuw just forbids a step back."""
    inside, still = [objects.within(b, bounds, flat)], []
    for offset in offsets:
        wide = offset if offset.width == 64 else b.op("sext", 64, offset)
        flat = b.op("add", 64, flat, wide)
        inside.append(objects.within(b, bounds, flat))
        still.append(b.op("eq", 1, wide, word(0)))
        if nuw:
            inside.append(b.op("sle", 1, word(0), wide))
    stays = n.FALSE if n.FALSE in still else all_of(b, *still)
    return b.op("select", 64, either(b, stays, all_of(b, *inside)), flat, POISON)


def cast(b: Builder, spaces: AddressSpaces, pointer: Address, old: int, new: int) -> tuple[n.Operand, n.Operand]:
    """The flat address and the base after an addrspacecast. Both stay, unless the pointer is null or invalid."""
    flat, base, origin = pointer
    is_argument = has_any(b, origin, origins.TAG | origins.ESCAPED)
    may_be_null = origins.is_unsized(b, origin) if flat is not base else is_argument
    if may_be_null != n.FALSE and (null := spaces.null_bits(old)) is not None:
        bits = spaces.to_bits(b, flat, old)
        is_null = both(b, may_be_null, b.op("eq", 1, bits, n.Const(bits.width, null)))
        # The generic null is based on no object, so no offset from it can be accessed.
        flat, base = (b.op("select", 64, is_null, word(0), part) for part in (flat, base))
    if is_argument != n.FALSE and spaces.segment(old) and not spaces.is_narrow(old):
        no_object = both(b, is_argument, negate(b, objects.lies_in(b, spaces, base, old)))
        base = b.op("select", 64, no_object, word(0), base)
    is_null = n.FALSE
    if may_be_null != n.FALSE and (null := spaces.null_bits(new)) is not None:
        is_null = both(b, may_be_null, b.op("eq", 1, flat, word(0)))
        flat = b.op("select", 64, is_null, spaces.from_bits(b, n.Const(spaces.width(b, new), null), new), flat)
    if spaces.segment(new):
        flat = _into_window(b, spaces, Address(flat, base, origin), new, is_null)
    return flat, base


def _into_window(b: Builder, spaces: AddressSpaces, pointer: Address, space: int, is_null: n.Operand) -> n.Operand:
    """LLVM folds a cast and its inverse, but the hardware drops bits. So a pointer from outside may become poison."""
    flat, private = pointer.flat, objects.is_alloca(b, pointer.origin)
    if private == n.TRUE:
        home = objects.segment(b, spaces, pointer)
        if home == n.Const(8, spaces.segment(space)):
            return flat
    outside = both(b, negate(b, is_null), negate(b, objects.lies_in(b, spaces, flat, space)))
    is_lost = both(b, outside, shared(b, f"cast to address space {space} gives poison", 1, flat))
    # An access through it is UB for certain. What other value it has is not known.
    matters = either(b, is_lost, both(b, outside, late_constant(b, ADDRESSES_SHOW, 1)))
    doubt(b, unless_poison(b, flat, matters), f"a cast to address space {space} of a pointer that lies outside it")
    return b.op("select", 64, is_lost, POISON, flat)


def is_in_segment(b: Builder, spaces: AddressSpaces, pointer: Address, segment: int) -> n.Operand:
    """The hardware goes by the address and LLVM's folds go by the object. They agree unless the address has strayed."""
    wanted, home = n.Const(8, segment), objects.segment(b, spaces, pointer)
    is_settled = either(b, objects.is_alloca(b, pointer.origin), spaces.is_global(b, pointer.origin))
    found = b.op("select", 8, is_settled, home, spaces.segment_at(b, pointer.flat))
    # `cast` leaves no object to a pointer that lies outside the window of its address space.
    is_literal = b.op("eq", 1, origins.tag(b, pointer.origin), word(origins.NULL_TAG))
    has_no_object = both(b, b.op("eq", 1, pointer.base, word(0)), negate(b, is_literal))
    strays = unless_poison(b, pointer.flat, either(b, b.op("ne", 1, found, home), has_no_object))
    doubt(b, strays, "the address space of a pointer that has left its object's")
    is_poison = b.op("is_poison", 1, pointer.flat)
    return b.op("select", 1, is_poison, n.Const(1, None), b.op("eq", 1, found, wanted))


def compare(
    b: Builder, spaces: AddressSpaces, predicate: str, p: Address, q: Address, space: int, flags: Collection[str]
) -> n.Operand:
    """Compares addresses. An alloca's is made up, so it may decide nothing but the order within that alloca."""
    width = spaces.width(b, space)
    x, y = (n.Value(Int(width), (spaces.to_bits(b, side.flat, space),)) for side in (p, q))
    result = values.icmp(b, predicate, x, y, flags).scalar
    private = objects.is_alloca(b, b.op("or", 64, p.origin, q.origin))
    if private == n.FALSE:
        return _ordered(b, spaces, predicate, p, q, space, result) if predicate[0] == "u" and not flags else result

    def inside(side: Address, size: int) -> n.Operand:
        exempt = negate(b, objects.is_alloca(b, side.origin))
        if exempt == n.TRUE:
            return exempt
        valid = objects.within(b, objects.extent(b, spaces, side, space), side.flat, size)
        return either(b, exempt, all_of(b, valid, negate(b, objects.is_freed(b, side))))

    same = all_of(b, b.op("eq", 1, p.base, q.base), b.op("eq", 1, p.origin, q.origin))
    if predicate in ("eq", "ne") and not flags:
        # Only in address space 0 is an alloca never null. On AMDGPU the first one of a kernel lies at 0.
        not_null = [negate(b, _is_null(b, *side)) for side in ((p, x), (q, y)) if space not in (0, spaces.generic)]
        settled = either(b, same, all_of(b, inside(p, 1), inside(q, 1), *not_null))
        apart = unless_poison(b, result, all_of(b, private, negate(b, same)))
        answer = b.op("select", 1, apart, n.Const(1, int(predicate == "ne")), result)
    else:
        unsigned = n.Const(1, int(predicate[0] == "u" and not flags))
        settled = all_of(b, unsigned, same, inside(p, 0), inside(q, 0))
        left, right = (n.Value(Int(64), (side.flat,)) for side in (p, q))
        answer = b.op("select", 1, private, values.icmp(b, predicate, left, right).scalar, result)
    unsettled = unless_poison(b, result, all_of(b, private, negate(b, settled)))
    decline(b, unsettled, "a comparison that depends on the address of an alloca")
    return answer


def _is_null(b: Builder, pointer: Address, bits: n.Value) -> n.Operand:
    is_based_on_null = b.op("eq", 1, origins.tag(b, pointer.origin), word(origins.NULL_TAG))
    return both(b, is_based_on_null, b.op("eq", 1, bits.scalar, n.Const(bits.scalar.width, 0)))


def _ordered(
    b: Builder, spaces: AddressSpaces, predicate: str, p: Address, q: Address, space: int, result: n.Operand
) -> n.Operand:
    """An object does not wrap, so inside one, addresses are ordered as their offsets are: far easier for a solver."""
    if p[1:] != q[1:] or not isinstance(p.origin, n.Const) or origins.is_unknown(b, p.origin) != n.FALSE:
        return result
    bounds = objects.extent(b, spaces, p, space)
    left, right = (n.Value(Int(64), (b.op("sub", 64, side.flat, bounds.start),)) for side in (p, q))
    inside = all_of(b, objects.within(b, bounds, p.flat), objects.within(b, bounds, q.flat))
    return b.op("select", 1, inside, values.icmp(b, "s" + predicate[1:], left, right).scalar, result)
