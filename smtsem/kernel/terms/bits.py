"""Normal forms of bit layout: slices move inwards, so that packing and unpacking cancel."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from smtsem.kernel.terms.halves import whole
from smtsem.kernel.terms.term import Term, ones, operands_of

if TYPE_CHECKING:
    from smtsem.kernel.terms.graph import Graph

_LAYOUT = ("const", "concat", "sext")


def _is_power_of_two(value: int) -> bool:
    return value > 0 and value & (value - 1) == 0


def _trailing_zeros(a: Term) -> int:
    """How many of the lowest bits are known to be zero."""
    if a.op in ("const", "scale"):
        return int((a.data & -a.data).bit_length() - 1) if a.data else a.width
    if a.op == "add":
        return min([_trailing_zeros(arg) if arg.op != "add" else 0 for arg in a.args])
    return _trailing_zeros(a.args[0]) if a.op == "concat" else 0


def disjoint(a: Term, b: Term) -> bool:
    """Whether one is known to have bits only below those of the other."""
    return a.max >> _trailing_zeros(b) == 0 or b.max >> _trailing_zeros(a) == 0


def by_constant(g: Graph, op: str, args: tuple[Term, ...], width: int, _: Any) -> Term | None:
    a, b = args
    if b.op != "const":
        return None
    if op == "shl":
        return g.scale(a, 1 << min(b.data, width))
    if op == "lshr":
        return g.zext(g.extract(a, b.data, width - b.data), width) if b.data < width else g.const(width, 0)
    if not _is_power_of_two(b.data):
        return None
    if op == "udiv":
        return g.op("lshr", a, g.const(width, b.data.bit_length() - 1))
    return g.op("and", a, g.const(width, b.data - 1))


def less_than(g: Graph, op: str, args: tuple[Term, ...], _: int, __: Any) -> Term | None:
    a, b = args
    if op == "slt":
        return g.ult(a, b) if max(a.max, b.max) <= ones(a.width - 1) else None
    if b.op == "const" and a.max < b.data:
        return g.true
    return g.false if a.op == "const" and a.data >= b.max else None


def masked(g: Graph, a: Term, mask: int) -> Term | None:
    """`a & mask` as slices of `a` among zeros, if the mask is one run of ones or `a` is made of parts."""
    if a.op != "concat" and not _is_power_of_two(mask + (mask & -mask)):
        return None
    parts, low = [], 0
    while low < a.width:
        kept, high = mask >> low & 1, low + 1
        while high < a.width and mask >> high & 1 == kept:
            high += 1
        parts.append(g.extract(a, low, high - low) if kept else g.const(high - low, 0))
        low = high
    return g.concat(*parts)


def extract(g: Graph, _: str, args: tuple[Term, ...], width: int, low: int) -> Term | None:
    (a,) = args
    if a.max >> low == 0:
        return g.const(width, 0)
    if width == a.width:
        return a
    if a.op == "extract":
        return g.extract(a.args[0], a.data + low, width)
    if a.op == "concat":
        pieces, start = [], 0
        for part in a.args:
            first, last = max(low, start), min(low + width, start + part.width)
            if first < last:
                pieces.append(g.extract(part, first - start, last - first))
            start += part.width
        return g.concat(*pieces)
    if a.op == "sext" and low + width <= a.args[0].width:
        return g.extract(a.args[0], low, width)
    if a.op == "sext" and low == 0:
        return g.sext(a.args[0], width)
    if a.op == "scale" and _is_power_of_two(a.data):
        shift = a.data.bit_length() - 1
        return g.extract(g.concat(g.const(shift, 0), a.args[0]), low, width)
    if a.op in ("not", "and", "or", "xor") and all(arg.op in _LAYOUT for arg in a.args):
        return g.op(a.op, *[g.extract(arg, low, width) for arg in a.args])
    if a.op == "ite" and a.args[1].op == a.args[2].op == "const":
        return g.ite(a.args[0], g.extract(a.args[1], low, width), g.extract(a.args[2], low, width))
    return _low_bits_of_sum(g, a, width) if a.op == "add" and low == 0 else None


def _low_bits_of_sum(g: Graph, a: Term, width: int) -> Term | None:
    kept = [arg for arg in a.args if arg.op not in ("scale", "const") or arg.data & ones(width)]
    if len(kept) < len(a.args):
        return g.extract(g.op("add", *kept), 0, width) if kept else g.const(width, 0)
    # Only where no slice is left behind: otherwise the two halves of a wide sum could not be joined again.
    if all((arg.args[0] if arg.op == "scale" else arg).op in _LAYOUT for arg in kept):
        narrow = [
            g.scale(g.extract(arg.args[0], 0, width), arg.data) if arg.op == "scale" else g.extract(arg, 0, width)
            for arg in kept
        ]
        return g.op("add", *narrow)
    return None


def concat(g: Graph, _: str, args: tuple[Term, ...], width: int, __: Any) -> Term:
    parts: list[Term] = []
    for part in [piece for arg in args for piece in operands_of("concat", arg)]:
        last = parts[-1] if parts else None
        if last and last.op == part.op == "const":
            parts[-1] = g.const(last.width + part.width, last.data | part.data << last.width)
        elif (
            last and last.op == part.op == "extract" and last.args == part.args and last.data + last.width == part.data
        ):
            parts[-1] = g.extract(last.args[0], last.data, last.width + part.width)
        else:
            parts.append(part)
    low = parts[0]
    if len(parts) == 1:
        return low
    if len(parts) == 2 and parts[1].max == 0:
        if low.op == "extract" and low.data == 0 and low.args[0].max <= ones(low.width):
            return g.zext(low.args[0], width)
        if low.op == "add" and low.max < ones(low.width) and (flags := counted_flags(low)):
            return g.op("add", *[g.zext(flag, width) for flag in flags])
    return (len(parts) == 2 and whole(g, *parts)) or g.node("concat", tuple(parts), width)


def halves(g: Graph, total: Term) -> Term | None:
    """`zext(low) + (zext(high) << width)` as a concatenation, so that a value that crossed lanes in halves is whole."""
    for low, shifted in (total.args, total.args[::-1]) if total.op == "add" and len(total.args) == 2 else ():
        half = total.width // 2
        if shifted.op == "scale" and shifted.data == 1 << half and half * 2 == total.width and half >= 8:
            high = shifted.args[0]
            if low.op == high.op == "concat" and not (low.max | high.max) >> half:
                return g.concat(g.extract(low, 0, half), g.extract(high, 0, half))
    return None


def counted_flags(a: Term) -> list[Term]:
    """The Booleans of which `a` counts the true ones, or none if it is not such a count."""
    summands = operands_of("add", a)
    if all(term.op == "concat" and term.max == 1 and term.args[0].width == 1 for term in summands):
        return [term.args[0] for term in summands]
    return []


def sign_extend(g: Graph, _: str, args: tuple[Term, ...], width: int, __: Any) -> Term | None:
    (a,) = args
    if a.max <= ones(a.width - 1):
        return g.zext(a, width)
    return g.sext(a.args[0], width) if a.op == "sext" else None


def count_ones(g: Graph, _: str, args: tuple[Term, ...], width: int, __: Any) -> Term | None:
    (a,) = args
    if a.op == "concat":
        return g.op("add", *[g.zext(g.op("ctpop", part), width) for part in a.args])
    return a if width == 1 else None


def count_trailing_zeros(g: Graph, _: str, args: tuple[Term, ...], width: int, __: Any) -> Term | None:
    low = args[0].args[0] if args[0].op == "concat" else None
    return g.zext(g.op("cttz", low), width) if low and low.op == "const" and low.data else None


def count_leading_zeros(g: Graph, _: str, args: tuple[Term, ...], width: int, __: Any) -> Term | None:
    high = args[0].args[-1] if args[0].op == "concat" else None
    return g.zext(g.op("ctlz", high), width) if high and high.op == "const" and high.data else None


def equal_parts(g: Graph, a: Term, b: Term) -> Term | None:
    """`a == b` part by part, if `b` is a constant or is laid out like the concatenation `a`."""
    if b.op != "const" and (b.op != "concat" or [p.width for p in a.args] != [p.width for p in b.args]):
        # Two addresses in one window have the same upper half.
        is_alike = b.op == "concat" and a.args[-1] is b.args[-1] and a.args[-1].max > 0
        return g.eq(g.concat(*a.args[:-1]), g.concat(*b.args[:-1])) if is_alike else None
    tests, low = [], 0
    for part in a.args:
        tests.append(g.eq(part, g.extract(b, low, part.width)))
        low += part.width
    return g.and_(*tests)
