"""The entry point: does the target refine the source, and does a proof of that say anything?"""

from __future__ import annotations

from dataclasses import replace

from smtsem.checks import vacuity
from smtsem.ir.problem import Problem
from smtsem.kernel.symbolic.context import Deadline, deep_recursion
from smtsem.search.decide import refines
from smtsem.search.outcome import Options, Outcome


def decide(problem: Problem, options: Options) -> Outcome:
    """Raises `InputError` if a `choose` can have nothing to choose from."""
    deadline = Deadline(options.timeout)
    with deep_recursion():
        outcome = refines(problem, options, deadline)
        if outcome.verdict != "proved":
            return outcome
        return vacuity.examine(problem, outcome, lambda other: refines(other, replace(options, record=False), deadline))
