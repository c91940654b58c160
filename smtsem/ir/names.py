"""The names under which a run looks up what it does not compute. Each names a function of the arguments shown.

Both executors use them, so a solver's model is a world that the concrete interpreter can replay. The names hold a
space or a bracket, which keeps them apart from the names of inputs.
"""

from collections.abc import Sequence

ACTIVE = "entry mask"
"""(lane: i32) -> i1"""

MEMORY = "memory at"
"""(epoch: i32, address: i64) -> one cell, and `poison_of` it. The epoch counts the observations that wrote memory."""

PROBE = "probe address"
"""() -> i64: the cell at which the solver shows that the sides differ. The interpreter never asks for it."""
PROBE_REGION = "probe region"
"""() -> i6: the number of that cell's region."""

ANY_NAN, OTHER_ZERO = " payload", " zero"
"""Suffixes for the name of a `choice`: of any float that may be the NaN, and of whether a fold flips its zero."""

UNWRITTEN = "shared unwritten cell"
"""() -> i64: the one cell of uninitialised memory that the solver follows. The interpreter follows them all."""


def poison_of(name: str) -> str:
    """Whether the value of `name` is poison, as an i1 function of the same arguments."""
    return f"{name} is poison"


def leaf(name: str, index: int, count: int) -> str:
    """One leaf of an input: (lane: i32), or () if the input is uniform."""
    return name if count == 1 else f"{name}[{index}]"


def shared(name: str) -> str:
    """(the arguments of the `Shared` instruction)"""
    return f"shared {name}"


def result(index: int, width: int) -> str:
    """(lane: i32, position: i32): result `index` of the lane's observation at that position, and `poison_of` it."""
    return f"result {index} i{width}"


def choice(side: str, trail: Sequence[int]) -> str:
    """(lane: i32), or () for one choice in the wave. A lane choice that is not allowed means the lowest that is."""
    return f"{side} choice {'.'.join(map(str, trail))}"


def is_shared(name: str) -> bool:
    """Whether the name is that of a shared unknown, of memory or of an observation's result."""
    return name.startswith(("shared ", "result ", MEMORY))
