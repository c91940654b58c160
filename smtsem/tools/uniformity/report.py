"""Surveys as text and as JSON."""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from smtsem.checks.uniformity.witnesses import Leaves, Witness
from smtsem.interpreter.lanes import Bits
from smtsem.ir.integers import signed
from smtsem.ir.types import Int, Scalar, Type, leaves
from smtsem.report.data import VERSION
from smtsem.report.style import count, paint, printable
from smtsem.tools.uniformity.audit import Claims
from smtsem.tools.uniformity.survey import Judgement, Survey, Verdict

Row = tuple[Survey, Claims | None]

_TONES = {"uniform": "green", "divergent": "cyan", "bounded": "yellow", "unknown": "yellow"}
_FINDINGS = {"wrong": ("LLVM calls it uniform", "red"), "missed": ("LLVM misses it", "yellow")}
_FLOATS = {"f16": "<e", "f32": "<f", "f64": "<d"}
_NAME_WIDTH = 24
_LEAVES_SHOWN = 4


def text(survey: Survey, claims: Claims | None, colour: bool) -> str:
    lines = [paint(printable(f"{survey.file}: {survey.name}, {count(survey.lanes, 'lane')}"), colour, "bold")]
    if survey.failure:
        lines.append(f"  {paint(printable(survey.failure), colour, 'yellow')}")
    width = min(_NAME_WIDTH, max((len(value.name) for value in survey.values), default=0))
    digits = len(str(max((value.line for value in survey.values), default=0)))
    for value in survey.values:
        verdict = paint(f"{value.verdict:9}", colour, _TONES[value.verdict])
        remarks = "; ".join(_remarks(value, claims, survey.lanes, colour))
        lines.append(f"  {value.line:{digits}}  {printable(value.name):{width}}  {verdict}  {remarks}".rstrip())
    lines += [f"  assumes {printable(assumption)}" for assumption in survey.assumptions]
    return "".join(f"{line}\n" for line in lines) + "\n"


def _remarks(value: Judgement, claims: Claims | None, lanes: int, colour: bool) -> Iterator[str]:
    if claims and (finding := claims.finding(value)):
        words, tone = _FINDINGS[finding]
        yield paint(words, colour, "bold", tone)
    if claims and claims.is_temporal(value) and value.verdict == "uniform":
        yield "in each iteration (LLVM notes that it need not be after the loop)"
    if value.witness:
        yield printable(_witness(value, value.witness, lanes))
    if value.reason:
        yield printable(value.reason)


def _witness(value: Judgement, witness: Witness, lanes: int) -> str:
    low, high = witness.lanes
    said = f"{_pair(value.type, *witness.values)} in lanes {low} and {high}"
    if witness.iterations:
        said += f", iteration {'.'.join(str(number + 1) for number in witness.iterations)}"
    given = [f"{name} = {_pair(*held)}" for name, held in witness.inputs.items() if held[1] != held[2]]
    if given and value.name not in witness.inputs:
        said += f", where {', '.join(given)}"
    if witness.active != witness.lanes:
        said += (
            " (all active)" if len(witness.active) == lanes else f" (active {sum(1 << k for k in witness.active):#x})"
        )
    return said


def _pair(type_: Type, one: Leaves, other: Leaves) -> str:
    return f"{_value(type_, one)} vs {_value(type_, other)}"


def _value(type_: Type, bits: Leaves) -> str:
    shown = [_scalar(leaf, item) for leaf, item in zip(leaves(type_), bits, strict=True)]
    if len(shown) == 1:
        return shown[0]
    return f"<{', '.join(shown[:_LEAVES_SHOWN])}{', ...' * (len(shown) > _LEAVES_SHOWN)}>"


def _scalar(leaf: Scalar, bits: Bits) -> str:
    if bits is None:
        return "poison"
    if code := _FLOATS.get(str(leaf)):
        (number,) = struct.unpack(code, bits.to_bytes(leaf.width // 8, "little"))
        return f"{number:.9g}" if leaf.width < 64 else repr(number)
    small = signed(bits, leaf.width) if leaf.width > 1 else bits
    return str(small) if isinstance(leaf, Int) and abs(small) < 1 << 16 else f"{bits:#x}"


def summary(rows: Sequence[Row], audited: bool, colour: bool) -> str:
    tally = Counter(value.verdict for survey, _ in rows for value in survey.values)
    line = ", ".join(f"{tally[verdict]} {verdict}" for verdict in get_args(Verdict) if tally[verdict]) or "no values"
    if failed := sum(bool(survey.failure) for survey, _ in rows):
        line += f"; {count(failed, 'function')} not judged"
    if audited:
        found = findings(rows)
        line += f"; LLVM wrongly calls {found['wrong']} uniform, and misses {found['missed']}"
    return paint(line, colour, "bold") + "\n"


def findings(rows: Sequence[Row]) -> Counter[str | None]:
    return Counter(claims.finding(value) for survey, claims in rows if claims for value in survey.values)


def document(rows: Sequence[Row], interrupted: bool) -> dict[str, Any]:
    functions = [
        {
            "file": survey.file,
            "line": survey.line,
            "name": survey.name,
            "lanes": survey.lanes,
            "failure": survey.failure or None,
            "assumptions": list(survey.assumptions),
            "values": [_value_data(value, claims) for value in survey.values],
        }
        for survey, claims in rows
    ]
    return {"version": VERSION, "functions": functions, "interrupted": interrupted}


def _value_data(value: Judgement, claims: Claims | None) -> dict[str, Any]:
    data: dict[str, Any] = {"name": value.name, "line": value.line, "verdict": value.verdict, "reason": value.reason}
    data["witness"] = (witness := value.witness) and {
        "active": list(witness.active),
        "lanes": list(witness.lanes),
        "values": [_bits_data(bits) for bits in witness.values],
        "iterations": list(witness.iterations),
        "inputs": {name: [_bits_data(bits) for bits in held[1:]] for name, held in witness.inputs.items()},
    }
    if claims:
        data["llvm"] = "uniform" if claims.calls_uniform(value) else "divergent"
        data["temporal"] = claims.is_temporal(value)
        data["finding"] = claims.finding(value)
    return data


def _bits_data(bits: Leaves) -> object:
    shown = ["poison" if item is None else item for item in bits]
    return shown[0] if len(shown) == 1 else shown
