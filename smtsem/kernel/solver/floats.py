"""Float operations in SMT-LIB's floating-point theory."""

from __future__ import annotations

from smtsem.ir.types import Float
from smtsem.kernel.terms.term import FloatInfo

PREDICATES = frozenset({"foeq", "folt", "funo"})
_ROUNDED = {"fadd": "add", "fsub": "sub", "fmul": "mul", "fdiv": "div", "fma": "fma", "sqrt": "sqrt"}
_TO_INTEGRAL = {"floor": "RTN", "ceil": "RTP", "ftrunc": "RTZ", "round": "RNA", "roundeven": "RNE"}


def _shape(format_: Float) -> str:
    return f"{format_.exponent} {format_.fraction + 1}"


def sort(format_: Float) -> str:
    return f"(_ FloatingPoint {_shape(format_)})"


def from_bits(format_: Float, bits: str) -> str:
    return f"((_ to_fp {_shape(format_)}) {bits})"


def result_format(data: FloatInfo) -> Float | None:
    """The format that a `float` term yields, or None if it yields an integer or a Boolean."""
    op, format_, result = data
    return None if op in PREDICATES or op in ("fptosi", "fptoui") else result or format_


def operation(op: str, format_: Float, result: Float | None, width: int, args: list[str]) -> str:
    a, b = args[0], args[-1]
    if op in _ROUNDED:
        return f"(fp.{_ROUNDED[op]} RNE {' '.join(args)})"
    if op in _TO_INTEGRAL:
        return f"(fp.roundToIntegral {_TO_INTEGRAL[op]} {a})"
    if op.startswith(("min", "max")):
        # Not fp.min, which leaves open which of two zeros it returns. For minnum, `chosen_number` does that.
        below = f"(or (fp.lt {a} {b}) (and (fp.eq {a} {b}) (fp.isNegative {a})))"
        number = f"(ite {below} {a} {b})" if op.startswith("min") else f"(ite {below} {b} {a})"
        if_a, if_b = (b, a) if op.endswith("num") else (a, b)
        return f"(ite (fp.isNaN {a}) {if_a} (ite (fp.isNaN {b}) {if_b} {number}))"
    return {
        "foeq": f"(fp.eq {a} {b})",
        "folt": f"(fp.lt {a} {b})",
        "funo": f"(or (fp.isNaN {a}) (fp.isNaN {b}))",
        "fpconvert": f"((_ to_fp {_shape(result or format_)}) RNE {a})",
        "sitofp": f"((_ to_fp {_shape(format_)}) RNE {a})",
        "uitofp": f"((_ to_fp_unsigned {_shape(format_)}) RNE {a})",
        "fptosi": f"((_ fp.to_sbv {width}) RTZ {a})",
        "fptoui": f"((_ fp.to_ubv {width}) RTZ {a})",
    }[op]
