"""The integer operations on known bits: for constant folding in readers, and for the concrete interpreter.

The term graph has arithmetic of its own, so that a mistake in either shows up as a disagreement.
"""

from collections.abc import Callable, Sequence

DIVISIONS = frozenset({"udiv", "sdiv", "urem", "srem"})
ATOMIC_UPDATES = {"max": "smax", "min": "smin", **{op: op for op in ("add", "sub", "and", "or", "xor", "umax", "umin")}}
"""The operations of `atomicrmw` that are one `Op`. Several of one kind have the same effect in any order."""


def signed(bits: int, width: int) -> int:
    return bits - (1 << width) if bits >> (width - 1) else bits


def _sdiv(w: int, a: int, b: int) -> int:
    x, y = signed(a, w), signed(b, w)
    return abs(x) // abs(y) * (-1 if (x < 0) != (y < 0) else 1)


# Each takes the width of the first operand, then the operands. The caller wraps the result. None is poison.
OPERATIONS: dict[str, Callable[..., int | None]] = {
    "add": lambda w, a, b: a + b,
    "sub": lambda w, a, b: a - b,
    "mul": lambda w, a, b: a * b,
    "udiv": lambda w, a, b: a // b,
    "urem": lambda w, a, b: a % b,
    "sdiv": _sdiv,
    "srem": lambda w, a, b: signed(a, w) - _sdiv(w, a, b) * signed(b, w),
    "shl": lambda w, a, b: a << b if b < w else None,
    "lshr": lambda w, a, b: a >> b if b < w else None,
    "ashr": lambda w, a, b: signed(a, w) >> b if b < w else None,
    "and": lambda w, a, b: a & b,
    "or": lambda w, a, b: a | b,
    "xor": lambda w, a, b: a ^ b,
    "umin": lambda w, a, b: min(a, b),
    "umax": lambda w, a, b: max(a, b),
    "smin": lambda w, a, b: min(signed(a, w), signed(b, w)),
    "smax": lambda w, a, b: max(signed(a, w), signed(b, w)),
    "eq": lambda w, a, b: int(a == b),
    "ne": lambda w, a, b: int(a != b),
    "ult": lambda w, a, b: int(a < b),
    "ule": lambda w, a, b: int(a <= b),
    "slt": lambda w, a, b: int(signed(a, w) < signed(b, w)),
    "sle": lambda w, a, b: int(signed(a, w) <= signed(b, w)),
    "copy": lambda w, a: a,
    "zext": lambda w, a: a,
    "sext": lambda w, a: signed(a, w),
    "trunc": lambda w, a: a,
    "concat": lambda w, low, high: low | high << w,
    "ctpop": lambda w, a: a.bit_count(),
    "ctlz": lambda w, a: w - a.bit_length(),
    "cttz": lambda w, a: (a & -a).bit_length() - 1 if a else w,
}


def _keeps(flag: str, op: str, w: int, args: Sequence[int], result: int, width: int) -> bool:
    """Whether the promise that `flag` makes is kept."""
    a, b = args[0], args[-1]
    match flag:
        case "nuw":
            return OPERATIONS[op](w, *args) == result
        case "nsw":
            exact = OPERATIONS[op](w, signed(a, w), *([b if op == "shl" else signed(b, w)] if args[1:] else []))
            return exact == signed(result, width)
        case "exact" if op in DIVISIONS:
            return OPERATIONS[op.replace("div", "rem")](w, a, b) == 0
        case "exact":
            return a % (1 << b) == 0
        case "disjoint":
            return a & b == 0
        case "nneg":
            return signed(a, w) >= 0
        case "samesign":
            return (signed(a, w) < 0) == (signed(b, w) < 0)
    raise ValueError(f"unknown flag {flag}")


def division_is_ub(op: str, width: int, a: int | None, b: int | None) -> bool:
    if not b:
        return True
    return op[0] == "s" and signed(b, width) == -1 and a in (None, 1 << (width - 1))


def evaluate(op: str, flags: frozenset[str], w: int, args: Sequence[int | None], width: int) -> int | None:
    """The `width`-bit result of an `Op` whose first operand has `w` bits. A division must not be UB."""
    if op == "is_poison":
        return int(args[0] is None)
    if op == "select":
        return None if args[0] is None else args[1] if args[0] else args[2]
    known = [arg for arg in args if arg is not None]
    if len(known) < len(args) or (result := OPERATIONS[op](w, *known)) is None:
        return None
    result &= (1 << width) - 1
    return result if all(_keeps(flag, op, w, known, result, width) for flag in flags) else None
