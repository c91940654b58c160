"""Bitcode, which llvmlite turns into text."""

from __future__ import annotations

from smtsem.errors import InputError


def to_text(data: bytes, name: str = "the file") -> str:
    try:
        from llvmlite import binding
    except ImportError:
        raise InputError(
            f"{name} is LLVM bitcode, and reading that needs llvmlite",
            hint="install smtsem[bitcode], or convert the file with llvm-dis",
        ) from None
    try:
        return str(binding.parse_bitcode(data))
    except RuntimeError as error:
        reason = str(error).strip().splitlines()[-1]
        raise InputError(
            f"cannot read the bitcode in {name}: {reason}", hint="convert it with the llvm-dis of its own release"
        ) from None
