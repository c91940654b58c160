"""The arguments that a loop ends."""

from __future__ import annotations

from collections.abc import Mapping

from smtsem.kernel.loops.iteration import Iteration
from smtsem.kernel.loops.plan import Decreases, LaneLeaves
from smtsem.kernel.plan import Inapplicable
from smtsem.kernel.planned import PlannedExecutor
from smtsem.kernel.terms.substitute import substitute
from smtsem.kernel.terms.term import Term
from smtsem.kernel.vc import Claim


def no_progress(x: PlannedExecutor, it: Iteration, ranking: object, next_: Mapping[Term, Term]) -> tuple[Claim, Term]:
    """An iteration that breaks `ranking`. `next_` gives the next value of each state symbol that it may mention."""
    g = x.g
    if isinstance(ranking, LaneLeaves):  # The loop then takes no more iterations than it has lanes.
        all_stay = g.all(g.or_(g.not_(it.mask), it.step.stays(g)))
        return Claim.LANE_LEAVES, g.and_(it.after.alive, g.any(it.mask), all_stay)
    if isinstance(ranking, Decreases):
        rank = x.admit(ranking.rank, ranking.rank.width, state=next_)
        stuck = g.and_(it.continuing(g), g.not_(g.ult(substitute(g, rank, next_), rank)))
        return Claim.RANK_DECREASES, g.and_(it.after.is_defined(g), g.any(stuck))
    raise Inapplicable("a loop has no ranking function")
