"""The transitive closure of a relation."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def reachable(roots: Iterable[T], successors: Callable[[T], Iterable[T]]) -> set[T]:
    """The roots included."""
    seen = set(roots)
    work = list(seen)
    while work:
        fresh = set(successors(work.pop())) - seen
        seen |= fresh
        work += fresh
    return seen
