"""Arithmetic on one pointer: getelementptr, casts and comparisons. `width` is that of its address space."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from smtsem.ir import memory, values
from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder
from smtsem.ir.types import Int
from smtsem.lowering.memory import objects
from smtsem.lowering.memory.objects import Address, all_of, either, negate, word

POISON = n.Const(64, None)


def to_bits(b: Builder, flat: n.Operand, width: int) -> n.Operand:
    """The pointer as its own address space sees it."""
    return flat if width == 64 else b.op("trunc", width, flat)


def from_bits(b: Builder, bits: n.Operand, space: int) -> n.Operand:
    return bits if bits.width == 64 else b.op("concat", 64, bits, objects.aperture(space))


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
    b: Builder, pointer: Address, space: int, width: int, steps: Iterable[tuple[n.Operand, int]], flags: Collection[str]
) -> n.Operand:
    """The flat address after adding each index times its scale."""
    signed = "inbounds" in flags or "nusw" in flags
    wraps = ["nsw"] * signed + ["nuw"] * ("nuw" in flags)
    offsets = [_scaled(b, index, scale, width, wraps) for index, scale in steps]
    offsets = [offset for offset in offsets if offset != n.Const(width, 0)]
    if not offsets:
        return pointer.flat
    if "inbounds" in flags:
        return _gep_inbounds(b, pointer, space, offsets, "nuw" in flags)

    bits, total, valid = to_bits(b, pointer.flat, width), None, []
    for offset in offsets:
        moved = b.op("add", width, bits, offset, flags={"nuw"} & set(flags))
        if signed:
            backwards = b.op("slt", 1, offset, n.Const(width, 0))
            total = b.op("add", width, total, offset, flags=wraps) if total else offset
            valid += [b.op("eq", 1, backwards, b.op("ult", 1, moved, bits)), b.op("eq", 1, total, total)]
        bits = moved
    flat = bits if width == 64 else b.op("concat", 64, bits, objects.upper_half(b, pointer.flat))
    return b.op("select", 64, all_of(b, *valid), flat, POISON)


def _gep_inbounds(b: Builder, pointer: Address, space: int, offsets: Sequence[n.Operand], nuw: bool) -> n.Operand:
    """Objects do not wrap, so a step that stays inside one does not either, and nuw just forbids a step back."""
    bounds = objects.extent(b, pointer, space)
    flat = pointer.flat
    inside, still = [n.TRUE if flat is bounds.start else objects.within(b, bounds, flat)], []
    for offset in offsets:
        wide = offset if offset.width == 64 else b.op("sext", 64, offset)
        flat = b.op("add", 64, flat, wide)
        inside.append(objects.within(b, bounds, flat))
        still.append(b.op("eq", 1, wide, word(0)))
        if nuw:
            inside.append(b.op("sle", 1, word(0), wide))
    stays = n.FALSE if n.FALSE in still else all_of(b, *still)
    return b.op("select", 64, either(b, stays, all_of(b, *inside)), flat, POISON)


def cast(b: Builder, pointer: Address, old: int | None, new: int | None) -> n.Operand:
    """The flat address after an addrspacecast. `old` and `new` are 32-bit spaces, or None for a 64-bit one.

    The address stays, except that a 32-bit space spells the flat null as all ones. A known object is never null.
    """
    flat, open_ = pointer.flat, objects.is_open(b, pointer.origin)
    ones = n.Const(32, 0xFFFF_FFFF)
    if old is not None and open_ != n.FALSE:
        flat = b.op("select", 64, all_of(b, open_, b.op("eq", 1, to_bits(b, flat, 32), ones)), word(0), flat)
    if new is not None:
        if open_ != n.FALSE:
            flat = b.op("select", 64, all_of(b, open_, b.op("eq", 1, flat, word(0))), from_bits(b, ones, new), flat)
        outside = b.op("ne", 1, objects.upper_half(b, flat), objects.aperture(new))
        why = f"a cast to address space {new} of a pointer that lies outside it"
        objects.doubt(b, objects.unless_poison(b, flat, outside), why)
    return flat


def compare(
    b: Builder, predicate: str, p: Address, q: Address, space: int, width: int, flags: Collection[str]
) -> n.Operand:
    """Compares addresses. An alloca's is made up, so it may decide nothing but the order within that alloca."""
    x, y = (n.Value(Int(width), (to_bits(b, side.flat, width),)) for side in (p, q))
    result = values.icmp(b, predicate, x, y, flags).scalar
    private = objects.reaches(b, b.op("or", 64, p.origin, q.origin), memory.PRIVATE)
    if private == n.FALSE:
        return _ordered(b, predicate, p, q, space, result) if predicate[0] == "u" and not flags else result

    def inside(side: Address, size: int) -> n.Operand:
        exempt = negate(b, objects.reaches(b, side.origin, memory.PRIVATE))
        if exempt == n.TRUE:
            return exempt
        return either(b, exempt, objects.within(b, objects.extent(b, side, objects.PRIVATE_SPACE), side.flat, size))

    same = all_of(b, b.op("eq", 1, p.base, q.base), b.op("eq", 1, p.origin, q.origin))
    if predicate in ("eq", "ne") and not flags:
        settled = either(b, same, all_of(b, inside(p, 1), inside(q, 1)))
        apart = objects.unless_poison(b, result, all_of(b, private, negate(b, same)))
        answer = b.op("select", 1, apart, n.Const(1, int(predicate == "ne")), result)
    else:
        unsigned = n.Const(1, int(predicate[0] == "u" and not flags))
        settled, answer = all_of(b, unsigned, same, inside(p, 0), inside(q, 0)), result
    unsettled = objects.unless_poison(b, result, all_of(b, private, negate(b, settled)))
    objects.decline(b, unsettled, "a comparison that depends on the address of an alloca")
    return answer


def _ordered(b: Builder, predicate: str, p: Address, q: Address, space: int, result: n.Operand) -> n.Operand:
    """An object does not wrap, so inside one, addresses are ordered as their offsets are: far easier for a solver."""
    if p[1:] != q[1:] or not isinstance(p.origin, n.Const) or p.origin.bits == objects.FORGED:
        return result
    bounds = objects.extent(b, p, space)
    left, right = (n.Value(Int(64), (b.op("sub", 64, side.flat, bounds.start),)) for side in (p, q))
    inside = all_of(b, objects.within(b, bounds, p.flat), objects.within(b, bounds, q.flat))
    return b.op("select", 1, inside, values.icmp(b, "s" + predicate[1:], left, right).scalar, result)
