"""Normal forms of `at` and `fold`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from smtsem.kernel.terms.term import Term

if TYPE_CHECKING:
    from smtsem.kernel.terms.graph import Graph


class _Captured(Exception):
    pass


def at(g: Graph, _: str, args: tuple[Term, ...], __: int, ___: Any) -> Term | None:
    body, index = args
    if not body.free & 1 or index is g.lane():
        return body
    return g.wrap(index) if body is g.lane() else None


def fold(g: Graph, _: str, args: tuple[Term, ...], width: int, data: Any) -> Term | None:
    op, variable, format_ = data
    if format_:
        return None
    (body,) = args
    bit = 1 << variable
    if op == "any":
        if not body.free & bit:
            return body
        if body.op == "and" and (outside := [part for part in body.args if not part.free & bit]):
            return g.and_(*outside, g.any(g.and_(*[part for part in body.args if part.free & bit]), variable))
    if op == "first" and body.op == "const":
        return g.const(32, 0) if body.data else g.size
    if op == "gather" and body.op == "const" and (g.lanes or not body.data):
        return g.concat(*[body] * (width // body.width))
    if variable and not body.free & 1:
        # The same in every lane: range over the own lane instead, which gets rid of the `at`s.
        try:
            return g.fold(op, _as_own_lane(g, body, bit, {}))
        except _Captured:
            pass
    return None


def _as_own_lane(g: Graph, term: Term, bit: int, done: dict[Term, Term]) -> Term:
    if not term.free & bit:
        return term
    if term.op == "lane":
        return g.lane()
    if (term.op == "at" and term.args[0].free & bit) or (term.op == "fold" and term.data.variable == 0):
        raise _Captured
    if term not in done:
        done[term] = g.rebuild(term, [_as_own_lane(g, arg, bit, done) for arg in term.args])
    return done[term]


def none_set(g: Graph, a: Term, constant: Term) -> Term | None:
    """A ballot is zero when no lane's bit is set, at every wave size."""
    if a.op == "fold" and a.data.op == "gather" and constant.data == 0:
        return g.all(g.equals(a.args[0], 0), a.data.variable)
    return None
