"""What LLVM's uniformity analysis claims, to hold against what is so."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Literal

from smtsem.errors import InputError, Source
from smtsem.frontends.registry import language
from smtsem.records import dataclass
from smtsem.tools.opt.pipeline import Pipeline
from smtsem.tools.uniformity.survey import Judgement

Finding = Literal["wrong", "missed"]

_NAME = r'%(?:"[^"]*"|[-\w$.]+)'
_NUMBERED = r"(?m)^\s*%(\d+)\s*="


@dataclass(frozen=True, slots=True)
class Claims:
    """About one function. LLVM judges a value where it is defined, as smtsem does.

    `temporal` holds the values that it calls uniform there, but divergent where they are used after their loop.
    """

    divergent: frozenset[str]
    temporal: frozenset[str]

    def calls_uniform(self, value: Judgement) -> bool:
        return _bare(value.name) not in self.divergent

    def is_temporal(self, value: Judgement) -> bool:
        return _bare(value.name) in self.temporal

    def finding(self, value: Judgement) -> Finding | None:
        if self.calls_uniform(value):
            return "wrong" if value.verdict == "divergent" else None
        return "missed" if value.verdict == "uniform" else None


@dataclass(frozen=True, slots=True)
class Audit:
    source: Source
    """The text whose names the claims use: the user's own, unless opt numbers its values differently."""
    functions: Mapping[str, Claims]

    def claims(self, function: str) -> Claims | None:
        return self.functions.get(_bare(function))


def audit(source: Source, tool: str | None, chip: str | None) -> Audit:
    if language(source) != "llvm":
        raise InputError("--audit needs LLVM IR", hint="MLIR has no uniformity analysis to audit")
    if not re.search(r'(?m)^\s*target\s+triple\s*=\s*"(amdgcn|nvptx)', source.text):
        hint = 'without one LLVM calls everything uniform; add target triple = "amdgcn-amd-amdhsa"'
        raise InputError(f"{source.name} has no AMDGPU or NVPTX target triple", hint=hint)
    pipeline = Pipeline.of(source, "print<uniformity>", tool, chip)
    printed = pipeline.output.err
    if re.findall(_NUMBERED, source.text) != re.findall(_NUMBERED, pipeline.after.text):
        source = Source(f"{source.name} as opt prints it.ll", pipeline.after.text)
    return Audit(source, parse(printed))


def parse(printed: str) -> dict[str, Claims]:
    """Reads what `print<uniformity>` prints."""
    pieces = re.split(r"(?m)^UniformityInfo for function '(.*)':\n", printed)
    functions = {}
    for name, text in zip(pieces[1::2], pieces[2::2], strict=True):
        arguments = re.search(r"(?m)^DIVERGENT ARGUMENTS:\n((?: +DIVERGENT: .*\n)*)", text)
        divergent = re.findall(rf"(?m)^ +DIVERGENT: +({_NAME}) = ", text)
        divergent += re.findall(rf"(?m)({_NAME})$", arguments[1] if arguments else "")
        temporal = re.findall(rf"(?m)^Value +: +({_NAME}) = ", text)
        functions[name] = Claims(frozenset(map(_bare, divergent)), frozenset(map(_bare, temporal)))
    return functions


def _bare(name: str) -> str:
    """A name without its sigil, quotes and escapes."""
    name = name[1:] if name[:1] in "%@" else name
    spelled = re.sub(rb"\\([0-9A-Fa-f]{2})", lambda match: bytes.fromhex(match[1].decode()), name.strip('"').encode())
    return spelled.decode(errors="replace")
