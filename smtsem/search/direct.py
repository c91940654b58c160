"""The plain encoding, one term for each lane with no simplification: a baseline, and a check on the shortcuts."""

from __future__ import annotations

from smtsem.ir.problem import Problem
from smtsem.kernel.encodings.per_lane import LIMIT, PerLane
from smtsem.kernel.solver.smtlib import write
from smtsem.kernel.symbolic.context import Context, Deadline, deep_recursion
from smtsem.kernel.symbolic.unrolling import Unroll
from smtsem.kernel.vc import Sides
from smtsem.search.drafting import draft


def smtlib(problem: Problem, bound: int | None = None, *, guess: bool = True, terms: int = LIMIT) -> str:
    """A script that is unsatisfiable if the target refines the source and no loop needs more than `bound` iterations.

    The bound defaults to one iteration for each lane. With `guess` the source copies the target's choices, and
    otherwise they are quantified. Raises `TooLarge` past that many `terms`.
    """
    assert problem.lanes
    context = Context(problem, Deadline(float("inf")), simplify=False)
    with deep_recursion():
        unroll = Unroll(bound or problem.lanes + 1)
        sides = draft(context, unroll).sides if guess else Sides.quantified(context, unroll)
        encoding = PerLane(context, observed=sides.observed)
        encoding.limit = terms
        return write(encoding.g, encoding.term(sides.fails(), {}), forall=sides.forall).text
