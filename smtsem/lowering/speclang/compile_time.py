"""What an expression can stand for while it is compiled, and how the untyped ones get a type."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from smtsem.errors import InputError, NeedsSize
from smtsem.ir import values
from smtsem.ir.integers import signed
from smtsem.ir.nodes import Const, Value
from smtsem.ir.types import F32, I1, I32, Float, Int, Pointer, Struct, Type, Vector, element_type, leaves, members
from smtsem.lowering.speclang.limits import MAX_MEMBERS, MAX_WIDTH
from smtsem.records import dataclass

if TYPE_CHECKING:
    from smtsem.lowering.speclang.modules import Found


class Mask(Int):
    """The type `mask` while the wave size is open: 128 bits, of which those past the wave's end are 0.

    It equals no plain `Int`. Only operations that commute with zero extension may touch it.
    """

    __slots__ = ()

    def __str__(self) -> str:
        return "mask"


@dataclass(frozen=True, slots=True)
class Word:
    """An operator, an op, a chip or one of an enumeration's words. `found` is the op that the writer meant by it."""

    name: str
    found: Found | None = None


@dataclass(frozen=True, slots=True)
class Items:
    """A tuple whose members need not be values."""

    members: tuple[Thing, ...]


@dataclass(frozen=True, slots=True)
class Untyped:
    """A computation that waits for its context to give it a type. `make` emits it, so it must be called once."""

    make: Callable[[Type], Value]
    default: Type | None
    what: str = "this"


Thing = Value | int | float | Word | Items | Untyped | range | Type

POISON = Untyped(values.poison, I32, "poison")
TRUE, FALSE = values.constant(I1, 1), values.constant(I1, 0)


def is_untyped(thing: Thing) -> bool:
    return isinstance(thing, int | float | Untyped)


def known(thing: Thing) -> int | None:
    """The number that a literal or an integer constant stands for. Signed, but `true` is 1."""
    if isinstance(thing, Value) and isinstance(thing.type, Int):
        part = thing.scalar
        if isinstance(part, Const) and part.bits is not None:
            return part.bits if part.width == 1 else signed(part.bits, part.width)
    return thing if isinstance(thing, int) else None


def is_static(thing: Thing) -> bool:
    if isinstance(thing, Value):
        return all(isinstance(part, Const) for part in thing.parts)
    if isinstance(thing, Items):
        return all(map(is_static, thing.members))
    return thing is POISON or not isinstance(thing, Untyped)


def show(thing: Thing) -> str:
    """A compile-time value as the user would write it."""
    if isinstance(thing, Value):
        if (number := known(thing)) is None:
            return describe(thing)
        return ("false", "true")[number] if thing.type == I1 else str(number)
    if isinstance(thing, Items):
        return f"({', '.join(map(show, thing.members))})"
    if isinstance(thing, range):
        return f"{thing.start}..<{thing.stop}"
    if isinstance(thing, Untyped):
        return thing.what
    if isinstance(thing, Struct):
        return show(Items(thing.fields))
    return thing.name if isinstance(thing, Word) else str(thing)


def describe(thing: Thing) -> str:
    """For "expected ..., found ..."."""
    if isinstance(thing, Value):
        return show(thing.type) if thing.parts else "no value"
    if isinstance(thing, Word):
        return f"the {'op' if thing.found else 'word'} '{thing.name}'"
    if isinstance(thing, Items):
        return f"a tuple of {len(thing.members)}"
    if isinstance(thing, Untyped):
        return "poison" if thing is POISON else "a number"
    kind = "number" if isinstance(thing, int | float) else "range" if isinstance(thing, range) else "type"
    return f"the {kind} {show(thing)}"


def needs_size() -> NeedsSize:
    return NeedsSize("this depends on the wave size")


def sized(type_: Type) -> Type:
    """`type_`, for a use that depends on its width."""
    if any(isinstance(leaf, Mask) for leaf in leaves(type_)):
        raise needs_size()
    return type_


def integer_type(width: int) -> Int:
    if not 1 <= width <= MAX_WIDTH:
        raise InputError(f"an integer has 1 to {MAX_WIDTH} bits")
    return Int(width)


def vector_type(element: Type, count: int) -> Vector:
    if not isinstance(element, Int | Float | Pointer):
        raise InputError(f"a vector cannot hold {show(element)}")
    if not 1 <= count <= MAX_MEMBERS:
        raise InputError(f"a vector has 1 to {MAX_MEMBERS} elements")
    sized(element)
    return Vector(element, count)


def size_of(thing: Thing) -> int:
    """How many scalars, or other simple things, this holds."""
    if isinstance(thing, Items):
        return sum(map(size_of, thing.members)) or 1
    type_ = thing.type if isinstance(thing, Value) else thing
    return len(leaves(type_)) or 1 if isinstance(type_, Vector | Struct) else 1


def as_type(thing: Thing) -> Type:
    if isinstance(thing, Items):
        return Struct(tuple(map(as_type, thing.members)))
    if not isinstance(thing, Type):
        raise InputError(f"expected a type, found {describe(thing)}")
    return thing


def default_type(thing: Thing) -> Type:
    if isinstance(thing, Value):
        return thing.type
    if isinstance(thing, int | float):
        return I32 if isinstance(thing, int) else F32
    if isinstance(thing, Items):
        return Struct(tuple(map(default_type, thing.members)))
    if not isinstance(thing, Untyped):
        raise InputError(f"expected a value, found {describe(thing)}")
    if thing.default is None:
        raise InputError(
            f"nothing says which type {thing.what} has", None, "write it after the op's name, as in f<i64>(...)"
        )
    return thing.default


def has_type(thing: Thing) -> bool:
    return all(map(has_type, thing.members)) if isinstance(thing, Items) else not is_untyped(thing)


def common_type(things: Sequence[Thing]) -> Type:
    """The type of the first that has one, member by member for tuples, or else the best default."""
    for thing in things:
        if isinstance(thing, Value):
            return thing.type
    rows = [thing.members for thing in things if isinstance(thing, Items)]
    if rows and all(len(row) == len(rows[0]) for row in rows):
        return Struct(tuple(map(common_type, zip(*rows, strict=True))))
    open_ended = [thing for thing in things if isinstance(thing, Untyped) and thing.default is None]
    types = [default_type(thing) for thing in open_ended or things]
    return next((type_ for type_ in types if type_ != I32), I32)


def mismatch(wanted: Type, thing: Thing) -> InputError | NeedsSize:
    found = thing.type if isinstance(thing, Value) else None
    if any(isinstance(leaf, Mask) for type_ in (wanted, found) if type_ for leaf in leaves(type_)):
        return needs_size()
    hint = ""
    if isinstance(found, Int) and isinstance(wanted, Int):
        casts = f"trunc(..., {wanted})" if found.width > wanted.width else f"zext(..., {wanted}) or sext"
        hint = "compare it: '... != 0'" if wanted == I1 else f"convert it with {casts}"
    return InputError(f"expected {show(wanted)}, found {describe(thing)}", None, hint)


def typed(thing: Thing, type_: Type | None = None) -> Value:
    """`thing` as a value of `type_`, or of the type that it has without a context."""
    type_ = default_type(thing) if type_ is None else type_
    if isinstance(thing, Untyped):
        thing = thing.make(type_)
    if isinstance(thing, Value) and thing.type == type_:
        return thing
    if isinstance(thing, int | float):
        return _literal(thing, type_)
    if isinstance(thing, Items) and isinstance(type_, Struct) and len(thing.members) == len(type_.fields):
        return values.aggregate(type_, map(typed, thing.members, members(type_)))
    raise mismatch(type_, thing)


def settled(thing: Thing) -> Thing:
    """`thing`, with nothing left to emit: fit to be kept in a variable."""
    if isinstance(thing, Items):
        return Items(tuple(map(settled, thing.members)))
    return typed(thing) if isinstance(thing, Untyped) and thing is not POISON else thing


def unified(things: Iterable[Thing]) -> list[Value]:
    row = list(things)
    type_ = common_type(row)
    return [typed(thing, type_) for thing in row]


def _literal(number: int | float, type_: Type) -> Value:
    element = element_type(type_)
    if isinstance(element, Float):
        return values.constant(type_, float_bits(number, element))
    if isinstance(number, float) or (number and not isinstance(element, Int)):
        raise mismatch(type_, number)
    if isinstance(element, Mask) and number not in (0, 1):
        raise needs_size()
    if isinstance(element, Int) and not -(1 << element.width - 1) <= number < 1 << element.width:
        raise InputError(f"{number} does not fit in {element}")
    return values.constant(type_, number)


def float_bits(number: int | float, format_: Float) -> int:
    """The nearest value of the format, ties to even."""
    infinity = ((1 << format_.exponent) - 1) << format_.fraction
    negative = number < 0 or (isinstance(number, float) and math.copysign(1, number) < 0)
    sign = negative << format_.width - 1
    if isinstance(number, float) and not math.isfinite(number):
        return sign | infinity | (math.isnan(number) << format_.fraction - 1)
    top, bottom = abs(number).as_integer_ratio()  # bottom is a power of two
    lowest = 2 - (1 << format_.exponent - 1)
    exponent = max(top.bit_length() - bottom.bit_length(), lowest) if top else lowest
    shift = format_.fraction - exponent
    top, bottom = (top << shift, bottom) if shift > 0 else (top, bottom << -shift)
    digits, rest = divmod(top, bottom)
    digits += 2 * rest + (digits & 1) > bottom
    # The hidden bit, and a carry out of the rounding, add to the exponent field.
    bits = (exponent - lowest << format_.fraction) + digits
    if bits >= infinity:
        raise InputError(f"{number} does not fit in {format_}", None, "infinity is written 'inf'")
    return sign | bits
