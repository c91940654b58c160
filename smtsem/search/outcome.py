"""What the checker is told, and what it answers."""

from __future__ import annotations

from dataclasses import dataclass

from smtsem.interpreter.world import World
from smtsem.ir.problem import Verdict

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
    """Keep the obligations of a proof."""


@dataclass(frozen=True, slots=True)
class Obligation:
    """A formula that a proof needs to be unsatisfiable."""

    name: str
    method: str
    smtlib: str | None
    """None where the term graph reduced it to false, so that no solver saw it."""


@dataclass(frozen=True, slots=True)
class Outcome:
    verdict: Verdict
    reason: str = ""
    """Why it is refuted or vacuous, what is unsupported, or what is left open and what to try."""
    method: str = ""
    counterexample: World | None = None
    """Replayed, and confirmed against every choice of the source. Not yet shrunk."""
    witness: World | None = None
    """For a proof: a world that meets the precondition, in which the source has no UB."""
    assumptions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    obligations: tuple[Obligation, ...] = ()
    rules: frozenset[str] = frozenset()
    """With `Options.record`: the names of the term rules and laws that the proof used."""
