"""Views of the operation library."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence

from smtsem.lowering.speclang.catalog import Operation
from smtsem.report import style

_SOURCES = "Follows:"
"""In an op's comment, this starts the list of the documents that it rests on."""

_WIDTH = 120


def family(op: Operation) -> str:
    """The first part of a dotted name. Other ops go by the name of their file."""
    return op.name.split(".")[0] if "." in op.name else re.sub(r".*[/\\]|\.spec$", "", op.loc.source.name)


def _families(ops: Sequence[Operation]) -> dict[str, list[Operation]]:
    found: dict[str, list[Operation]] = {}
    for op in sorted(ops, key=lambda op: (family(op), op.name)):
        found.setdefault(family(op), []).append(op)
    return found


def _comment(op: Operation) -> tuple[str, str]:
    """What the op means, and the documents that say so."""
    meaning, _, sources = " ".join(op.doc.split()).partition(_SOURCES)
    return meaning.strip(), sources.strip()


def _variants(op: Operation) -> list[str]:
    if op.disputed:
        return [f"{name} (checked by default)" for name in op.variants]
    return [f"{name} (default)" if name == op.variants[0] else name for name in op.variants]


def listing(ops: Sequence[Operation], colour: bool) -> str:
    """A line for each op, with the first sentence of its comment."""
    blocks = []
    for name, members in _families(ops).items():
        column = max(len(op.name) for op in members)
        lines = [style.paint(style.printable(name), colour, "bold")]
        for op in members:
            sentence = style.printable(re.split(r"(?<=\.) (?=[A-Z`])", _comment(op)[0])[0])
            lines.append(f"  {style.paint(op.name.ljust(column), colour, 'cyan')}  {sentence}".rstrip())
        blocks.append("\n".join(lines) + "\n")
    return "\n".join(blocks)


def definition(op: Operation, colour: bool) -> str:
    """The op as it is written, with its variants and open points, and then the ops that it calls."""

    def section(title: str, lines: Sequence[str]) -> list[str]:
        return ["", style.paint(title, colour, "bold"), *map(style.printable, lines)] if lines else []

    lines = [style.paint(style.printable(f"{op.loc.source.name}:{op.loc.line}"), colour, "dim")]
    lines += [style.paint(style.printable(f"# {line}".rstrip()), colour, "green") for line in op.doc.splitlines()]
    lines.append(style.printable(op.text))
    lines += section(f"Variants (--variant {op.name}=NAME)", [f"  {name}" for name in _variants(op)])
    lines += section("Open points", [f"  {point}" for point in op.open_points])
    lines += section("It calls", ["\n\n".join(op.helpers.values())] if op.helpers else [])
    return "\n".join(lines) + "\n"


def markdown(ops: Sequence[Operation]) -> str:
    """A reference: for each family its ops, and then their open points, numbered."""
    blocks = []
    for name, members in _families(ops).items():
        points = list(dict.fromkeys(point for op in members for point in op.open_points))
        blocks.append(f"## {style.markdown(name)}")
        for op in members:
            meaning, sources = _comment(op)
            numbers = sorted(points.index(point) + 1 for point in op.open_points)
            facts = [
                sources and f"Follows {_prose(sources)}",
                f"Variants: {', '.join(_variants(op))}." if op.variants else "",
                f"Open points: {', '.join(map(str, numbers))}." if numbers else "",
            ]
            blocks.append(f"### {style.markdown(op.name)}")
            blocks.append(textwrap.indent(_wrap(style.printable(op.signature), "    ", _WIDTH - 4), "    "))
            blocks += [_wrap(text) for text in (_prose(meaning), " ".join(filter(None, facts))) if text]
        if points:
            blocks.append(f"### Open points of {style.markdown(name)}")
            blocks.append("\n".join(f"{number}. {_prose(point)}" for number, point in enumerate(points, 1)))
    return "\n\n".join(blocks) + "\n"


def _wrap(text: str, indent: str = "", width: int = _WIDTH) -> str:
    return textwrap.fill(text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)


def _prose(text: str) -> str:
    """Text in which only `code` is markup."""
    parts = re.split(r"(`[^`]+`)", style.printable(text))
    return "".join(part if index % 2 else style.markdown(part) for index, part in enumerate(parts))


def data(ops: Sequence[Operation]) -> dict[str, object]:
    return {"version": 1, "operations": [_record(op) for op in ops]}


def _record(op: Operation) -> dict[str, object]:
    meaning, sources = _comment(op)
    return {
        "name": op.name,
        "family": family(op),
        "signature": op.signature,
        "meaning": meaning,
        "follows": sources,
        "variants": list(op.variants),
        "open_points": list(op.open_points),
        "definition": op.text,
        "file": op.loc.source.name,
        "line": op.loc.line,
    }
