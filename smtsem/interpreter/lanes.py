"""Values across a wave, masks, and integer operations on them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any

from smtsem.ir import integers

Bits = int | None
"""One lane's value. None is poison."""

Lanes = Bits | list[Bits]
"""A value in every lane: a list, which is never changed once made, or one value for all of them.

Entries of lanes that have not assigned the variable mean nothing.
"""


@lru_cache(maxsize=1024)
def members(mask: int) -> tuple[int, ...]:
    return tuple(lane for lane in range(mask.bit_length()) if mask >> lane & 1)


def mask_of(lanes: Iterable[int]) -> int:
    return sum(map((1).__lshift__, lanes))


def at(value: Lanes, lane: int) -> Bits:
    return value[lane] if isinstance(value, list) else value


def spread(value: Lanes, lanes: int) -> list[Bits]:
    return value if isinstance(value, list) else [value] * lanes


def compact(values: list[Bits]) -> Lanes:
    return values[0] if values.count(values[0]) == len(values) else values


def merge(old: Lanes, new: Lanes, mask: int, lanes: int) -> Lanes:
    """`new` in the lanes of `mask`, and `old` in the others."""
    if old == new:
        return old
    merged, fresh = spread(old, lanes).copy(), spread(new, lanes)
    for lane in members(mask):
        merged[lane] = fresh[lane]
    return merged


def lanewise(function: Callable[..., Bits], args: Sequence[Lanes]) -> Lanes:
    for arg in args:
        if isinstance(arg, list):
            return list(map(function, *[a if isinstance(a, list) else repeat(a) for a in args]))
    return function(*args)


@lru_cache(maxsize=1024)
def operation(op: str, flags: frozenset[str], w: int, width: int) -> Callable[..., Bits]:
    """An `Op` in one lane: `integers.evaluate`, specialised. A division that would be UB gives poison."""
    if op in integers.DIVISIONS:
        return lambda a, b: None if integers.division_is_ub(op, w, a, b) else integers.evaluate(op, flags, w, (a, b), w)
    if flags:
        return lambda *args: integers.evaluate(op, flags, w, args, width)
    ones = (1 << width) - 1
    common: dict[str, Callable[..., Any]] = {
        "select": lambda c, a, b: None if c is None else a if c else b,
        "is_poison": lambda a: 1 if a is None else 0,
        "add": lambda a, b: None if a is None or b is None else (a + b) & ones,
        "sub": lambda a, b: None if a is None or b is None else (a - b) & ones,
        "and": lambda a, b: None if a is None or b is None else a & b,
        "or": lambda a, b: None if a is None or b is None else a | b,
        "xor": lambda a, b: None if a is None or b is None else a ^ b,
        "eq": lambda a, b: None if a is None or b is None else 1 if a == b else 0,
        "ne": lambda a, b: None if a is None or b is None else 0 if a == b else 1,
        "ult": lambda a, b: None if a is None or b is None else 1 if a < b else 0,
    }
    if op in common:
        return common[op]
    exact = integers.OPERATIONS[op]
    return lambda *args: None if None in args or (result := exact(w, *args)) is None else result & ones
