"""How large LLVM IR and MLIR may be. docs/limits.md states the same numbers."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from smtsem.errors import InputError, Location

MAX_NESTING = 100
MAX_CALL_DEPTH = 64
MAX_MEMBERS = 4096
MAX_EXPANSION = 100_000
"""Named types and aliases that mention each other twice over would grow exponentially."""

TOO_DEEP = f"nested more than {MAX_NESTING} deep"


@contextmanager
def bounded_stack(loc: Location) -> Iterator[None]:
    """Nesting and call depth are limited one by one. Together they can still be too much for Python's stack."""
    try:
        yield
    except RecursionError:
        raise InputError("types, regions and calls are nested too deeply here", loc) from None
