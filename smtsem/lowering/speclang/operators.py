"""Operators, as the built-in functions that they stand for at each type. Literals are folded exactly."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial, reduce

from smtsem.errors import InputError
from smtsem.ir import values
from smtsem.ir.nodes import Value
from smtsem.ir.types import I1, Float, Int, Struct, Type, element_type
from smtsem.lowering.speclang import builtins
from smtsem.lowering.speclang import compile_time as t
from smtsem.lowering.speclang.compile_time import Items, Thing, Word
from smtsem.lowering.speclang.emitter import Emitter
from smtsem.lowering.speclang.limits import MAX_WIDTH


def _quotient(x: int, y: int) -> int:
    return abs(x) // abs(y) * (-1 if (x < 0) != (y < 0) else 1)


# On integers, on floats, and on literals, where None leaves the result to a type's poison or UB.
_ARITHMETIC: dict[str, tuple[str, str | None, Callable[[int, int], int | None]]] = {
    "+": ("add", "fadd", operator.add),
    "-": ("sub", "fsub", operator.sub),
    "*": ("mul", "fmul", operator.mul),
    "/": ("sdiv", "fdiv", lambda x, y: _quotient(x, y) if y else None),
    "%": ("srem", None, lambda x, y: x - _quotient(x, y) * y if y else None),
    "<<": ("shl", None, lambda x, y: x << y if 0 <= y <= MAX_WIDTH else None),
    ">>": ("ashr", None, lambda x, y: x >> y if 0 <= y <= MAX_WIDTH else None),
    "&": ("and", None, operator.and_),
    "|": ("or", None, operator.or_),
    "^": ("xor", None, operator.xor),
}
_COMPARISONS: dict[str, tuple[str, str, Callable[[int, int], bool]]] = {
    "==": ("eq", "oeq", operator.eq),
    "!=": ("ne", "une", operator.ne),
    "<": ("slt", "olt", operator.lt),
    "<=": ("sle", "ole", operator.le),
    ">": ("sgt", "ogt", operator.gt),
    ">=": ("sge", "oge", operator.ge),
}


def binary(b: Emitter, symbol: str, x: Thing, y: Thing) -> Thing:
    if symbol in ("..", "..<"):
        return range(b.number(x, "a range's start"), b.number(y, "a range's end") + (symbol == ".."))
    if symbol == "in":
        return _contains(b, t.settled(x), t.settled(y))
    if symbol in ("==", "!=") and any(isinstance(side, Word | Type) for side in (x, y)):
        return values.constant(I1, _same_thing(x, y) == (symbol == "=="))
    on_integers, on_floats, exact = _ARITHMETIC.get(symbol) or _COMPARISONS[symbol]
    if isinstance(x, int) and isinstance(y, int) and (result := exact(x, y)) is not None:
        if result.bit_length() > 2 * MAX_WIDTH:
            raise InputError(f"this number does not fit in {MAX_WIDTH} bits")
        return result if symbol in _ARITHMETIC else values.constant(I1, result)
    if symbol in _ARITHMETIC and t.is_untyped(x) and t.is_untyped(y):
        return builtins.deferred((x, y), partial(binary, b, symbol))
    is_float = isinstance(element_type(t.common_type((x, y))), Float)
    return builtins.call(b, on_floats if is_float and on_floats else on_integers, (x, y))


def _same_thing(x: Thing, y: Thing) -> bool:
    if isinstance(x, Word) and isinstance(y, Word):
        return x.name == y.name
    if not (isinstance(x, Type | Items) and isinstance(y, Type | Items)):
        raise InputError(f"cannot compare {t.describe(x)} with {t.describe(y)}")
    first, second = t.as_type(x), t.as_type(y)
    if first != second:
        t.sized(Struct((first, second)))
    return first == second


def _contains(b: Emitter, x: Thing, among: Thing) -> Value:
    if isinstance(among, range):
        bounds = binary(b, ">=", x, among.start), binary(b, "<=", x, among.stop - 1)
        if isinstance(x, Value) and isinstance(x.type, Int) and (among.stop - 1) >> x.type.width - 1 > 0:
            raise InputError(f"the end of this range is negative as {x.type}", None, "compare with 'ult' or 'ule'")
        return t.typed(binary(b, "&", *bounds), I1)
    if not isinstance(among, Items):
        raise InputError(f"'in' takes a tuple or a range, not {t.describe(among)}")
    tests = (binary(b, "in" if isinstance(each, range | Items) else "==", x, each) for each in among.members)
    return t.typed(reduce(partial(binary, b, "|"), [*tests] or [t.FALSE]), I1)


def unary(b: Emitter, symbol: str, x: Thing) -> Thing:
    if symbol == "!":
        return binary(b, "^", x if isinstance(x, Value) and element_type(x.type) == I1 else t.typed(x, I1), 1)
    if isinstance(x, int) or (isinstance(x, float) and symbol == "-"):
        return ~x if isinstance(x, int) and symbol == "~" else -x
    if t.is_untyped(x):
        return builtins.deferred((x,), partial(unary, b, symbol))
    if symbol == "~":
        return builtins.call(b, "xor", (x, -1))
    if isinstance(element_type(t.default_type(x)), Float):
        return builtins.call(b, "fneg", (x,))
    return builtins.call(b, "sub", (0, x))
