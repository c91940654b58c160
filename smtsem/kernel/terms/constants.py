"""What is known of a term's value without a solver: the value itself if the arguments are constants, else a bound."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from math import prod
from operator import and_, or_, xor
from typing import Any

from smtsem.kernel.terms.term import Term, ones


def to_signed(value: int, width: int) -> int:
    half = 1 << (width - 1)
    return (value ^ half) - half


def _signed_division(width: int, a: int, b: int) -> tuple[int, int]:
    x, y = to_signed(a, width), to_signed(b, width)
    if y == 0:
        return (1 if x < 0 else -1), x
    quotient, remainder = divmod(x, y)
    return (quotient + 1, remainder - y) if remainder and quotient < 0 else (quotient, remainder)


# From the width of the first argument, the values of the arguments, and the term's data.
ON_VALUES: dict[str, Callable[[int, Sequence[int], Any], int]] = {
    "not": lambda w, v, d: ~v[0],
    "and": lambda w, v, d: reduce(and_, v),
    "or": lambda w, v, d: reduce(or_, v),
    "xor": lambda w, v, d: reduce(xor, v),
    "add": lambda w, v, d: sum(v),
    "mul": lambda w, v, d: prod(v),
    "scale": lambda w, v, d: v[0] * d,
    "umin": lambda w, v, d: min(v),
    "umax": lambda w, v, d: max(v),
    "smin": lambda w, v, d: min([to_signed(x, w) for x in v]),
    "smax": lambda w, v, d: max([to_signed(x, w) for x in v]),
    "udiv": lambda w, v, d: v[0] // v[1] if v[1] else -1,
    "urem": lambda w, v, d: v[0] % v[1] if v[1] else v[0],
    "sdiv": lambda w, v, d: _signed_division(w, *v)[0],
    "srem": lambda w, v, d: _signed_division(w, *v)[1],
    "shl": lambda w, v, d: v[0] << min(v[1], w),
    "lshr": lambda w, v, d: v[0] >> min(v[1], w),
    "ashr": lambda w, v, d: to_signed(v[0], w) >> min(v[1], w),
    "eq": lambda w, v, d: v[0] == v[1],
    "ult": lambda w, v, d: v[0] < v[1],
    "slt": lambda w, v, d: to_signed(v[0], w) < to_signed(v[1], w),
    "ite": lambda w, v, d: v[1] if v[0] else v[2],
    "sext": lambda w, v, d: to_signed(v[0], w),
    "extract": lambda w, v, d: v[0] >> d,
    "ctpop": lambda w, v, d: bin(v[0]).count("1"),
    "ctlz": lambda w, v, d: w - v[0].bit_length(),
    "cttz": lambda w, v, d: ((v[0] - 1) & ~v[0] & ones(w)).bit_length(),
}
FOLDABLE = frozenset({*ON_VALUES, "concat"})


def fold(op: str, args: tuple[Term, ...], data: Any) -> int:
    """The value of `op` on constants, before it is wrapped to its width."""
    if op == "concat":
        return _side_by_side(args)
    return ON_VALUES[op](args[0].width, [arg.data for arg in args], data)


def _side_by_side(args: tuple[Term, ...]) -> int:
    value = 0
    for arg in reversed(args):
        value = value << arg.width | arg.max
    return value


def identity(op: str, width: int) -> int:
    """The value that an associative operator leaves alone."""
    top = ones(width)
    return {"and": top, "umin": top, "mul": 1, "smin": top >> 1, "smax": (top >> 1) + 1}.get(op, 0)


def absorber(op: str, width: int) -> int | None:
    """The value that an associative operator always returns if it is given it."""
    return None if op in ("add", "xor") else 0 if op == "mul" else identity(op, width) ^ ones(width)


def upper_bound(op: str, args: tuple[Term, ...], width: int, data: Any) -> int:
    top = (1 << width) - 1
    match op:
        case "concat":
            return _side_by_side(args)
        case "ite":
            return max(args[1].max, args[2].max)
        case "and" | "umin":
            return min([arg.max for arg in args])
        case "or" | "xor":
            return ones(max([arg.max for arg in args]).bit_length())
        case "umax":
            return max([arg.max for arg in args])
        case "add":
            return min(top, sum([arg.max for arg in args]))
        case "scale":
            return min(top, int(args[0].max * data))
        case "extract":
            return min(top, int(args[0].max >> data))
        case "lshr" | "at":
            return args[0].max
        case "urem" if args[1].op == "const" and args[1].max:
            return min(args[0].max, args[1].max - 1)
        case "udiv" if args[1].op == "const" and args[1].max:
            return args[0].max // args[1].max
        case "ctpop" | "ctlz" | "cttz":
            return min(top, width)
    return top
