"""Guesses for the source's choices. The source may choose as it likes, so any guess is sound for a proof."""

from __future__ import annotations

from collections.abc import Hashable
from operator import is_

from smtsem.kernel.symbolic.behaviour import OTHER_OPERAND, Behaviour, Choice, NanKey
from smtsem.kernel.symbolic.context import Context
from smtsem.kernel.terms import floats
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.substitute import substitute
from smtsem.kernel.terms.term import Term

STRATEGIES = ("like", "in order", "backwards", "faulty", "shown", "negated", "yes", "default")
"""like: the target's choice on the same operands, or else its next of that kind. in order: its next of that kind.
backwards: the same, from its last. faulty: as like, but a lane is the first in which the target has UB or shows poison.

Where the target has no such choice, shown takes a value that it shows, and yes says yes to a choice of one bit.
For a NaN, shown always aims at the one that the target shows, wherever that was made; negated, at its negation.
"""


class Matcher:
    def __init__(self, context: Context, target: Behaviour, strategy: str) -> None:
        self.g = context.g
        self.entry = context.entry
        self.strategy = strategy
        self.taken: set[str] = set()
        self._shown = [value.bits for value in target.shown()] if strategy in ("shown", "negated") else []
        self._target = target
        self._frozen = [choice for choice in target.choices if choice.kind[0] == "freeze"]
        self._by_kind: dict[Hashable, list[Choice]] = {}
        self._by_key: dict[Hashable, list[Choice]] = {}
        for choice in target.choices if strategy != "default" else ():
            self._by_kind.setdefault((choice.kind, choice.scope), []).append(choice)
            self._by_key.setdefault((choice.kind, choice.scope, choice.key), []).append(choice)

    def __call__(self, kind: tuple[Hashable, ...], key: Hashable, scope: str, default: Term) -> Term:
        if self.strategy == "faulty" and kind[0] == "lane":
            return self._faulty_lane()
        if isinstance(key, NanKey) and (shown := [term for term in self._shown if term.width == key.result.width]):
            return self.g.op("xor", _nan_like(self.g, key, shown[0]), self.g.const(4, self.strategy == "negated"))
        # From the same loop or from none: a choice made in one iteration must not steer the source in the others.
        scope = scope if (kind, scope) in self._by_kind or kind[0] != "lane" else ""
        alike = self._by_kind.get((kind, scope), [])
        if self.strategy == "backwards":
            alike = alike[::-1]
        elif self.strategy != "in order":
            alike = self._on_the_same_operands(kind, key, scope) or ([] if kind[0] == "freeze" else alike)
        if not alike:
            return self._unmatched(kind, scope, default)
        choice = next((choice for choice in alike if choice.name not in self.taken), alike[-1])
        self.taken.add(choice.name)
        if isinstance(key, NanKey) and isinstance(choice.key, NanKey):
            return _same_nan(self.g, key, choice.key, choice)
        return choice.value

    def _on_the_same_operands(self, kind: tuple[Hashable, ...], key: Hashable, scope: str) -> list[Choice]:
        """The target may have hoisted it out of loops."""
        while scope and (kind, scope, key) not in self._by_key:
            scope = scope.rpartition(".")[0]
        return self._by_key.get((kind, scope, key), [])

    def _faulty_lane(self) -> Term:
        g, ub = self.g, self.g.or_(*self._target.ub)
        poison = g.and_(self.entry, g.or_(*[value.poison for value in self._target.shown()]))
        return g.ite(g.any(ub), g.fold("first", ub), g.fold("first", poison))

    def _unmatched(self, kind: tuple[Hashable, ...], scope: str, default: Term) -> Term:
        what, each = kind[0], kind[-1]
        if what in ("freeze", "value", "undef"):
            for term in self._shown:
                if term.width == default.width and (each or not term.free):
                    return term
        if self.strategy == "yes" and what == "value" and default.width == 1:
            return self.g.true
        if what == "freeze" and self.strategy != "default":
            # The freeze may have moved to the operands: compute from what they were frozen to.
            frozen = {c.key: c.outcome for c in self._frozen if isinstance(c.key, Term) and c.scope in ("", scope)}
            return substitute(self.g, default, frozen)
        return default


def _same_nan(g: Graph, ours: NanKey, theirs: NanKey, choice: Choice) -> Term:
    """The target's choice itself where operands show how they correspond, since then the sides share more terms."""
    op = ours.result.data[0]
    if op == theirs.result.data[0]:
        if len(ours.operands) == 1 or any(map(is_, ours.operands[:2], theirs.operands)):
            return choice.value
        if op in floats.COMMUTATIVE and any(map(is_, ours.operands, theirs.operands[::-1])):
            return g.op("xor", choice.value, g.const(choice.value.width, OTHER_OPERAND))
    return _nan_like(g, ours, choice.outcome)


def _nan_like(g: Graph, key: NanKey, wanted: Term) -> Term:
    """The choice that gives the sign and payload of `wanted`, if an operand has that payload."""
    format_ = key.result.data[1]
    number, fraction = g.const(2, 3), g.zext(wanted, format_.fraction)
    quiet = g.const(format_.fraction, 1 << format_.fraction - 1)
    for place, operand in reversed([*enumerate(key.operands)]):
        own = g.extract(operand, 0, format_.fraction)
        fits = g.or_(g.eq(own, fraction), g.eq(g.op("or", own, quiet), fraction))
        number = g.ite(g.and_(floats.is_nan(g, operand, format_), fits), g.const(2, place), number)
    signalling = g.not_(g.extract(fraction, format_.fraction - 1, 1))
    return g.concat(g.extract(wanted, wanted.width - 1, 1), signalling, number)
