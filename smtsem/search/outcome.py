"""What the checker is told, and what it answers."""

from __future__ import annotations

from typing import TYPE_CHECKING

from smtsem.interpreter.world import World
from smtsem.ir.problem import Verdict
from smtsem.records import dataclass

if TYPE_CHECKING:
    from smtsem.kernel.check import Proved

SHORTCUTS = frozenset({"simplify", "sampling", "size-free", "few-lanes", "abstraction", "cut-points", "induction"})


@dataclass(frozen=True, slots=True)
class Options:
    timeout: float = 30.0
    unroll: int | None = None
    """Iterations of each loop to follow. None raises the bound until it is enough or time is up."""
    without: frozenset[str] = frozenset()
    """The `SHORTCUTS` to switch off. They change how long a verdict takes, never what it is."""
    every_size: bool = True
    """With no size fixed and no size-free proof: go through the sizes one by one, or if False, answer `unknown`."""
    record: bool = False
    """Keep the scripts of a proof's obligations."""


@dataclass(frozen=True, slots=True)
class Outcome:
    verdict: Verdict
    reason: str = ""
    """Why it is refuted or vacuous, what is unsupported, or what is left open and what to try."""
    method: str = ""
    """For people to read. Code asks `proof`."""
    counterexample: World | None = None
    """Replayed, and confirmed against every choice of the source. Not yet shrunk."""
    witness: World | None = None
    """For a proof: a world that meets the precondition, in which the source has no UB."""
    assumptions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    proof: Proved | None = None

    def __post_init__(self) -> None:
        assert self.proof or self.verdict not in ("proved", "vacuous"), "only the kernel proves"
