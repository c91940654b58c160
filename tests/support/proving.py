"""Runs one way of proving on its own. In `decide`, a refutation usually comes first, and would hide a fault in it."""

from smtsem.checks.refinement import decide
from smtsem.kernel.check import Proved
from smtsem.kernel.symbolic.context import Deadline, deep_recursion
from smtsem.search.loops import induction
from smtsem.search.outcome import Options
from smtsem.search.prover import Prover
from smtsem.search.session import Session


def by_induction(problem):
    session = Session(problem, Options(without=frozenset({"sampling"})), Deadline(120))
    with deep_recursion():
        if plan := induction.propose(Prover(session)):
            assert isinstance(checked := session.check(plan), Proved), checked.why
    return plan is not None


def unrolled(problem, timeout=120):
    """A waterfall that ends takes no more iterations than it has lanes, and then one for its last test."""
    return decide(problem, Options(timeout=timeout, unroll=problem.lanes + 2, without=frozenset({"induction"})))
