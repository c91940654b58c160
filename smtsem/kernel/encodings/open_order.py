"""Float reductions whose order is open.

The source may take any tree, but one reduction takes the same tree in all lanes that count the same members. This
module takes that tree from the target. Failing that, and in the target, the result is an uninterpreted function of the
operands, which stands for every tree at once.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from smtsem.ir.types import Float
from smtsem.kernel.symbolic.instructions import OPEN_ORDER
from smtsem.kernel.terms.floats import EITHER_ZERO, is_nan
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.term import FloatInfo, Term

Tree = int | tuple["Tree", "Tree"]
"""A bracketing of a reduction's operands, which are given by their positions."""

_ROUNDING = ("fadd", "fmul")
"""The operators whose result depends on the tree. A minimum or maximum differs only in which NaN it is."""


class OpenOrder:
    """`observed(lane)` gives the values that the target shows in that lane."""

    def __init__(self, g: Graph, observed: Callable[[Term], list[Term]]) -> None:
        self.g = g
        self.observed = observed
        self._trees: dict[tuple[Term, FloatInfo, tuple[int, ...]], Tree] = {}
        """The tree for each choice of an order and each set of members. The first lane that finds one fixes it."""
        self._results: dict[tuple[Term, FloatInfo, tuple[int, ...], tuple[Term, ...]], Term] = {}
        self._leaves: dict[tuple[FloatInfo, tuple[Term, ...]], dict[Term, Counter[Term] | None]] = {}

    def fold(
        self, op: str, format_: Float, members: dict[int, tuple[Term, Term]], order: Term, payload: Term, lane: Term
    ) -> Term:
        """`members` has, for each lane that may count, whether it does and its value."""
        g, counted = self.g, list(members.values())
        values = tuple([value for _, value in counted])
        if len(values) < 2:
            return values[0] if values else g.const(format_.width, 0)
        is_open = order.op == "apply" and not order.args and order.data.startswith(OPEN_ORDER)
        if is_open and all(where is g.true for where, _ in counted):
            found = self._like_the_target(order, FloatInfo(op, format_), tuple(members), values, lane)
            if found:
                return found
        args = [part for where, value in counted for part in (where, g.ite(where, value, g.const(value.width, 0)))]
        name = f"{EITHER_ZERO.get(op, op)} {format_} of lanes {sum([1 << member for member in members]):#x}"
        result = g.apply(name, format_.width, order, *args) if op in _ROUNDING else self._extreme(op, format_, counted)
        if op in EITHER_ZERO:  # The choice of a zero is one more bit on top of the choice of a NaN.
            result = self._either_zero(result, counted, g.extract(payload, payload.width - 1, 1))
            payload = g.extract(payload, 0, payload.width - 1)
        chosen = g.apply(f"NaN from {name}", format_.width, payload, *args)
        return g.ite(g.and_(is_nan(g, result, format_), is_nan(g, chosen, format_)), chosen, result)

    def _extreme(self, op: str, format_: Float, counted: list[tuple[Term, Term]]) -> Term:
        g = self.g
        started, result = counted[0]
        for where, value in counted[1:]:
            both = g.make("float", (result, value), format_.width, FloatInfo(EITHER_ZERO.get(op, op), format_))
            started, result = g.or_(started, where), g.ite(where, g.ite(started, both, value), result)
        return result

    def _either_zero(self, result: Term, counted: list[tuple[Term, Term]], flip: Term) -> Term:
        """With `flip`, a zero result has the other sign if some value is the other zero."""
        g, top = self.g, result.width - 1
        other = g.op("xor", result, g.const(result.width, 1 << top))
        is_held = g.or_(*[g.and_(where, g.eq(value, other)) for where, value in counted])
        return g.ite(g.and_(flip, g.equals(g.extract(result, 0, top), 0), is_held), other, result)

    def _like_the_target(
        self, order: Term, step: FloatInfo, members: tuple[int, ...], values: tuple[Term, ...], lane: Term
    ) -> Term | None:
        """A reduction of `values` that the target computes, if it has the tree that this `order` stands for."""
        found = self._in_target(step, values, lane)
        if found and step.op in _ROUNDING:
            own = _tree_of(found, values)
            tree = self._trees.setdefault((order, step, members), own)
            if _up_to_commutation(own, values) != _up_to_commutation(tree, values):
                found = None
        if found:
            self._results.setdefault((order, step, members, values), found)
        return found or self._results.get((order, step, members, values))

    def _in_target(self, step: FloatInfo, values: tuple[Term, ...], lane: Term) -> Term | None:
        """The outermost tree of `step` over exactly these values in what the target shows in this lane."""
        wanted, known = Counter(values), self._leaves.setdefault((step, values), {})
        steps = (step, step._replace(op=EITHER_ZERO.get(step.op, step.op)))

        def leaves(term: Term) -> Counter[Term] | None:
            if term in wanted:
                return Counter([term])
            if term not in known:
                known[term] = None
                if term.op == "nan" and term.args[0].data in steps:
                    left, right = map(leaves, _operands(term))
                    known[term] = left + right if left and right else None
            return known[term]

        work = self.observed(lane)
        seen = set(work)
        while work:
            term = work.pop()
            if term in wanted:
                continue
            # A minimum or maximum may meet a value twice.
            if (found := leaves(term)) and (found == wanted if step.op in _ROUNDING else found.keys() == wanted.keys()):
                return term
            fresh = [arg for arg in term.args if arg not in seen]
            seen.update(fresh)
            work += fresh
        return None


def _operands(operation: Term) -> list[Term]:
    _raw, _choice, *operands = operation.args
    return operands


def _tree_of(reduction: Term, values: Sequence[Term]) -> Tree:
    positions: dict[Term, list[int]] = {}
    for position, value in enumerate(values):
        positions.setdefault(value, []).append(position)

    def visit(term: Term) -> Tree:
        if term in positions:
            return positions[term].pop()
        left, right = _operands(term)
        return visit(left), visit(right)

    return visit(reduction)


def _up_to_commutation(tree: Tree, values: Sequence[Term]) -> object:
    """Equal for two trees exactly if they compute the same over `values`, given that the operator commutes."""
    if isinstance(tree, int):
        return values[tree]
    return frozenset([_up_to_commutation(branch, values) for branch in tree])
