"""A waterfall that the whole wave runs until no lane is waiting, whether flags or a mask of lanes say who is.

The loop ends because the set of waiting lanes shrinks. A variable that a lane must assign in order to stop waiting has,
behind the loop, the value of its last assignment.
"""

from __future__ import annotations

from dataclasses import replace

from smtsem.kernel.loops.exits import LastIteration
from smtsem.kernel.loops.iteration import Iteration, assigned
from smtsem.kernel.loops.plan import LastAssignment, Worklist
from smtsem.kernel.plan import Inapplicable
from smtsem.kernel.planned import PlannedExecutor
from smtsem.kernel.symbolic.paths import Path
from smtsem.kernel.symbolic.scalars import Val
from smtsem.kernel.terms.substitute import given, substitute
from smtsem.kernel.terms.term import Term
from smtsem.kernel.vc import Claim, Lemma


def applies(it: Iteration) -> bool:
    return bool(it.shape.solitary and not it.shape.divergent and it.step.again and len(it.step.exits) == 1)


class Waiting:
    """The lemmas about a set of waiting lanes. `invariant` is known to hold at the start of each iteration."""

    def __init__(self, x: PlannedExecutor, it: Iteration, waiting: Term, invariant: Term) -> None:
        g = x.g
        self.x = x
        self.it = it
        self.now, self.then = waiting, substitute(g, waiting, it.next)
        self.stays = it.step.stays(g)
        self.served = g.and_(it.mask, self.now, g.not_(self.then))
        self.runs = g.and_(it.after.is_defined(g), g.any(it.mask), invariant)

    def all_at_first(self) -> Lemma:
        g, it = self.x.g, self.it
        idle = g.and_(it.mask, g.not_(substitute(g, self.now, it.first)))
        return self.x.lemma(Claim.ALL_WAIT, g.and_(it.before.is_defined(g), g.any(idle)), it.before)

    def shrinks(self) -> Lemma:
        g = self.x.g
        waits_again = g.and_(self.it.mask, self.then, g.not_(self.now))
        return self._lemma(Claim.FEWER_WAIT, g.and_(self.stays, g.or_(waits_again, g.not_(g.any(self.served)))))

    def values(self, result: LastAssignment) -> tuple[Val, Val]:
        """The variable before and after an iteration."""
        assert self.it.step.again
        if result.var not in self.it.state:
            raise Inapplicable("the loop has no such variable")
        return self.it.state[result.var], self.it.step.again.env[result.var]

    def assigns(self, result: LastAssignment) -> Lemma:
        """A lane assigns the variable when it is served, and none is left waiting at the end."""
        g, (old, new) = self.x.g, self.values(result)
        counts, left = (g.true, self.then) if result.counts_last_iteration else (self.stays, self.now)
        keeps = g.not_(assigned(g, new.bits, old.bits))
        missed = g.and_(counts, keeps, g.or_(self.served, g.ne(new.poison, old.poison)))
        return self._lemma(Claim.RESULT_ASSIGNED, g.and_(self.it.mask, g.or_(missed, g.and_(g.not_(self.stays), left))))

    def _lemma(self, claim: Claim, violated: Term) -> Lemma:
        g = self.x.g
        return self.x.lemma(claim, g.and_(self.runs, g.any(violated)), self.it.after)


def follow(x: PlannedExecutor, it: Iteration, invariant: Term, plan: Worklist) -> tuple[Iteration, Term]:
    """The iteration with the results in its exit, and what holds of them behind the loop."""
    if not applies(it):
        raise Inapplicable("the loop is not one that the whole wave runs to a single exit")
    g, waiting = x.g, Waiting(x, it, x.admit(plan.waiting, 1, state=it.first), invariant)
    x.require(waiting.all_at_first())
    x.require(waiting.shrinks())
    ((label, way_out),) = it.step.exits.items()
    env, facts = dict(way_out.env), []
    for result in plan.results:
        x.require(waiting.assigns(result))
        old, new = waiting.values(result)
        assigns = assigned(g, new.bits, old.bits)
        yielded, counts = (new, g.true) if result.counts_last_iteration else (old, waiting.stays)
        last = LastIteration(x, it, it.symbols, g.and_(counts, assigns))
        final = last.value(Val(*[given(g, part, assigns) for part in new]))
        env |= {var: final for var, value in env.items() if value == yielded}
        facts.append(last.happened(g.true))
        last.offer_choices()
    return replace(it, step=it.step._replace(exits={label: Path(way_out.guard, env)})), g.and_(*facts)
