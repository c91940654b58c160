"""How to talk to llc, whose output is checked as PTX."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cached_property
from typing import Self

from smtsem.errors import InputError, Source
from smtsem.frontends.llvm.reader import parse
from smtsem.lowering.target import parse_triple
from smtsem.tools.opt.llvm import OptPipeline
from smtsem.tools.opt.pipeline import Step


class LlcPipeline(OptPipeline):
    EXTENSION = ".ptx"

    @staticmethod
    def flags_for(passes: str) -> list[str]:
        raise InputError("llc takes flags, and no pipeline", hint="for example --passes=-O3")

    def for_machine(self, chip: str | None, lanes: int | None) -> Self:
        """NVPTX has one chip and one version of PTX for a whole module, and takes neither from the functions."""
        found = super().for_machine(chip, lanes)
        context, text = [flag for flag in found.context if flag != "-S"], found.source.text
        given = {
            name: value for name, _, value in (flag.lstrip("-").partition("=") for flag in (*context, *found.passes))
        }
        if (
            parse_triple(given.get("mtriple") or given.get("march") or parse(found.source).triple).architecture
            != "nvptx"
        ):
            raise InputError(f"{self.source.name} is not for NVPTX, and smtsem reads no other output of llc")
        if "mcpu" not in given and (stated := re.search(r'"target-cpu"\s*=\s*"(sm_\w+)"', text)):
            context.append(f"-mcpu={stated[1]}")
        if "mattr" not in given and (versions := re.findall(r"\+ptx(\d{2,3})\b", text)):
            context.append(f"-mattr=+ptx{max(map(int, versions))}")
        return replace(found, context=tuple(context))

    @cached_property
    def before(self) -> Source:
        triple = next((flag.partition("=")[2] for flag in (*self.passes, *self.context) if "-mtriple=" in flag), "")
        if not triple or parse(self.source).triple == triple:
            return self.source
        return Source(self.source.name, f'{self.source.text}target triple = "{triple}"\n')

    @cached_property
    def reprinted(self) -> Source:
        return self.before

    def steps(self, every_pass: bool = False) -> list[Step]:
        return [Step(self.tool.name, self.after)]
