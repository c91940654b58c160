"""IEEE 754 arithmetic on bit patterns. Each result is computed exactly in integers and then rounded once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import isqrt

from smtsem.ir.integers import signed
from smtsem.ir.types import Float

NAN = -1
"""Stands for a NaN result whose sign and fraction have yet to be chosen."""

ROUNDINGS = frozenset({"floor", "ceil", "ftrunc", "round", "roundeven"})


def sign_bit(f: Float) -> int:
    return 1 << (f.exponent + f.fraction)


def infinity(f: Float) -> int:
    return ((1 << f.exponent) - 1) << f.fraction


def bias(f: Float) -> int:
    return (1 << (f.exponent - 1)) - 1


def magnitude(f: Float, x: int) -> int:
    return x & (sign_bit(f) - 1)


def is_nan(f: Float, x: int) -> bool:
    return magnitude(f, x) > infinity(f)


def is_infinite(f: Float, x: int) -> bool:
    return magnitude(f, x) == infinity(f)


def unpack(f: Float, x: int) -> tuple[int, int]:
    """(m, e) such that the finite value `x` is m * 2**e."""
    field, m = divmod(magnitude(f, x), 1 << f.fraction)
    if field:
        m |= 1 << f.fraction
    return -m if x & sign_bit(f) else m, max(field, 1) - bias(f) - f.fraction


def pack(f: Float, m: int, e: int = 0) -> int:
    """The value nearest to m * 2**e, ties to even. An exact zero is +0."""
    if not m:
        return 0
    sign, m = sign_bit(f) if m < 0 else 0, abs(m)
    lowest = 1 - bias(f) - f.fraction
    unit = max(e + m.bit_length() - 1 - f.fraction, lowest)
    m = _nearest(m, unit - e) if unit > e else m << (e - unit)
    # The hidden bit, and any carry out of the fraction, add themselves to the exponent field.
    return sign | min(((unit - lowest) << f.fraction) + m, infinity(f))


def ratio(f: Float, numerator: int, denominator: int, e: int = 0) -> int:
    """The value nearest to numerator / denominator * 2**e, for integers that are not negative."""
    extra = f.fraction + 3 + denominator.bit_length()
    quotient, rest = divmod(numerator << extra, denominator)
    return pack(f, 2 * quotient + bool(rest), e - extra - 1)


def _nearest(m: int, shift: int) -> int:
    whole, rest = divmod(m, 1 << shift)
    return whole + (2 * rest + (whole & 1) > 1 << shift)


def _sum(f: Float, m: int, e: int, k: int, d: int) -> int:
    low = min(e, d)
    return pack(f, (m << (e - low)) + (k << (d - low)), low)


def add(f: Float, x: int, y: int) -> int:
    if is_infinite(f, x) or is_infinite(f, y):
        return NAN if x ^ y == sign_bit(f) else x if is_infinite(f, x) else y
    return x if x == y == sign_bit(f) else _sum(f, *unpack(f, x), *unpack(f, y))


def multiply(f: Float, x: int, y: int) -> int:
    sign = (x ^ y) & sign_bit(f)
    (m, e), (k, d) = unpack(f, x), unpack(f, y)
    if is_infinite(f, x) or is_infinite(f, y):
        return sign | infinity(f) if m and k else NAN
    return sign | pack(f, abs(m * k), e + d)


def _divide(f: Float, x: int, y: int) -> int:
    sign = (x ^ y) & sign_bit(f)
    (m, e), (k, d) = unpack(f, x), unpack(f, y)
    if is_infinite(f, y):
        return NAN if is_infinite(f, x) else sign
    if is_infinite(f, x) or not k:
        return sign | infinity(f) if m else NAN
    return sign | ratio(f, abs(m), abs(k), e - d)


def _fma(f: Float, x: int, y: int, z: int) -> int:
    (m, e), (k, d) = unpack(f, x), unpack(f, y)
    if is_infinite(f, x) or is_infinite(f, y) or not m * k:
        product = multiply(f, x, y)  # exact in these cases
        return NAN if product == NAN else add(f, product, z)
    return z if is_infinite(f, z) else _sum(f, m * k, e + d, *unpack(f, z))


def _sqrt(f: Float, x: int) -> int:
    m, e = unpack(f, x)
    if not m or x == infinity(f):
        return x
    if m < 0:
        return NAN
    extra = 2 * (f.fraction + 3) + (e & 1)
    root = isqrt(m << extra)
    return pack(f, 2 * root + (root * root != m << extra), (e - extra) // 2 - 1)


def _integer(op: str, m: int, e: int) -> int:
    """m * 2**e, rounded to an integer as `op` says."""
    if e >= 0:
        return m << e
    if op in ("floor", "ceil"):
        return m >> -e if op == "floor" else -(-m >> -e)
    size = _nearest(abs(m), -e) if op == "roundeven" else (abs(m) + ((op == "round") << (-e - 1))) >> -e
    return -size if m < 0 else size


def _rank(f: Float, x: int) -> int:
    """Orders the values that are not NaN, with -0 below +0."""
    return ~magnitude(f, x) if x & sign_bit(f) else x


def extreme(op: str, f: Float, values: Sequence[int]) -> int:
    """A minimum or maximum of any number of values, with -0 below +0."""
    numbers = [x for x in values if not is_nan(f, x)]
    if not numbers or (len(numbers) < len(values) and not op.endswith("num")):
        return NAN
    return (min if op.startswith("min") else max)(numbers, key=lambda x: _rank(f, x))


def has_either_zero(op: str, f: Float, values: Sequence[int], result: int | None) -> bool:
    """Whether the other zero would do as well as `result`."""
    zeros = {0, sign_bit(f)}
    return op in ("minnum", "maxnum") and result in zeros and zeros <= set(values)


_ARITHMETIC: dict[str, Callable[..., int]] = {
    "fadd": add,
    "fsub": lambda f, x, y: add(f, x, y ^ sign_bit(f)),
    "fmul": multiply,
    "fdiv": _divide,
    "fma": _fma,
    "sqrt": _sqrt,
}


def evaluate(op: str, f: Float, args: Sequence[int], operand_width: int, width: int, to: Float | None) -> int | None:
    """The result of a `FloatOp`: bits, `NAN`, or None for poison."""
    x = args[0]
    if op in ("sitofp", "uitofp"):
        return pack(f, signed(x, operand_width) if op == "sitofp" else x)
    unordered = any(is_nan(f, arg) for arg in args)
    if op in _ARITHMETIC:
        return NAN if unordered else _ARITHMETIC[op](f, *args)
    if op in ROUNDINGS:
        return NAN if unordered else x & sign_bit(f) | pack(f, _integer(op, *unpack(f, x)))
    match op:
        case "minimum" | "maximum" | "minimumnum" | "maximumnum" | "minnum" | "maxnum":
            return extreme(op, f, args)
        case "funo":
            return int(unordered)
        case "foeq":
            return int(not unordered and (x == args[1] or not magnitude(f, x | args[1])))
        case "folt":
            return int(not unordered and _rank(f, x) < _rank(f, args[1]) and magnitude(f, x | args[1]) != 0)
        case "fptosi" | "fptoui":
            if unordered or is_infinite(f, x):
                return None
            whole, low = _integer("ftrunc", *unpack(f, x)), -(1 << (width - 1)) if op == "fptosi" else 0
            return whole % (1 << width) if low <= whole < low + (1 << width) else None
        case "fpconvert" if to:
            sign = sign_bit(to) if x & sign_bit(f) else 0
            return NAN if unordered else sign | (infinity(to) if is_infinite(f, x) else pack(to, *unpack(f, x)))
    raise ValueError(f"unknown operation {op}")


def chosen_nan(f: Float, to: Float, operands: Sequence[int], choice: int) -> int:
    """The NaN in format `to` that `choice` makes of `operands` in format `f`. See `FloatOp` for its bits."""
    quiet = 1 << (to.fraction - 1)
    fraction, index = quiet, choice >> 2
    if index < len(operands) and is_nan(f, operands[index]):
        fraction = (operands[index] % (1 << f.fraction) << to.fraction) >> f.fraction
    if not (choice & 2 and fraction):
        fraction |= quiet
    return (sign_bit(to) if choice & 1 else 0) | infinity(to) | fraction


def possible_nans(f: Float, to: Float, operands: Sequence[int]) -> list[int]:
    return list(dict.fromkeys(chosen_nan(f, to, operands, choice) for choice in range(4 * len(operands) + 4)))
