"""One operation while it is being lowered: its operands' values, and its attributes, each of which must be taken."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING

from smtsem.errors import InputError, Location, Unsupported, did_you_mean
from smtsem.frontends.mlir import types as t
from smtsem.frontends.mlir.operation import DYNAMIC, Attribute, Literal, Operation, Tagged, TypeAttribute
from smtsem.frontends.mlir.scanner import integer_value
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.ir.nodes import Value

if TYPE_CHECKING:
    from smtsem.frontends.mlir.lowering import Lowering


class Attributes:
    """What is not taken is reported by `finish`, so that nothing is ignored by accident."""

    def __init__(self, owner: str, loc: Location, attributes: dict[str, Attribute]) -> None:
        self.owner = owner
        self.loc = loc
        self.left = dict(attributes)

    def invalid(self, why: str, hint: str = "") -> InputError:
        return InputError(f"{self.owner} {why}", self.loc, hint)

    def unsupported(self, what: str = "") -> Unsupported:
        return Unsupported(f"{self.owner} {what}".strip(), self.loc)

    def finish(self) -> None:
        for name in self.left:
            raise Unsupported(f"the attribute '{name}' of {self.owner}", self.loc)

    def ignore(self, *names: str) -> None:
        """For attributes that cannot change the meaning."""
        for name in names:
            self.left.pop(name, None)

    def take(self, name: str, default: Attribute | None = None) -> Attribute:
        value = self.left.pop(name, default)
        if value is None:
            raise self.invalid(f"needs the attribute '{name}'")
        return value

    def _wrong(self, name: str, wanted: str, hint: str = "") -> InputError:
        return self.invalid(f"needs {wanted} for '{name}'", hint)

    def _integer(self, name: str, value: Attribute, low: int, high: int) -> int:
        number = integer_value(value.numbers[0]) if isinstance(value, Literal) and len(value.numbers) == 1 else value
        if not isinstance(number, int):
            raise self._wrong(name, "an integer")
        if not low <= number <= high:
            raise self._wrong(name, f"an integer from {low} to {high}")
        return number

    def integer(self, name: str, default: int | None = None, low: int = 0, high: int = (1 << 32) - 1) -> int:
        if name not in self.left and default is not None:
            return default
        return self._integer(name, self.take(name), low, high)

    def power_of_two(self, name: str, default: int | None = None) -> int:
        if name not in self.left and default is not None:
            return default
        number = self.integer(name)
        if number.bit_count() != 1:
            raise self._wrong(name, "a power of two")
        return number

    def integers(self, name: str, default: list[Attribute] | None = None) -> list[int]:
        items = self.take(name, default)
        if isinstance(items, Literal) and items.dense and isinstance(items.type, t.Vector):
            count = items.type.size if len(items.numbers) == 1 and items.type.size < 4096 else 1
            items = [Literal((number,), None, dense=False) for number in items.numbers * count]
        if not isinstance(items, list):
            raise self._wrong(name, "a list of integers")
        return [self._integer(name, item, -(1 << 63), (1 << 64) - 1) for item in items]

    def flag(self, name: str) -> bool:
        return bool(self._integer(name, self.take(name, False), -1, 1))

    def words(self, name: str, known: Collection[str]) -> set[str]:
        """The members of a set such as `#arith.overflow<nsw, nuw>`."""
        value = self.take(name, Tagged(name, ()))
        if not isinstance(value, Tagged):
            raise self._wrong(name, "a set of flags")
        for word in value.words:
            if word not in known and word != "none":
                raise self.invalid(f"has no flag '{word}'", did_you_mean(word, known))
        return set(value.words) - {"none"}

    def text(self, name: str, default: str | None = None) -> str:
        """A string, a symbol, or the case of an enumeration such as `#gpu<dim x>`."""
        value = self.take(name, default)
        if isinstance(value, Tagged) and 1 <= len(value.tokens) <= 2:
            return value.tokens[-1]
        if isinstance(value, bool):  # `false` and `true` are predicates too
            return str(value).lower()
        if not isinstance(value, str):
            raise self._wrong(name, "a name")
        return value

    def choice(self, name: str, cases: Sequence[str], default: str | None = None) -> str:
        """The generic form numbers the cases of some enumerations."""
        if isinstance(self.left.get(name), Literal):
            return cases[self.integer(name, high=len(cases) - 1)]
        word = self.text(name, default)
        if word not in cases:
            raise self.invalid(f"has no {name} '{word}'", did_you_mean(word, cases) or f"one of: {', '.join(cases)}")
        return word

    def type(self, name: str) -> t.Type:
        value = self.take(name)
        if not isinstance(value, TypeAttribute):
            raise self._wrong(name, "a type")
        return value.type

    def dictionaries(self, name: str, count: int) -> list[Attributes]:
        """The attributes of each argument or result."""
        items = self.take(name, [{} for _ in range(count)])
        found = [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
        if len(found) != count or found != items:
            raise self._wrong(name, f"{count} dictionaries")
        return [Attributes(self.owner, self.loc, item) for item in found]


class Site(Attributes):
    def __init__(self, function: Lowering, op: Operation) -> None:
        super().__init__(op.name, op.loc, op.attributes)
        self.function = function
        self.side = function.side
        self.b = function.b
        self.op = op
        self.name = op.name.partition(".")[2]
        self.flags: set[str] = set()
        """Its fast-math flags, once they are taken."""
        operands = [function.lookup(name) for name in op.operands if name.text[0] == "%"]
        self.types = [operand.type for operand in operands]
        self.args = [operand.value for operand in operands]

    @property
    def result_type(self) -> t.Type:
        return self.op.result_types[0]

    @property
    def result(self) -> ir.Type:
        return self.side.type(self.result_type, self.loc)

    @property
    def result_element(self) -> ir.Scalar:
        return ir.leaves(self.result)[0]

    def call(self, name: str, *args: Value | str, result: ir.Type | None = None) -> Value:
        """Calls an operation of the library."""
        return self.side.library.call(self.b, name, args, result)

    def each(self, scalar: Callable[..., Value], *args: Value) -> Value:
        """Applies `scalar` to each element. The result has the operation's type."""
        return values.aggregate(self.result, (scalar(*row) for row in zip(*(x.members for x in args), strict=True)))

    def resized(self, value: Value, op: str = "zext") -> Value:
        """An integer at the width of the operation's result."""
        element = self.result_element
        if not isinstance(element, ir.Int):
            raise self.invalid("gives an integer")
        return values.resize(self.b, op, value, element)

    def index(self, number: int) -> Value:
        return values.constant(self.side.index, number)

    def mixed(self, name: str, dynamic: list[Value], exactly: bool = False) -> list[Value]:
        """A list such as `[0, %i]`. Its operands are removed from the front of `dynamic`; with `exactly`, all are."""
        numbers = self.integers(name)
        needed = numbers.count(DYNAMIC)
        if needed > len(dynamic) or (exactly and needed < len(dynamic)):
            raise self._wrong(name, "as many operands as there are dynamic entries")
        return [dynamic.pop(0) if number == DYNAMIC else self.index(number) for number in numbers]

    def immediate(self, name: str, default: int | None = None) -> Value:
        """An attribute as an i32 operand."""
        return i32(self.integer(name, default, low=-(1 << 31)))

    def switch(self, name: str) -> Value:
        """An attribute as an i1 operand."""
        return values.constant(ir.I1, self.flag(name))


def i32(number: int) -> Value:
    return values.constant(ir.I32, number)


def i64(number: int) -> Value:
    return values.constant(ir.I64, number)
