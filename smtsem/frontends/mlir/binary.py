"""MLIR bytecode, which is recognised only to say how to convert it."""

from __future__ import annotations

from smtsem.errors import InputError


def to_text(data: bytes, name: str) -> str:
    raise InputError(f"{name} is MLIR bytecode", hint="pass it through mlir-opt to get the text")
