"""Types. Instructions work on scalars alone: a vector or struct is the row of its leaves."""

from __future__ import annotations

from smtsem.records import dataclass

MAX_LANES = 128


@dataclass(frozen=True, slots=True)
class Int:
    width: int

    def __str__(self) -> str:
        return f"i{self.width}"


@dataclass(frozen=True, slots=True)
class Float:
    """An IEEE binary format. `fraction` leaves out the hidden bit. Values are held as their bits."""

    name: str
    exponent: int
    fraction: int

    @property
    def width(self) -> int:
        return 1 + self.exponent + self.fraction

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class Pointer:
    """Three 64-bit parts: the flat address, then the base and origin that give its provenance (see `memory`).

    A pointer is poison when its address is. Only the address is ever an input or observed.
    """

    space: int = 0

    @property
    def width(self) -> int:
        return 64

    def __str__(self) -> str:
        return f"ptr addrspace({self.space})" if self.space else "ptr"


@dataclass(frozen=True, slots=True)
class Vector:
    element: Scalar
    count: int

    def __str__(self) -> str:
        return f"<{self.count} x {self.element}>"


@dataclass(frozen=True, slots=True)
class Struct:
    """Also stands for arrays, for several results and, with no fields, for void."""

    fields: tuple[Type, ...]

    def __str__(self) -> str:
        return "{" + ", ".join(map(str, self.fields)) + "}"


Scalar = Int | Float | Pointer
Type = Scalar | Vector | Struct

I1, I8, I16, I32, I64 = Int(1), Int(8), Int(16), Int(32), Int(64)
F16, BF16, F32, F64 = Float("f16", 5, 10), Float("bf16", 8, 7), Float("f32", 8, 23), Float("f64", 11, 52)
VOID = Struct(())


def members(type_: Type) -> tuple[Type, ...]:
    """The elements of a vector or the fields of a struct. A scalar is its own only member."""
    if isinstance(type_, Vector):
        return (type_.element,) * type_.count
    return type_.fields if isinstance(type_, Struct) else (type_,)


def leaves(type_: Type) -> tuple[Scalar, ...]:
    if isinstance(type_, Vector | Struct):
        return tuple(leaf for member in members(type_) for leaf in leaves(member))
    return (type_,)


def part_widths(type_: Type) -> tuple[int, ...]:
    """The widths of the operands that hold a value of this type."""
    return tuple(w for leaf in leaves(type_) for w in ((64, 64, 64) if isinstance(leaf, Pointer) else (leaf.width,)))


def element_type(type_: Type) -> Type:
    return type_.element if isinstance(type_, Vector) else type_


def with_element(shape: Type, element: Scalar) -> Type:
    """`element`, or a vector of it if `shape` is a vector."""
    return Vector(element, shape.count) if isinstance(shape, Vector) else element
