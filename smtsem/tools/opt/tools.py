"""Finds the user's opt or mlir-opt."""

from __future__ import annotations

import os
import shutil

from smtsem.errors import InputError
from smtsem.frontends.programs import PREFERRED_VERSION, Tool, on_path

_PROGRAMS = {"llvm": "opt", "mlir": "mlir-opt"}


def find(language: str, given: str | None = None) -> Tool:
    """The tool that the user gave, or else the one on PATH."""
    if given is not None:
        if found := shutil.which(given):
            return Tool(found)
        raise InputError(f"cannot run {given}: {'not a program' if os.path.exists(given) else 'no such program'}")
    program = _PROGRAMS[language]
    found = on_path(program)
    if not found:
        raise InputError(f"no {program} on PATH", hint=f"install LLVM {PREFERRED_VERSION}, or give --tool PATH")
    return Tool(found)
