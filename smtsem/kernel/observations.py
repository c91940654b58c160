"""When the target's observations fail to refine the source's."""

from __future__ import annotations

from collections.abc import Sequence

from smtsem.kernel.symbolic import memory
from smtsem.kernel.symbolic.behaviour import Behaviour, Event
from smtsem.kernel.symbolic.context import Context
from smtsem.kernel.symbolic.scalars import not_refined
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.term import Term


def differ(context: Context, source: Behaviour, target: Behaviour, *, stepwise: bool) -> Term:
    """A condition on the own lane.

    `stepwise` pairs events and stores by their place in the program where it can. That is easier, and holds whenever
    the exact condition does, so it serves to prove.
    """
    g, dead = context.g, context.problem.sharing.dead
    returned = [not_refined(g, *pair) for pair in zip(source.returned, target.returned, strict=False)]
    return g.or_(
        g.and_(context.entry, g.or_(*returned)),
        events_differ(g, source.events, target.events, stepwise=stepwise),
        memory.differs(g, source.memory, target.memory, final=True, stepwise=stepwise, dead=dead),
    )


def _alike(a: Event, b: Event) -> bool:
    return a.name == b.name and [arg.bits.width for arg in a.args] == [arg.bits.width for arg in b.args]


def _pair_differs(g: Graph, a: Event, b: Event, stepwise: bool) -> Term:
    if not _alike(a, b):
        return g.true
    found = [not_refined(g, *pair) for pair in zip(a.args, b.args, strict=True)]
    if a.convergent or b.convergent:
        found.append(g.any(g.ne(a.mask, b.mask)))
    if a.memory and b.memory:
        found.append(memory.differs(g, a.memory, b.memory, final=False, stepwise=stepwise))
    return g.or_(*found)


def events_differ(g: Graph, source: Sequence[Event], target: Sequence[Event], *, stepwise: bool) -> Term:
    """Whether the own lane's sequences of observations differ."""
    ours, theirs, found = list(source), list(target), []
    stepwise_fits = stepwise and len(ours) == len(theirs) and all(map(_alike, ours, theirs))
    # At either end, events under one mask must be each other's partners.
    for end in (0, -1):
        while ours and theirs and (stepwise_fits or ours[end].mask is theirs[end].mask):
            a, b = ours.pop(end), theirs.pop(end)
            found += [g.ne(a.mask, b.mask), g.and_(a.mask, _pair_differs(g, a, b, stepwise))]

    width = max(len(ours), len(theirs), 2).bit_length()
    our_places, their_places = _places(g, ours, width), _places(g, theirs, width)
    found.append(g.ne(our_places[-1], their_places[-1]))
    for a, our_place in zip(ours, our_places, strict=False):
        for b, their_place in zip(theirs, their_places, strict=False):
            if (partners := g.and_(a.mask, b.mask, g.eq(our_place, their_place))) is not g.false:
                found.append(g.and_(partners, _pair_differs(g, a, b, stepwise)))
    return g.or_(*found)


def _places(g: Graph, events: Sequence[Event], width: int) -> list[Term]:
    """Where each event stands in the own lane's sequence, then the length of that sequence."""
    places = [g.const(width, 0)]
    for event in events:
        places.append(g.op("add", places[-1], g.zext(event.mask, width)))
    return places
