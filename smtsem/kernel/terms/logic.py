"""The normal form of Boolean `and` and `or`: a sorted set, each member reduced by what the others say."""

from __future__ import annotations

from typing import TYPE_CHECKING

from smtsem.kernel.terms.term import Term, by_id

if TYPE_CHECKING:
    from smtsem.kernel.terms.graph import Graph


def junction(g: Graph, op: str, args: tuple[Term, ...]) -> Term:
    # Comments speak of `and`; `or` is its dual.
    unit, zero, dual = (g.true, g.false, "or") if op == "and" else (g.false, g.true, "and")
    members: dict[Term, None] = {}
    for arg in args:
        if arg is zero:
            return zero
        if arg.op == op and g.simplify and len(arg.args) + len(args) <= g.limit:
            members.update(dict.fromkeys(arg.args))
        elif arg is not unit:
            members[arg] = None
    if len(members) < 2:
        return next(iter(members), unit)
    if not g.simplify:
        return g.node(op, tuple(members), 1)
    g.used.add(f"normal form of {op}")

    denied: dict[Term, Term] = {}  # what is false, and the member that says so
    for member in members:
        if member.op == "not":
            denied[member.args[0]] = member
            if member.args[0].op == dual:
                denied.update(dict.fromkeys(member.args[0].args, member))
    if not denied.keys().isdisjoint(members):
        return zero

    def known(term: Term, inside: Term) -> Term:
        """`term`, or its value if a member other than `inside` gives it."""
        if term in members:
            return unit
        if (says := denied.get(term, inside)) is not inside and says in members:
            return zero
        return zero if term.op == "not" and term.args[0] in members else term

    reduced = []
    for member in list(members):
        inner = member.args[0] if member.op == "not" else member
        if inner.op in ("and", "or"):
            parts = tuple([known(part, member) for part in inner.args])
            if parts != inner.args:
                del members[member]  # two members must not each be dropped on the strength of the other
                simpler = g.make(inner.op, parts, 1)
                reduced.append(simpler if inner is member else g.not_(simpler))
    return g.make(op, (*members, *reduced), 1) if reduced else g.node(op, tuple(sorted(members, key=by_id)), 1)
