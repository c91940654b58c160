"""Guesses why a loop ends."""

from __future__ import annotations

from collections.abc import Iterator

from smtsem.kernel.loops.iteration import Iteration
from smtsem.kernel.loops.plan import Decreases, LaneLeaves, Ranking
from smtsem.kernel.planned import PlannedExecutor
from smtsem.kernel.terms.term import operands_of


def rankings(x: PlannedExecutor, it: Iteration) -> Iterator[Ranking]:
    """A lane leaves in each iteration, or the two sides of a comparison in the exit test close in on each other."""
    g = x.g
    yield LaneLeaves()
    for test in operands_of("and", it.step.stays(g)):
        comparison = test.args[0] if test.op == "not" else test
        if comparison.op in ("ult", "slt", "eq") and (comparison.op, test.op) != ("eq", "eq"):
            a, b = comparison.args
            gaps = [g.sub(b, a)] if test is comparison else [g.sub(a, b)]
            if comparison.op == "eq":
                gaps.append(g.sub(b, a))
            yield from [Decreases(gap) for gap in gaps if x.admits(gap, gap.width, state=it.next)]
