"""How large a spec may be. docs/limits.md states the same numbers."""

from collections.abc import Iterator
from contextlib import contextmanager

from smtsem.errors import InputError, Location

MAX_WIDTH = 4096
MAX_MEMBERS = 256
MAX_NESTING = 60
MAX_DEPTH = 32
MAX_ITERATIONS = 4096
MAX_STATEMENTS = 200_000
MAX_REWRITES = 4096


@contextmanager
def bounded_stack(loc: Location | None) -> Iterator[None]:
    """Nesting and call depth are limited one by one. Together they can still be too much for Python's stack."""
    try:
        yield
    except RecursionError:
        raise InputError("blocks, expressions and op calls are nested too deeply here", loc) from None
