"""Houdini (Flanagan and Leino, 2001): the largest subset of candidate invariants that is inductive."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

Candidate = TypeVar("Candidate")


def houdini(
    candidates: Iterable[Candidate],
    holds_on_entry: Callable[[Candidate], bool],
    assuming: Callable[[list[Candidate]], Callable[[Candidate], bool] | None],
) -> list[Candidate] | None:
    """`assuming(kept)` gives a test of whether an iteration preserves a candidate when all of `kept` hold before it.

    It may return None to give up. Its last call is with the result.
    """
    kept = [candidate for candidate in dict.fromkeys(candidates) if holds_on_entry(candidate)]
    while (is_preserved := assuming(kept)) is not None:
        survivors = [candidate for candidate in kept if is_preserved(candidate)]
        if len(survivors) == len(kept):
            return kept
        kept = survivors
    return None
