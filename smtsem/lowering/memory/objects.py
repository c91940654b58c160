"""Allocated objects: which regions a pointer may reach, where its object lies and how far that extends.

An *open* object is one that the function is merely handed. Its base is the address that was handed over, and its
extent to either side is a shared unknown of that base. The base of a *known* object, a global variable or an alloca,
is a constant that spells out its size, number, address space and alignment. The origin tells the two kinds apart.
"""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

from smtsem.ir import memory
from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder

LOCAL_SPACE, CONSTANT_SPACE, PRIVATE_SPACE = 3, 4, 5

GLOBAL = 0x00FF
"""Global memory: the lowest bit for open objects, the others for variables."""
LOCAL = 0xFF00
"""A workgroup's shared memory (LDS), laid out likewise."""
NOALIAS = 0x3FFF << 32
"""A bit for each noalias argument. One that escapes moves down by `EXPOSED_SHIFT`, to a public bit of its own."""
EXPOSED_SHIFT = 16
CONSTANT_ARGUMENT, CONSTANT_VARIABLE = 1 << 46, 1 << 47
FORGED = memory.PUBLIC
"""A pointer that was loaded or made from an integer may reach whatever has escaped."""

_OPEN = 0x0101 | NOALIAS | CONSTANT_ARGUMENT
_APERTURES = 0x7F_FFFF
"""The top 24 bits of a flat address in a 32-bit address space. The next 8 are the number of the space."""

MAX_OBJECTS = 1 << 12
MAX_ALLOCA = 1 << 19


class Address(NamedTuple):
    """The parts of one pointer."""

    flat: n.Operand
    base: n.Operand
    origin: n.Operand


class Extent(NamedTuple):
    """If it `exists`, an object runs from `low` up to `high`, which are signed offsets from `start`."""

    start: n.Operand
    low: n.Operand
    high: n.Operand
    exists: n.Operand = n.TRUE


def regions(space: int) -> int:
    """The origin of an argument that points into this address space."""
    return {1: GLOBAL, LOCAL_SPACE: LOCAL, CONSTANT_SPACE: CONSTANT_ARGUMENT}.get(space, GLOBAL | LOCAL)


def word(bits: int) -> n.Const:
    return n.Const(64, bits % (1 << 64))


def all_of(b: Builder, *conds: n.Operand) -> n.Operand:
    needed = [cond for cond in conds if cond != n.TRUE]
    return reduce(lambda p, q: b.op("and", 1, p, q), needed) if needed else n.TRUE


def either(b: Builder, p: n.Operand, q: n.Operand) -> n.Operand:
    """`p`, or else `q`, which may be poison where `p` holds."""
    return n.TRUE if q == n.TRUE else b.op("select", 1, p, n.TRUE, q)


def negate(b: Builder, cond: n.Operand) -> n.Operand:
    return b.op("xor", 1, cond, n.TRUE)


def plus(b: Builder, x: n.Operand, offset: int) -> n.Operand:
    return b.op("add", 64, x, word(offset)) if offset else x


def reaches(b: Builder, origin: n.Operand, regions: int) -> n.Operand:
    return b.op("ne", 1, b.op("and", 64, origin, word(regions)), word(0))


def decline(b: Builder, cond: n.Operand, why: str) -> None:
    if cond != n.FALSE:
        b.emit(n.Decline(cond, why))


def doubt(b: Builder, cond: n.Operand, why: str) -> None:
    if cond != n.FALSE:
        b.emit(n.Doubt(cond, why))


def unless_poison(b: Builder, subject: n.Operand, cond: n.Operand) -> n.Operand:
    """`cond`, but false where `subject` is poison."""
    if cond == n.FALSE:
        return cond
    return b.op("select", 1, b.op("is_poison", 1, subject), n.FALSE, cond)


def shared(b: Builder, name: str, width: int, *args: n.Operand) -> n.Var:
    b.emit(n.Shared(dest := n.Var(width), name, args))
    return dest


def aperture(space: int) -> n.Const:
    """The upper half of the flat addresses of a 32-bit address space."""
    return n.Const(32, _APERTURES << 8 | space)


def upper_half(b: Builder, flat: n.Operand) -> n.Operand:
    return b.op("trunc", 32, b.op("lshr", 64, flat, word(32)))


def is_open(b: Builder, origin: n.Operand) -> n.Operand:
    return reaches(b, origin, _OPEN)


def known_base(size: int, number: int, narrow_space: int, align: int) -> n.Const:
    """`narrow_space` is 0 for an object with a 64-bit address."""
    return word(size << 32 | number << 16 | narrow_space << 8 | align.bit_length() - 1)


def _field(b: Builder, base: n.Operand, low: int, bits: int) -> n.Operand:
    return b.op("and", 64, b.op("lshr", 64, base, word(low)), word((1 << bits) - 1))


def known_start(b: Builder, base: n.Operand, origin: n.Operand) -> n.Operand:
    """A variable may lie anywhere; when the unknowns are zero, its number keeps it apart from the others.

    Nothing may depend on an alloca's address, so that is fixed, and no better aligned than it was asked to be.
    """
    number, space, shift = _field(b, base, 16, 16), _field(b, base, 8, 8), _field(b, base, 0, 6)
    slot = b.op("shl", 64, number, word(20))
    window = b.op("or", 64, b.op("shl", 64, space, word(32)), word(_APERTURES << 40))
    private = reaches(b, origin, memory.PRIVATE)
    fixed = b.op("or", 64, b.op("or", 64, window, slot), b.op("shl", 64, word(1), shift))
    if private == n.TRUE:
        return fixed
    anywhere = shared(b, "address of variable", 64, base)
    near = b.op("concat", 64, b.op("trunc", 32, b.op("xor", 64, anywhere, slot)), upper_half(b, window))
    far = b.op("xor", 64, anywhere, b.op("shl", 64, number, word(32)))
    placed = b.op("select", 64, b.op("eq", 1, space, word(0)), far, near)
    return b.op("select", 64, private, fixed, b.op("and", 64, placed, b.op("shl", 64, word(-1), shift)))


def _open_extent(b: Builder, base: n.Operand, space: int) -> Extent:
    """The unknowns count down from the largest extent, so that zero means a huge object.

    The object is cut short where it would leave its address space, and spans less than half of that, as LangRef has
    it. One that takes in null does not exist in the generic space. Its bounds are the same terms in every space, which
    makes a change of address space cheap to check.
    """
    narrow = b.op("eq", 1, b.op("lshr", 64, base, word(40)), word(_APERTURES))
    largest = b.op("select", 64, narrow, word((1 << 30) - 1), word((1 << 62) - 1))
    last = b.op("select", 64, narrow, word((1 << 32) - 1), word(-1))

    def reach(name: str, room: n.Operand) -> n.Operand:
        wanted = b.op("and", 64, b.op("xor", 64, shared(b, name, 64, base), word(-1)), largest)
        return b.op("umin", 64, wanted, b.op("and", 64, room, last))

    avoids_null = negate(b, b.op("or", 1, narrow, shared(b, "object may take in null", 1, base)))
    at_null = b.op("eq", 1, base, word(0))
    below = b.op("select", 64, all_of(b, avoids_null, negate(b, at_null)), plus(b, base, -1), base)
    above = b.op("select", 64, all_of(b, avoids_null, at_null), word(0), b.op("xor", 64, base, word(-1)))
    before, after = reach("object's start", below), reach("object's end", above)
    exists = either(b, avoids_null, b.op("ne", 1, before, base)) if space == 0 else n.TRUE
    return Extent(base, b.op("sub", 64, word(0), before), after, exists)


def extent(b: Builder, pointer: Address, space: int) -> Extent:
    if pointer.origin != n.Const(64, None):
        why = "a pointer that is loaded or made from an integer has lost its provenance"
        doubt(b, b.op("eq", 1, pointer.origin, word(FORGED)), why)
    open_ = is_open(b, pointer.origin)
    if open_ == n.TRUE:
        return _open_extent(b, pointer.base, space)
    known = Extent(known_start(b, pointer.base, pointer.origin), word(0), _field(b, pointer.base, 32, 32))
    if open_ == n.FALSE:
        return known
    pairs = zip(_open_extent(b, pointer.base, space), known, strict=True)
    return Extent(*(b.op("select", p.width, open_, p, q) for p, q in pairs))


def within(b: Builder, bounds: Extent, flat: n.Operand, size: int = 0) -> n.Operand:
    """Whether `size` bytes at `flat` lie in the object. With no size, the address just past its end counts."""
    offset = b.op("sub", 64, flat, bounds.start)
    ends = b.op("sle", 1, bounds.low, offset), b.op("sle", 1, offset, plus(b, bounds.high, -size))
    return all_of(b, *ends, bounds.exists)


def is_writable(b: Builder, pointer: Address) -> n.Operand:
    variable = negate(b, reaches(b, pointer.origin, CONSTANT_ARGUMENT | CONSTANT_VARIABLE))
    open_ = is_open(b, pointer.origin)
    if open_ == n.FALSE:
        return variable
    protected = all_of(b, open_, shared(b, "object is read-only", 1, pointer.base))
    return all_of(b, variable, negate(b, protected))


def is_aligned(b: Builder, flat: n.Operand, align: int) -> n.Operand:
    if align == 1:
        return n.TRUE
    bits = align.bit_length() - 1
    return b.op("eq", 1, b.op("trunc", bits, flat), n.Const(bits, 0))
