"""Inputs that the precondition, or an assumption of the source, makes uniform.

With the first active lane's value in the place of such an input, its terms no longer depend on the lane. Then
`readfirstlane(x)` is `x`, and a factor comes out of a sum. In every world that counts, the two are the same value.
"""

from __future__ import annotations

from smtsem.kernel.symbolic.behaviour import Behaviour
from smtsem.kernel.symbolic.scalars import Val, not_refined
from smtsem.kernel.terms.term import subterms
from smtsem.search.prover import Prover


def scalarised(prover: Prover, source: Behaviour) -> list[Val] | None:
    """The problem's inputs, each that can be shown uniform as one value. None if there is no such input."""
    context = prover.session.context
    g, first = context.g, context.g.fold("first", context.entry)
    read_across = {term.args[0] for term in subterms([prover.admissible, *source.ub]) if term.op == "at"}

    def scalar(own: Val) -> Val:
        leader = Val(g.at(own.bits, first), g.at(own.poison, first))
        differ = g.any(g.and_(context.entry, g.or_(not_refined(g, own, leader), not_refined(g, leader, own))))
        return leader if prover.never("an input is uniform", differ, source, quick=True, changed=()) else own

    if not prover.session.allows("cut-points"):
        return None
    inputs = [scalar(own) if own.bits in read_across else own for own in context.inputs]
    return inputs if inputs != context.inputs else None
