"""Float sums and products whose order is open: one tree over the values, or the results of all trees."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from random import Random

from smtsem.interpreter import floats
from smtsem.interpreter.floats import NAN
from smtsem.ir.types import Float

ASCENDING, BALANCED, DESCENDING = range(3)
_WORK = 6000
"""The most operations spent on listing the results for one multiset of values."""


def _combine(op: str, f: Float, x: int, y: int) -> int:
    return NAN if NAN in (x, y) else floats.add(f, x, y) if op == "fadd" else floats.multiply(f, x, y)


def one_result(op: str, f: Float, values: Sequence[int], tree: int) -> int:
    """The result of one of the three named trees. Any other number seeds a random one."""
    rest = [NAN if floats.is_nan(f, x) else x for x in values]
    if tree == ASCENDING:
        rest.reverse()
    shuffler = Random(tree) if tree > DESCENDING else None
    while len(rest) > 1:
        if tree == BALANCED:
            rest.append(_combine(op, f, rest.pop(0), rest.pop(0)))
        else:
            x, y = (rest.pop(shuffler.randrange(len(rest)) if shuffler else -1) for _ in range(2))
            rest.append(_combine(op, f, x, y))
    return rest[0]


@lru_cache(maxsize=256)
def results(op: str, f: Float, values: tuple[int, ...]) -> tuple[tuple[int, ...], bool]:
    """Results that some tree gives, the ascending one first, and whether these are all."""
    first = one_result(op, f, values, ASCENDING)
    if any(floats.is_nan(f, x) for x in values):
        return (first,), True
    # Wherever it stands, a zero leaves a sum of other values as it is, and a one leaves a product.
    neutral = (0, floats.sign_bit(f)) if op == "fadd" else (floats.pack(f, 1),)
    counted = [x for x in values if x not in neutral]
    if len(counted) < 3 or (_sum_is_fixed if op == "fadd" else _product_is_fixed)(f, counted):
        return (first,), True
    every = _enumerate(op, f, counted)
    found = sorted(every) if every else [one_result(op, f, values, tree) for tree in (BALANCED, DESCENDING)]
    return tuple(dict.fromkeys([first, *found])), bool(every)


def _odd_parts(f: Float, values: Sequence[int]) -> list[tuple[int, int]]:
    """(m, e) with m odd and positive, for the magnitude m * 2**e of each finite value but zero."""
    parts = [floats.unpack(f, x) for x in values if not floats.is_infinite(f, x)]
    return [(abs(m) // (m & -m), e + (m & -m).bit_length() - 1) for m, e in parts if m]


def _sum_is_fixed(f: Float, values: Sequence[int]) -> bool:
    """Whether no partial sum of the finite values rounds or overflows, or opposite infinities must meet."""
    if len({x for x in values if floats.is_infinite(f, x)}) == 2:
        return True
    parts = _odd_parts(f, values)
    unit = min((e for _, e in parts), default=0)
    bits = sum(m << (e - unit) for m, e in parts).bit_length()
    return bits <= f.fraction + 1 and unit + bits <= floats.bias(f) + 1


def _product_is_fixed(f: Float, values: Sequence[int]) -> bool:
    """Whether no partial product of the finite values but zero rounds, overflows or underflows."""
    parts = _odd_parts(f, values)
    highest = sum(max(e + (m - 1).bit_length(), 0) for m, e in parts)
    lowest = sum(min(e, 0) for _, e in parts)
    fits = math.prod(m for m, _ in parts).bit_length() <= f.fraction + 1
    return fits and highest <= floats.bias(f) and lowest >= 1 - floats.bias(f) - f.fraction


def _enumerate(op: str, f: Float, values: Sequence[int]) -> set[int] | None:
    """The results for each sub-multiset in turn, from those of its two halves. None if that is too much work."""
    distinct, counts = zip(*Counter(values).items(), strict=True)
    if math.prod((count + 1) * (count + 2) // 2 for count in counts) > 2 * _WORK:
        return None
    found: dict[tuple[int, ...], set[int]] = {}
    work = 0
    for subset in itertools.product(*(range(count + 1) for count in counts)):
        reached = found[subset] = {distinct[subset.index(1)]} if sum(subset) == 1 else set()
        for left in itertools.product(*(range(count + 1) for count in subset)):
            right = tuple(whole - part for whole, part in zip(subset, left, strict=True))
            if any(left) and left <= right:
                work += len(found[left]) * len(found[right])
                if work > _WORK:
                    return None
                reached.update(_combine(op, f, x, y) for x in found[left] for y in found[right])
    return found[counts]
