"""The float operations against the host's doubles and against exact fractions."""

import bisect
import itertools
import math
import random
import struct
from fractions import Fraction

import pytest

from smtsem.interpreter import floats, trees
from smtsem.interpreter.floats import NAN
from smtsem.ir.types import BF16, F16, F32, F64, Float

TINY = Float("tiny", 3, 2)
CODES = {F16: ("<e", "<H"), F32: ("<f", "<I"), F64: ("<d", "<Q")}


def value(f, bits):
    return struct.unpack(CODES[f][0], struct.pack(CODES[f][1], bits))[0]


def bits_of(f, number):
    if math.isnan(number):
        return NAN
    try:
        return struct.unpack(CODES[f][1], struct.pack(CODES[f][0], number))[0]
    except OverflowError:
        return bits_of(f, math.copysign(math.inf, number))


def evaluate(op, f, *args, width=None, to=None):
    return floats.evaluate(op, f, args, f.width, width or f.width, to)


def samples(f, count):
    rng = random.Random(f.width)
    one, infinity = floats.pack(f, 1), floats.infinity(f)
    edges = [
        0,
        1,
        2,
        (1 << f.fraction) - 1,
        1 << f.fraction,
        one,
        one + 1,
        one - 1,
        infinity - 1,
        infinity,
        infinity + 1,
    ]
    near_one = [one + rng.randint(-4 << f.fraction, 4 << f.fraction) for _ in range(count)]
    halves = [floats.pack(f, m, -1) for m in (1, 3, 5)]
    magnitudes = edges + halves + near_one + [rng.getrandbits(f.width - 1) for _ in range(count)]
    return magnitudes + [x | floats.sign_bit(f) for x in magnitudes]


def divide(x, y):
    return x / y if y else x * math.copysign(math.inf, y)


# A double has over twice the precision of the narrower formats, so rounding twice is harmless for these operations.
HOST = {"fadd": float.__add__, "fsub": float.__sub__, "fmul": float.__mul__, "fdiv": divide}


@pytest.mark.parametrize("f", CODES, ids=str)
def test_arithmetic_and_comparisons_agree_with_the_host(f):
    for x, y in itertools.product(samples(f, 8), repeat=2):
        a, b = value(f, x), value(f, y)
        for op, host in HOST.items():
            assert evaluate(op, f, x, y) == bits_of(f, host(a, b)), (op, a, b)
        assert [evaluate(op, f, x, y) for op in ("foeq", "folt", "funo")] == [
            a == b,
            a < b,
            math.isnan(a) or math.isnan(b),
        ]


@pytest.mark.parametrize("f", CODES, ids=str)
def test_roots_roundings_and_conversions_agree_with_the_host(f):
    def away(a):
        return math.floor(abs(Fraction(a)) + Fraction(1, 2))

    for x in samples(f, 200):
        a = value(f, x)
        assert evaluate("sqrt", f, x) == (NAN if a < 0 else bits_of(f, math.sqrt(a)))
        for to in CODES:
            assert evaluate("fpconvert", f, x, to=to) == bits_of(to, a)
        for op, host in {
            "floor": math.floor,
            "ceil": math.ceil,
            "ftrunc": int,
            "roundeven": round,
            "round": away,
        }.items():
            assert evaluate(op, f, x) == bits_of(f, math.copysign(host(a), a) if math.isfinite(a) else a), (op, a)
        assert evaluate("fptosi", f, x, width=8) == (int(a) % 256 if -129 < a < 128 else None)
        assert evaluate("fptoui", f, x, width=8) == (int(a) if -1 < a < 256 else None)


def test_fma_rounds_once_on_every_finite_input_of_a_tiny_format():
    # Entry n is the value of the bits n, and the last is where infinity would be.
    ladder = [Fraction(n, 16) if n < 4 else Fraction(4 + n % 4, 16) * 2 ** (n // 4 - 1) for n in range(29)]

    def nearest(size):
        above = min(bisect.bisect_left(ladder, size), 28)
        return min({max(above - 1, 0), above}, key=lambda n: (abs(ladder[n] - size), n % 2))

    finite = {n | sign: -ladder[n] if sign else ladder[n] for n in range(28) for sign in (0, 32)}
    for x, y in itertools.combinations_with_replacement(range(28), 2):
        for z, c in finite.items():
            exact = finite[x] * finite[y] + c
            assert evaluate("fma", TINY, x, y, z) == (32 if exact < 0 else 0) | nearest(abs(exact))


def test_fma_special_cases():
    zero, minus_zero, one, large, infinity, minus_infinity = (
        bits_of(F32, x) for x in (0, -0.0, 1, 3e38, math.inf, -math.inf)
    )
    assert evaluate("fma", F32, zero, infinity, one) == NAN
    assert evaluate("fma", F32, infinity, one, minus_infinity) == NAN
    assert evaluate("fma", F32, large, large, minus_infinity) == minus_infinity
    assert evaluate("fma", F32, minus_zero, one, minus_zero) == minus_zero
    assert evaluate("fma", F32, minus_zero, one, zero) == zero


def test_conversions_do_not_round_twice():
    assert floats.evaluate("uitofp", F32, [(1 << 63) + (1 << 39) + 1], 64, 32, None) == 0x5F000001
    assert floats.evaluate("sitofp", F16, [1], 1, 16, None) == 0xBC00
    assert evaluate("fpconvert", F64, bits_of(F64, 1 + 2**-8 + 2**-40), to=BF16) == 0x3F81


def test_minimum_and_maximum_order_zeros_and_treat_nans_as_named():
    assert evaluate("minimum", F16, 0, 0x8000) == evaluate("minimumnum", F16, 0x8000, 0) == 0x8000
    assert evaluate("maximum", F16, 0x8000, 0) == 0
    assert evaluate("maximum", F16, 0x7D00, 0xBC00) == evaluate("minimumnum", F16, 0x7D00, 0x7E00) == NAN
    assert evaluate("maximumnum", F16, 0x7D00, 0xBC00) == 0xBC00


def test_a_nan_is_preferred_quieted_or_unchanged():
    assert set(floats.possible_nans(F16, F16, [0x3C00])) == {0x7E00, 0xFE00}
    assert set(floats.possible_nans(F16, F16, [0x7C01])) == {
        x | s for x in (0x7E00, 0x7E01, 0x7C01) for s in (0, 0x8000)
    }
    assert set(floats.possible_nans(F32, F16, [0x7F800001])) == {0x7E00, 0xFE00}
    assert 0x7F802000 in floats.possible_nans(F16, F32, [0x7C01])


def every_tree(op, values):
    if len(values) == 1:
        return {values[0]}
    found = set()
    for i, j in itertools.combinations(range(len(values)), 2):
        pair = NAN if NAN in (values[i], values[j]) else evaluate(op, TINY, values[i], values[j])
        found |= every_tree(op, [pair, *(x for k, x in enumerate(values) if k not in (i, j))])
    return found


@pytest.mark.parametrize("op", ["fadd", "fmul"])
def test_the_results_of_an_open_order_are_those_of_all_trees(op):
    rng = random.Random(0)
    for _ in range(600):
        pool = rng.sample(range(64), 3) + rng.sample([0, 32, 12, 44, 16, 8, 28, 60], 3)
        values = tuple(rng.choices(pool, k=rng.randint(2, 5)))
        found, complete = trees.results(op, TINY, values)
        assert complete and set(found) == every_tree(op, list(values)), values
        assert all(trees.one_result(op, TINY, values, tree) in found for tree in range(6))


def test_a_wide_sum_is_settled_only_if_it_is_exact():
    assert trees.results("fadd", F32, tuple(floats.pack(F32, n) for n in range(64))) == (
        (floats.pack(F32, 2016),),
        True,
    )
    assert not trees.results("fadd", F32, tuple(floats.ratio(F32, 1, n) for n in range(1, 65)))[1]
