"""Replacing subterms."""

from __future__ import annotations

from collections.abc import Mapping

from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.term import Term


def substitute(g: Graph, term: Term, replacements: Mapping[Term, Term]) -> Term:
    """Under binders too: a term over the own lane stands for the whole function of lanes."""
    done = dict(replacements)
    oldest = min([old.id for old in replacements], default=term.id + 1)

    def visit(current: Term) -> Term:
        if current not in done:
            if current.id < oldest or not current.args:
                return current
            args = tuple([visit(arg) for arg in current.args])
            done[current] = current if args == current.args else g.rebuild(current, args)
        return done[current]

    return visit(term)


def given(g: Graph, term: Term, cond: Term, equal: Mapping[Term, Term] | None = None) -> Term:
    """A term that equals `term` in the lanes where `cond` holds, and each pair of `equal` is equal.

    That says nothing of other lanes, so binders stay shut.
    """
    done = dict(equal or {})

    def learn(fact: Term, holds: bool) -> None:
        done[fact] = g.const(1, holds)
        if fact.op in ("not", "and" if holds else "or"):
            for arg in fact.args:
                learn(arg, holds != (fact.op == "not"))

    def visit(current: Term) -> Term:
        if current not in done:
            is_shut = not current.args or current.op in ("at", "fold")
            done[current] = current if is_shut else g.rebuild(current, [visit(arg) for arg in current.args])
        return done[current]

    if cond.op == "const":
        return term
    learn(cond, True)
    return visit(term)
