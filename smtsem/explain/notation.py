"""Values and sets of lanes as people write them. Whatever is shown can be read back."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from smtsem.errors import InputError
from smtsem.interpreter import floats
from smtsem.interpreter.lanes import Bits, members
from smtsem.ir import types
from smtsem.ir.integers import signed
from smtsem.ir.problem import Problem
from smtsem.ir.types import Float, Int, Scalar, Struct, Type, Vector

POISON = "poison"
_DECIMAL = r"([-+]?)(?=\.?\d)(\d{0,400})(?:\.(\d{0,400}))?(?:e([-+]?\d{1,4}))?"


def runs(lanes: Iterable[int]) -> list[str]:
    """Ascending lanes as "0-15", "17" and so on."""
    groups = [[lane for _, lane in group] for _, group in groupby(enumerate(lanes), lambda pair: pair[1] - pair[0])]
    return [f"{group[0]}-{group[-1]}" if len(group) > 1 else str(group[0]) for group in groups]


def lane_list(lanes: Sequence[int]) -> str:
    """As in "lane 3" or "lanes 0-15, 32-47". A pattern that repeats is written "0-1, 4-5, ..., 60-61"."""
    parts = runs(lanes)
    if len(parts) > 4 and len(lanes) % len(parts) == 0:
        length = len(lanes) // len(parts)
        period = lanes[length] - lanes[0]
        if list(lanes) == [lanes[0] + period * run + k for run in range(len(parts)) for k in range(length)]:
            parts = [*parts[:2], "...", parts[-1]]
    return f"lane{'s' * (len(lanes) > 1)} {', '.join(parts)}" if lanes else "no lane"


def read_lanes(text: str, lanes: int) -> list[int]:
    """`all`, a list such as `0-15,32`, or a mask such as `0xff` or `0b101`."""
    text = text.strip().lower()
    if text in ("all", "full"):
        return list(range(lanes))
    if re.fullmatch(r"0x[0-9a-f]{1,64}|0b[01]{1,256}", text):
        found = set(members(int(text, 0)))
    else:
        found = set()
        for part in re.split(r"[,\s]+", text):
            match = re.fullmatch(r"([0-9]{1,4})(?:-([0-9]{1,4}))?", part)
            if not match or int(match[1]) > int(match[2] or match[1]):
                raise InputError(f"'{text}' is not a set of lanes", hint="write 0-15,32 or a mask such as 0xff, or all")
            found.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    if found and max(found) >= lanes:
        raise InputError(f"there is no lane {max(found)} in a wave of {lanes}")
    return sorted(found)


def show(type_: Type, parts: Iterable[Bits]) -> str:
    """A value, given the bits of each leaf."""
    return _show(type_, iter(parts))


def addresses(held: Mapping[int, Bits], lanes: int) -> tuple[str, ...]:
    """A cell for each lane. Many that are evenly spaced all read like "0x1000+4*lane", and so share a column."""
    texts = {lane: POISON if bits is None else hex(bits) for lane, bits in held.items()}
    known = [(lane, bits) for lane, bits in held.items() if bits is not None]
    if len(known) == len(held) > 4:
        (first, start), (second, following) = known[:2]
        stride = (following - start) // (second - first)
        base = start - stride * first
        if stride and base >= 0 and all(bits == base + stride * lane for lane, bits in known):
            texts = dict.fromkeys(held, f"{base:#x}{stride:+}*lane")
    return tuple(texts.get(lane, "") for lane in range(lanes))


def _show(type_: Type, parts: Iterator[Bits]) -> str:
    if isinstance(type_, Vector | Struct):
        inner = ", ".join(_show(member, parts) for member in types.members(type_))
        return f"<{inner}>" if isinstance(type_, Vector) else f"{{{inner}}}"
    bits = next(parts)
    if bits is None:
        return POISON
    if isinstance(type_, Float):
        return _show_float(type_, bits)
    number = signed(bits, type_.width) if type_.width >= 8 else bits
    return str(number) if isinstance(type_, Int) and abs(number) < 10_000 else hex(bits)


def _show_float(f: Float, bits: int) -> str:
    """The fewest digits that read back as the same bits. A NaN with a payload is shown by its bits."""
    sign = "-" if bits & floats.sign_bit(f) else ""
    if floats.is_nan(f, bits):
        return f"{sign}nan" if bits == _read_float(f, f"{sign}nan") else f"nan:{bits:#x}"
    if floats.is_infinite(f, bits):
        return f"{sign}inf"
    size = math.ldexp(*floats.unpack(f, floats.magnitude(f, bits)))
    rounded = (f"{sign}{float(f'{size:.{digits}e}')!r}" for digits in range(17))
    return next(text for text in rounded if _read_float(f, text) == bits)


def _read_float(f: Float, text: str) -> int | None:
    sign, word = floats.sign_bit(f) if text.startswith("-") else 0, text.lstrip("+-")
    if word in ("inf", "nan"):
        return sign | floats.infinity(f) | (word == "nan") << (f.fraction - 1)
    if match := re.fullmatch(r"(?:nan:)?(0x[0-9a-f]+)", text):
        return bits if not (bits := int(match[1], 16)) >> f.width else None
    if not (match := re.fullmatch(_DECIMAL, text, re.ASCII)):
        return None
    exponent = int(match[4] or 0) - len(match[3] or "")
    return sign | floats.ratio(f, int(match[2] + (match[3] or "")) * 10 ** max(exponent, 0), 10 ** max(-exponent, 0))


def read_scalar(leaf: Scalar, text: str) -> Bits:
    word = text.strip().lower()
    if word == POISON:
        return None
    if isinstance(leaf, Float):
        if (bits := _read_float(leaf, word)) is None:
            raise InputError(f"'{text}' is not a value of type {leaf}", hint="write 1.5, -inf, nan, 0x bits or poison")
        return bits
    if word in ("true", "false") and leaf.width == 1:
        return int(word == "true")
    if not re.fullmatch(r"[-+]?(0x[0-9a-f]+|0b[01]+|[0-9]{1,4000})", word):
        raise InputError(f"'{text}' is not a value of type {leaf}", hint="write an integer or poison")
    return fitted(leaf, int(word, 0 if "x" in word or "b" in word else 10))


def fitted(leaf: Scalar, number: int) -> int:
    """The bits of a number that fits the type, signed or unsigned."""
    if not -(1 << (leaf.width - 1)) <= number < 1 << leaf.width:
        raise InputError(f"{number if abs(number) < 1 << 128 else 'the number'} does not fit {leaf}")
    return number % (1 << leaf.width)


def read(type_: Type, text: str) -> tuple[Bits, ...]:
    """The bits of each leaf. One scalar stands for all of them."""
    leaves = types.leaves(type_)
    words = re.sub(r"[<>{}]", "", text).split(",")
    if len(words) not in (1, len(leaves)):
        raise InputError(f"'{text}' is not a value of type {type_}", hint=f"that has {len(leaves)} elements")
    return tuple(read_scalar(leaf, words[index % len(words)]) for index, leaf in enumerate(leaves))


def lane_name(problem: Problem, lane: int) -> str:
    """In a whole workgroup, a lane of the problem is a work-item."""
    wave = problem.sharing.wave
    return f"work-item {lane} (lane {lane % wave} of wave {lane // wave})" if wave else f"lane {lane}"
