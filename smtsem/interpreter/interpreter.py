"""Runs one side of a problem in a world."""

from __future__ import annotations

from smtsem.interpreter.machine import FUEL, Machine
from smtsem.interpreter.runs import Chooser, Run
from smtsem.interpreter.world import World
from smtsem.ir.problem import Problem

__all__ = ["Run", "run"]


def run(
    problem: Problem, side: str, world: World, trace: bool = False, *, chooser: Chooser | None = None, fuel: int = FUEL
) -> Run:
    """`side` is "source", "target" or "precondition". The world makes the choices, unless `chooser` is given."""
    if trace:
        from smtsem.interpreter.trace import Tracer

        return Tracer(problem, side, world, chooser, fuel).start()
    return Machine(problem, side, world, chooser, fuel).start()
