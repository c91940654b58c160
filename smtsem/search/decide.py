"""From a problem to a verdict."""

from __future__ import annotations

from dataclasses import replace

from smtsem.ir.problem import Problem
from smtsem.ir.types import MAX_LANES
from smtsem.kernel.symbolic.context import Deadline, OutOfTime
from smtsem.search.bounded import Unrolled
from smtsem.search.outcome import Options, Outcome
from smtsem.search.prover import Prover
from smtsem.search.search import EFFORTS, Search
from smtsem.search.session import Refuted, Session, at_line

BOUNDS = (2, 4, 8, 16, 32, 64, MAX_LANES + 1)
_SIZES = (64, 32, *[size for size in range(1, MAX_LANES + 1) if size not in (32, 64)])


def refines(problem: Problem, options: Options, deadline: Deadline) -> Outcome:
    outcome = _Decision(Session(problem, options, deadline)).reach()
    if problem.lanes or not options.every_size or outcome.verdict in ("proved", "refuted"):
        return outcome
    # No argument covers all sizes at once, but there are only so many of them.
    proofs = []
    for size in _SIZES:
        outcome = refines(replace(problem, lanes=size), options, deadline)
        if outcome.verdict == "refuted":
            return outcome
        if outcome.verdict != "proved":
            return replace(outcome, reason=f"at {size} lanes, {outcome.reason}")
        proofs.append(outcome)
    return Outcome(
        "proved",
        method="each size in turn",
        obligations=tuple(
            replace(obligation, name=f"{obligation.name} at {size} lanes")
            for size, proof in zip(_SIZES, proofs, strict=True)
            for obligation in proof.obligations
        ),
        rules=frozenset().union(*[proof.rules for proof in proofs]),
    )


class _Decision:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.cleared = 0
        """No run with at most this many iterations of each loop is wrong."""
        self._induction_may_help = session.allows("induction")

    def reach(self) -> Outcome:
        try:
            return self._by_bounds()
        except Refuted as found:
            return Outcome("refuted", found.replayed.reason, found.method, found.world)
        except OutOfTime:
            advice = "try a longer --timeout, fewer --lanes, narrower types or --active full"
            return self._undecided(f"out of time on showing that {self.session.working_on}; {advice}")

    def _by_bounds(self) -> Outcome:
        session, options = self.session, self.session.options
        for attempt, bound in enumerate([options.unroll] if options.unroll else BOUNDS):
            unrolled = Unrolled(session, bound)
            if not unrolled.can_always_choose():
                return self._undecided("it is open whether a choose can have nothing to choose from")
            if not attempt and unrolled.may_not_suffice():
                session.sample()
                if proof := self._by_induction(rounds=1):
                    return proof
            found = unrolled.never_wrong()
            if found is None or not unrolled.never_stops(found.sides, "declined"):
                return self._undecided(self._why_open(unrolled))
            self.cleared = bound
            if unrolled.never_stops(found.sides, "cutoff", EFFORTS[:2]):
                return self._proved(unrolled.proofs)
            if not attempt and (proof := self._by_induction(rounds=2)):
                return proof
            if not session.problem.lanes:
                break
        return self._undecided("")

    def _by_induction(self, rounds: int) -> Outcome | None:
        from smtsem.search.loops import induction

        self.session.working_on = "the loops have an invariant"
        prover = Prover(self.session, rounds)
        if self._induction_may_help and induction.proves(prover):
            return self._proved(prover.proofs, "induction")
        self._induction_may_help = prover.gave_up
        return None

    def _proved(self, proofs: list[Search], *methods: str) -> Outcome:
        proofs = list({id(search): search for search in proofs}.values())
        queries = [search.proof for search in proofs if search.proof]
        outcome = Outcome("proved", method="; ".join(dict.fromkeys([*methods, *[query.method for query in queries]])))
        if not self.session.options.record:
            return outcome
        rules = frozenset(self.session.context.g.used).union(*[query.g.used for query in queries])
        return replace(outcome, obligations=tuple(search.obligation() for search in proofs), rules=rules)

    def _why_open(self, unrolled: Unrolled) -> str:
        session, sides = self.session, unrolled.first
        if not session.problem.lanes:
            return "no proof for every wave size was found; give the sizes with --lanes"
        if approximations := sides.source.approximations + sides.target.approximations:
            return f"the only counterexamples found rest on an approximation: {approximations[0]}"
        return f"the solver could not show that {session.working_on}; try fewer --lanes or narrower types"

    def _undecided(self, why: str) -> Outcome:
        declined, doubt = self.session.declined, self.session.doubt
        if declined:
            return Outcome("unsupported", at_line(declined.reason, declined.loc))
        if self.cleared:
            reason = f"no counterexample within {self.cleared} iterations of each loop; longer runs are open"
            return Outcome("bounded", reason + (f"; {at_line(doubt.reason, doubt.loc)}" if doubt else ""))
        if doubt and doubt.status == "open":
            return Outcome("unknown", "the sides can differ, but not every choice of the source could be ruled out")
        if doubt:
            return Outcome(
                "unknown", f"the only counterexamples found are in doubt: {at_line(doubt.reason, doubt.loc)}"
            )
        return Outcome("unknown", why)
