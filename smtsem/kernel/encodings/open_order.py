"""Float reductions whose order is open.

In the source, any tree over the values will do, so long as all lanes with these values take the same one. We take the
target's. Failing that, and in the target, the result is an uninterpreted function, which can only help to prove.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from smtsem.ir.types import Float
from smtsem.kernel.symbolic.instructions import OPEN_ORDER
from smtsem.kernel.terms.floats import is_nan
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.term import Term

_Reduction = tuple[str, Float, tuple[Term, ...]]


class OpenOrder:
    def __init__(self, g: Graph, observed: Callable[[Term], list[Term]]) -> None:
        self.g = g
        self.observed = observed
        self._trees: dict[_Reduction, Term | None] = {}
        self._leaves: dict[_Reduction, dict[Term, Counter[Term] | None]] = {}

    def fold(
        self, op: str, format_: Float, members: dict[int, tuple[Term, Term]], order: Term, payload: Term, lane: Term
    ) -> Term:
        """`members` has, for each lane that may count, whether it does and its value."""
        g, counted = self.g, list(members.values())
        values = tuple([value for _, value in counted])
        if len(values) < 2:
            return values[0] if values else g.const(format_.width, 0)
        if order.data == OPEN_ORDER and all(where is g.true for where, _ in counted):
            found = self._in_target(op, format_, values, lane)
            # The first lane to ask settles the tree. The others may differ from it only in which NaN they hold.
            tree = self._trees.setdefault((op, format_, values), found)
            if tree:
                return found if found and found.args[0] is tree.args[0] else tree
        args = [part for where, value in counted for part in (where, g.ite(where, value, g.const(value.width, 0)))]
        name = f"{op} {format_} of lanes {sum([1 << member for member in members]):#x}"
        result = g.apply(name, format_.width, order, *args) if op[0] == "f" else self._extreme(op, format_, counted)
        chosen = g.apply(f"NaN from {name}", format_.width, payload, *args)
        return g.ite(g.and_(is_nan(g, result, format_), is_nan(g, chosen, format_)), chosen, result)

    def _extreme(self, op: str, format_: Float, counted: list[tuple[Term, Term]]) -> Term:
        """A minimum or maximum, which is the same in every order but for which NaN it is."""
        g = self.g
        started, result = counted[0]
        for where, value in counted[1:]:
            both = g.make("float", (result, value), format_.width, (op, format_, None))
            started, result = g.or_(started, where), g.ite(where, g.ite(started, both, value), result)
        return result

    def _in_target(self, op: str, format_: Float, values: tuple[Term, ...], lane: Term) -> Term | None:
        """The outermost tree of `op` over exactly these values in what the target shows in this lane."""
        wanted, known = Counter(values), self._leaves.setdefault((op, format_, values), {})

        def leaves(term: Term) -> Counter[Term] | None:
            if term in wanted:
                return Counter([term])
            if term not in known:
                known[term] = None
                if term.op == "nan" and term.args[0].data == (op, format_, None):
                    left, right = leaves(term.args[2]), leaves(term.args[3])
                    known[term] = left + right if left and right else None
            return known[term]

        work = self.observed(lane)
        seen = set(work)
        while work:
            term = work.pop()
            found = leaves(term)
            # A minimum or maximum may meet a value twice.
            if found and term not in wanted and (found == wanted if op[0] == "f" else found.keys() == wanted.keys()):
                return term
            fresh = [arg for arg in term.args if arg not in seen and term not in wanted]
            seen.update(fresh)
            work += fresh
        return None
