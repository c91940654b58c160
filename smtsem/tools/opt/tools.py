"""Finds the user's opt, mlir-opt or spirv-opt."""

from __future__ import annotations

import os
import shutil

from smtsem.errors import InputError
from smtsem.frontends.programs import PREFERRED_VERSION, Tool, on_path

_PROGRAMS = {"llvm": "opt", "mlir": "mlir-opt", "spirv": "spirv-opt"}


def find(language: str, given: str | None = None) -> Tool:
    """The tool that the user gave, or else the one on PATH."""
    if given is not None:
        if found := shutil.which(given):
            return Tool(found)
        raise InputError(f"cannot run {given}: {'not a program' if os.path.exists(given) else 'no such program'}")
    program = _PROGRAMS[language]
    found = on_path(program)
    if not found:
        package = "SPIRV-Tools" if language == "spirv" else f"LLVM {PREFERRED_VERSION}"
        raise InputError(f"no {program} on PATH", hint=f"install {package}, or give --tool PATH")
    return Tool(found)
