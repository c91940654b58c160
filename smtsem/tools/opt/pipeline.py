"""A pipeline of passes over one file: its result, and the text after each pass that changes something."""

from __future__ import annotations

import os
import re
import shlex
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from smtsem.errors import InputError, Source
from smtsem.frontends.loading import from_text
from smtsem.frontends.registry import language
from smtsem.tools.opt import tools


class Step(NamedTuple):
    """The whole file after a pass."""

    name: str
    text: Source


class _Manner(NamedTuple):
    """How to talk to a tool."""

    extension: str
    always: tuple[str, ...]
    dumping: tuple[str, ...]
    banner: str


_MANNERS = {
    "llvm": _Manner(
        ".ll",
        ("-S",),
        ("-print-changed=quiet", "-print-module-scope", "-disable-output"),
        r"(?m)^(?:; )?\*\*\* IR (?:Dump After (.+?) on .*|.*) \*\*\*\n",
    ),
    "mlir": _Manner(
        ".mlir",
        (),
        (
            "--mlir-print-ir-after-all",
            "--mlir-print-ir-after-change",
            "--mlir-print-ir-module-scope",
            "--mlir-disable-threading",
        ),
        r"(?m)^// -----// IR Dump After (?:.*? \(([\w-]+)\))?.* //----- //\n",
    ),
}
_SPLIT = r"(?m)^// -----[ \t]*$"


@dataclass(frozen=True)
class Pipeline:
    source: Source
    tool: tools.Tool
    passes: tuple[str, ...]
    """The arguments that select the passes."""
    context: tuple[str, ...] = ()
    """The arguments that every run of the tool needs."""

    @classmethod
    def of(cls, source: Source, passes: str, tool: str | None = None, chip: str | None = None) -> Pipeline:
        kind = language(source)
        if kind not in _MANNERS:
            raise InputError(f"{source.name} is a spec, and passes run on LLVM IR or MLIR", hint="use 'smtsem check'")
        arguments = _arguments(kind, passes.strip())
        context = []
        if kind == "llvm" and chip:
            context.append(f"-mcpu={chip}")
        if kind == "mlir" and re.search(_SPLIT, source.text):
            context.append("--split-input-file")
        names = {argument.lstrip("-").partition("=")[0] for argument in arguments}
        context = [flag for flag in context if flag.lstrip("-").partition("=")[0] not in names]
        return cls(source, tools.find(kind, tool), tuple(arguments), tuple(context))

    @property
    def _manner(self) -> _Manner:
        return _MANNERS[language(self.source)]

    def _run(self, source: Source, *arguments: str) -> tools.Output:
        always = [flag for flag in self._manner.always if flag not in arguments]
        return self.tool.run(source, [*always, *self.context, *arguments])

    def _text(self, label: str, text: str) -> Source:
        stem = os.path.splitext(os.path.basename(self.source.name))[0].strip("<>")
        return from_text(f"{stem}.{re.sub(r'[^A-Za-z0-9-]+', '-', label).strip('-')}{self._manner.extension}", text)

    @cached_property
    def output(self) -> tools.Output:
        return self._run(self.source, *self.passes)

    @cached_property
    def after(self) -> Source:
        text = self.output.out
        if not text.strip():
            raise InputError(f"{self.tool.name} printed no IR", hint="leave out flags that redirect its output")
        return self._text("after", text)

    @cached_property
    def reprinted(self) -> Source:
        """The input as the tool prints it, which tells a change from a difference in spelling."""
        context = [argument for argument in self.passes if re.match(_CONTEXT, argument)]
        return self._text("0", self._run(self.source, *context).out)

    @cached_property
    def steps(self) -> list[Step]:
        """From `reprinted` to `after`. If the tool does not show its steps, there is only one."""
        shown = []
        if "--split-input-file" not in (*self.context, *self.passes):
            pieces = re.split(self._manner.banner, self._run(self.source, *self.passes, *self._manner.dumping).err)
            shown = [(name, text) for name, text in zip(pieces[1::2], pieces[2::2], strict=True) if name]
        steps = [
            Step(name, self._text(f"{n}-{name}", _without_remarks(text))) for n, (name, text) in enumerate(shown, 1)
        ]
        is_complete = bool(steps) and steps[-1].text.text.strip() == self.after.text.strip()
        return steps if is_complete else [*steps, Step("", self.after)]


_CONTEXT = r"--?(mtriple=|mcpu=|mattr=|data-layout=|allow-unregistered-dialect|split-input-file|load-[\w-]*plugin=)"


def _without_remarks(text: str) -> str:
    """Diagnostics share standard error with the dumps."""
    return re.split(r"(?m)^(?:<stdin>:\d+:\d+: |warning: |remark: )", text, maxsplit=1)[0]


def _arguments(kind: str, passes: str) -> list[str]:
    """Flags are passed on as they are. Anything else is a pipeline, or for mlir-opt also a list of pass names."""
    if not passes:
        raise InputError("--passes is empty", hint="for example --passes instcombine, or for MLIR --passes cse")
    if passes.startswith("-"):
        try:
            return shlex.split(passes)
        except ValueError as error:
            raise InputError(f"cannot split --passes into flags: {str(error).lower()}") from None
    if kind == "llvm":
        return [f"-passes={passes}"]
    if re.fullmatch(r"[\w\s,-]+", passes):
        return [f"--{name.lstrip('-')}" for name in passes.replace(",", " ").split()]
    if re.fullmatch(r"[\w-]+=.*", passes):
        return [f"--{passes}"]
    anchored = passes.startswith(("builtin.module(", "any("))
    return [f"--pass-pipeline={passes if anchored else f'builtin.module({passes})'}"]
