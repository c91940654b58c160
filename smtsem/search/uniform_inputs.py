"""Finds the inputs that the precondition, or an assumption of the source, makes uniform.

With the first active lane's value in the place of such an input, its terms no longer depend on the lane. Then
`readfirstlane(x)` is `x`, and a factor comes out of a sum.
"""

from __future__ import annotations

from smtsem.kernel import vc
from smtsem.kernel.check import plain_source
from smtsem.kernel.symbolic.behaviour import Behaviour
from smtsem.kernel.symbolic.unrolling import Unroll
from smtsem.kernel.terms.term import subterms
from smtsem.search.prover import Prover


def uniform_inputs(prover: Prover, unroll: Unroll, source: Behaviour) -> frozenset[int]:
    """The candidates are the inputs that the precondition or the UB of `source` reads in another lane."""
    context = prover.session.context
    read_across = {term.args[0] for term in subterms([context.admissible, *source.ub]) if term.op == "at"}
    candidates = [position for position, own in enumerate(context.inputs) if own.bits in read_across]
    if not candidates or not prover.session.allows("cut-points"):
        return frozenset()
    lemmas = vc.inputs_are_uniform(context, plain_source(context, unroll))
    return frozenset([at for at in candidates if at in lemmas and prover.proves(lemmas[at], quick=True, changed=())])
