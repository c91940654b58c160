"""Skolem witnesses for the source's choices. The source may choose as it likes, so any guess is sound for a proof."""

from __future__ import annotations

from collections.abc import Hashable
from enum import Enum, auto
from itertools import accumulate
from operator import is_

from smtsem.kernel.symbolic.behaviour import Behaviour, Choice, ChoiceKind, ChoiceSite, NanKey
from smtsem.kernel.symbolic.context import Context
from smtsem.kernel.terms import floats
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.substitute import substitute
from smtsem.kernel.terms.term import Term, subterms
from smtsem.search.features import OTHER_OPERAND, live_terms


class Heuristic(Enum):
    """In the order in which they are tried. Where one has nothing of its own to say, it is like the first."""

    SAME_OPERANDS = auto()
    """The target's choice on the same operands, or else its next choice of that kind."""
    LIVE_ONLY = auto()
    """The same, among the choices that have an effect. The target may have left a dead copy of an operation."""
    IN_ORDER = auto()
    """The target's next choice of that kind."""
    BACKWARDS = auto()
    """The same, counting from its last."""
    FAULTY_LANE = auto()
    """For a lane: the first in which the target has UB or shows poison."""
    SHOWN_VALUE = auto()
    """For a NaN, or a value that the target does not choose: one that the target shows."""
    NEGATED_NAN = auto()
    """The same, with the sign of a NaN flipped."""
    TRUE = auto()
    """For a Boolean that the target does not choose: true, or false if the first guess was true."""
    DEFAULT = auto()
    """The kernel's default for each choice."""


class Witnesses:
    def __init__(self, context: Context, target: Behaviour, heuristic: Heuristic) -> None:
        self.g = context.g
        self.entry = context.entry
        self.heuristic = heuristic
        aims = heuristic in (Heuristic.SHOWN_VALUE, Heuristic.NEGATED_NAN)
        self._shown = [value.bits for value in target.shown()] if aims else []
        self._target = target
        self._frozen = [choice for choice in target.choices if choice.kind.what == "freeze"]
        keys = (choice.key for choice in target.choices if isinstance(choice.key, NanKey))
        self._target_fuses = any(key.result.data.op == "fma" for key in keys)
        """Then llvm.fmuladd has probably become an fma, and a wrong first guess is a hard query on floats."""
        self._taken: dict[str, int] = {}
        """The target's choices that have served as witnesses, each with the position of the first choice it served."""
        self._by_kind: dict[Hashable, list[Choice]] = {}
        self._by_key: dict[Hashable, list[Choice]] = {}
        for choice in _live_choices(target) if heuristic is Heuristic.LIVE_ONLY else target.choices:
            self._by_kind.setdefault((choice.kind, choice.scope), []).append(choice)
            self._by_key.setdefault((choice.kind, choice.scope, choice.key), []).append(choice)

    def __call__(self, site: ChoiceSite, scope: str, position: int) -> Term:
        """A witness for the source's choice number `position`. Any later ones have been undone."""
        while self._taken and next(reversed(self._taken.values())) >= position:
            self._taken.popitem()
        kind, key, heuristic = site.kind, site.key, self.heuristic
        if heuristic is Heuristic.DEFAULT:
            return site.default
        if heuristic is Heuristic.FAULTY_LANE and kind.what == "lane":
            return self._faulty_lane()
        if isinstance(key, NanKey) and (shown := [term for term in self._shown if term.width == key.result.width]):
            sign = self.g.const(4, heuristic is Heuristic.NEGATED_NAN)
            return self.g.op("xor", _nan_like(self.g, key, shown[0]), sign)
        is_payload = kind.what == "value" and isinstance(key, Term) and key.op == "float"
        if is_payload and (shown := [term for term in self._shown if term.width == site.default.width]):
            negates, width = heuristic is Heuristic.NEGATED_NAN, site.default.width
            return self.g.op("xor", shown[0], self.g.const(width, negates << width - 1))
        if kind.what == "lane" and (kind, scope) not in self._by_kind:
            scope = ""
        alike = self._by_kind.get((kind, scope), [])
        if heuristic is Heuristic.BACKWARDS:
            alike = alike[::-1]
        elif heuristic is not Heuristic.IN_ORDER:
            alike = self._on_the_same_operands(kind, key, scope) or ([] if kind.what == "freeze" else alike)
        if not alike:
            return self._unmatched(kind, scope, site.default, position)
        choice = next((choice for choice in alike if choice.name not in self._taken), alike[-1])
        self._taken.setdefault(choice.name, position)
        if isinstance(key, NanKey) and isinstance(choice.key, NanKey):
            return _same_nan(self.g, key, choice.key, choice)
        return choice.value

    def _on_the_same_operands(self, kind: ChoiceKind, key: Hashable, scope: str) -> list[Choice]:
        """The target may have hoisted it out of loops."""
        while scope and (kind, scope, key) not in self._by_key:
            scope = scope.rpartition(".")[0]
        return self._by_key.get((kind, scope, key), [])

    def _faulty_lane(self) -> Term:
        g, ub = self.g, self.g.or_(*self._target.ub)
        poison = g.and_(self.entry, g.or_(*[value.poison for value in self._target.shown()]))
        return g.ite(g.any(ub), g.fold("first", ub), g.fold("first", poison))

    def _unmatched(self, kind: ChoiceKind, scope: str, default: Term, position: int) -> Term:
        if kind.what in ("freeze", "value", "undef"):
            for term in self._shown:
                if term.width == default.width and (kind.each or not term.free):
                    return term
        if kind.what == "undef" and (filled := self._uninitialised_array(default.width, scope, position)):
            return filled
        if kind.what == "value" and default.width == 1 and (self.heuristic is Heuristic.TRUE) != self._target_fuses:
            return self.g.true
        if kind.what == "freeze":
            # The freeze may have moved to the operands: compute from what they were frozen to.
            frozen = {c.key: c.outcome for c in self._frozen if isinstance(c.key, Term) and c.scope in ("", scope)}
            return substitute(self.g, default, frozen)
        return default

    def _uninitialised_array(self, width: int, scope: str, position: int) -> Term | None:
        """Its elements are the target's next frozen poison values, or else each is the value that the target shows."""
        if shown := [term for term in self._shown if width % term.width == 0]:
            return self.g.concat(*[shown[0]] * (width // shown[0].width))
        blanks = [c for c in self._frozen if c.outcome is c.value and c.scope == scope and c.name not in self._taken]
        for count, total in enumerate(accumulate([choice.value.width for choice in blanks]), 1):
            if total == width:
                self._taken |= dict.fromkeys([choice.name for choice in blanks[:count]], position)
                return self.g.concat(*[choice.value for choice in blanks[:count]])
        return None


def _live_choices(target: Behaviour) -> list[Choice]:
    used = {term.data for term in subterms(live_terms(target)) if term.op == "apply"}
    return [choice for choice in target.choices if choice.name in used]


def _same_nan(g: Graph, ours: NanKey, theirs: NanKey, choice: Choice) -> Term:
    """The target's choice itself where operands show how they correspond, since then the sides share more terms."""
    op = ours.result.data.op
    if op == theirs.result.data.op:
        if len(ours.operands) == 1 or any(map(is_, ours.operands[:2], theirs.operands)):
            return choice.value
        if op in floats.COMMUTATIVE and any(map(is_, ours.operands, theirs.operands[::-1])):
            return g.op("xor", choice.value, g.const(choice.value.width, OTHER_OPERAND))
    return _nan_like(g, ours, choice.outcome)


def _nan_like(g: Graph, key: NanKey, wanted: Term) -> Term:
    """The choice that gives the sign and payload of `wanted`, if an operand has that payload."""
    format_ = key.result.data.format
    number, fraction = g.const(2, 3), g.zext(wanted, format_.fraction)
    quiet = g.const(format_.fraction, 1 << format_.fraction - 1)
    for place, operand in reversed([*enumerate(key.operands)]):
        own = g.extract(operand, 0, format_.fraction)
        fits = g.or_(g.eq(own, fraction), g.eq(g.op("or", own, quiet), fraction))
        number = g.ite(g.and_(floats.is_nan(g, operand, format_), fits), g.const(2, place), number)
    signalling = g.not_(g.extract(fraction, format_.fraction - 1, 1))
    return g.concat(g.extract(wanted, wanted.width - 1, 1), signalling, number)
