"""What makes one counterexample simpler than another, and simpler values to try."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache

from smtsem.interpreter import floats
from smtsem.interpreter.world import World
from smtsem.ir import names
from smtsem.ir.integers import signed
from smtsem.ir.types import Float, Int, Scalar

Order = tuple[int, int, list[int], int, int, int]


def is_poison_table(name: str) -> bool:
    return name.endswith(names.poison_of(""))


def order(world: World, types: Mapping[str, Scalar]) -> Order:
    """Less is simpler: less poison, then fewer active lanes, lower ones, fewer values but zero, smaller ones.

    Poison comes first because a reader may dismiss what needs it. Lanes come before values because they decide the
    width of the table. Last of all, the values that are not zero should stand in low lanes.
    """
    poison = count = total = place = 0
    for name, table in world.tables.items():
        if is_poison_table(name):
            poison += len(table)
        elif name != names.ACTIVE:
            type_ = types.get(name, Int(64))
            count += len(table)
            total += sum(size(type_, value) for value in table.values())
            place += sum(map(sum, table))
    active = sorted(lane for (lane,) in world.tables[names.ACTIVE])
    return poison, len(active), active, count, total, place


@lru_cache(maxsize=4)
def _plain_floats(f: Float) -> tuple[int, ...]:
    one, sign, infinity = floats.pack(f, 1), floats.sign_bit(f), floats.infinity(f)
    numbers = (floats.pack(f, number) for number in (2, -1, 3, 4))
    nan = infinity | 1 << (f.fraction - 1)
    large = min(floats.pack(f, 10**8), floats.pack(f, 1, f.fraction + 4))
    return 0, one, *numbers, sign, floats.pack(f, 1, -1), large, large | sign, infinity, infinity | sign, nan


def size(type_: Scalar, bits: int) -> int:
    if isinstance(type_, Float):
        plain = _plain_floats(type_)
        if bits in plain:
            return plain.index(bits)
        distance = abs((floats.magnitude(type_, bits) >> type_.fraction) - floats.bias(type_))
        return len(plain) + ((bits % (1 << type_.fraction)).bit_count() << 12) + distance
    if not isinstance(type_, Int) or type_.width < 8:
        return bits
    number = signed(bits % (1 << type_.width), type_.width)
    return 2 * abs(number) + 3 * (number < 0)


def smaller(type_: Scalar, bits: int) -> Iterator[int]:
    """Values to try in place of `bits`, the boldest first."""
    if isinstance(type_, Float):
        fraction = bits % (1 << type_.fraction)
        halfway = (floats.magnitude(type_, bits) + floats.pack(type_, 1)) // 2 >> type_.fraction << type_.fraction
        tried = [*_plain_floats(type_), bits - fraction, halfway | fraction | bits & floats.sign_bit(type_)]
        tried += [bits >> cut << cut for cut in (type_.fraction - 2, type_.fraction // 2)]
    else:
        ones, length = (1 << type_.width) - 1, bits.bit_length()
        tried = [
            0,
            1,
            2,
            ones,
            3,
            4,
            ones - 1,
            bits & 0x3F,
            bits & -bits,
            1 << length >> 1,
            (1 << length >> 1) - 1,
            ones >> 1,
        ]
        tried += [bits >> length // 2, bits % (1 << length // 2), bits >> 1, bits & (bits - 1), bits - 1]
        tried = [value for value in tried if 0 <= value <= ones]
    return (value for value in dict.fromkeys(tried) if size(type_, value) < size(type_, bits))


def nth(type_: Scalar, index: int) -> int:
    """The bits of a small whole number."""
    return floats.pack(type_, index) if isinstance(type_, Float) else index % (1 << type_.width)
