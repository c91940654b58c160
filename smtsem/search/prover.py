"""Proves the lemmas on which cut points and induction rest, and keeps their proofs."""

from __future__ import annotations

from collections.abc import Collection

from smtsem.kernel.symbolic.behaviour import Behaviour
from smtsem.kernel.terms.term import Term
from smtsem.search.obligations import WRONG, Obligations, admissible
from smtsem.search.queries import Goal
from smtsem.search.search import EFFORTS, Search
from smtsem.search.session import Session


class Prover:
    def __init__(self, session: Session, rounds: int = 1) -> None:
        self.session = session
        self.rounds = rounds
        self.admissible = admissible(session.context)
        self.proofs: list[Search] = []
        self._known: dict[Term, Search] = {}

    @property
    def gave_up(self) -> bool:
        """Whether more effort might have proved a lemma."""
        return any(search.may_be_proved for search in self._known.values())

    def never(
        self,
        name: str,
        cond: Term,
        source: Behaviour | None = None,
        target: Behaviour | None = None,
        *,
        quick: bool = False,
        changed: Collection[Term] | None = None,
    ) -> bool:
        """Whether `cond` is false wherever the source, as far as it has been run, has no UB.

        `quick` is for guesses, which often fail. `changed` is where the sides part, if the caller knows.
        """
        context = self.session.context
        g = context.g
        if cond is g.false:
            return True
        sides = Obligations(context, self.admissible, source or Behaviour.start(g), target or Behaviour.start(g))
        formula = g.and_(sides.counts, cond)
        if formula not in self._known:
            changed = sides.changed(cond) if changed is None else changed
            observed = sides.observed if name == WRONG else ()
            goal = Goal(name, formula, observed=observed, changed=changed, refute=False, quick=quick)
            self._known[formula] = Search(context, goal, self.session.options)
            self._known[formula].prove(EFFORTS[: self.rounds + (not quick)])
        if (search := self._known[formula]).proof:
            self.proofs.append(search)
        return search.proof is not None
