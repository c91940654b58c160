"""The exact encoding at one wave size: a term for each lane."""

from __future__ import annotations

from collections.abc import Sequence

from smtsem.kernel.encodings.instantiate import Instantiator, Lanes
from smtsem.kernel.encodings.open_order import OpenOrder
from smtsem.kernel.symbolic.context import Context
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.term import Term

LIMIT = 3_000_000


class PerLane(Instantiator):
    """`observed` are the target's values, in which the source may find an order for its float reductions."""

    def __init__(self, context: Context, observed: Sequence[Term] = ()) -> None:
        size = context.problem.lanes
        assert size
        flat = 2 * max(size, 64) + 16  # two reductions over the wave, or over a long vector
        super().__init__(Graph(size, simplify=context.g.simplify, limit=flat), context.deadline, LIMIT)
        self.size = size
        self.numbers = [self.g.const(32, lane) for lane in range(size)]
        self.open_order = OpenOrder(self.g, lambda lane: [self.term(term, {0: lane}) for term in observed])
        self._reads: dict[tuple[Term, Term], Term] = {}

    def index(self, term: Term, lanes: Lanes) -> Term:
        # `at` looks at the low bits alone, which for a power of two is all that wrapping does.
        return self.term(term, lanes) if self.size.bit_count() == 1 else super().index(term, lanes)

    def at(self, body: Term, index: Term, lanes: Lanes) -> Term:
        if index.op == "const":
            return self.term(body, {**lanes, 0: self.numbers[index.data % self.size]})
        reads = self._reads if body.free == 1 else {}
        if (body, index) not in reads:
            if index.op == "ite":
                cond, a, b = index.args
                reads[body, index] = self.g.ite(cond, self.at(body, a, lanes), self.at(body, b, lanes))
            else:
                reads[body, index] = self._select(body, index, lanes, 0, (self.size - 1).bit_length())
        return reads[body, index]

    def _select(self, body: Term, index: Term, lanes: Lanes, start: int, bits: int) -> Term:
        """The body in the lane that the low `bits` of `index` pick, counting from `start`."""
        if not bits:
            return self.at(body, self.g.const(32, start), lanes)
        bit, halves = self.g.extract(index, bits - 1, 1), (start, start + (1 << (bits - 1)))
        if bit.op == "const" or halves[1] >= self.size:
            return self._select(body, index, lanes, halves[bit is self.g.true], bits - 1)
        low, high = [self._select(body, index, lanes, half, bits - 1) for half in halves]
        return self.g.ite(bit, high, low)

    def fold(self, term: Term, lanes: Lanes) -> Term:
        g, (op, variable, format_) = self.g, term.data
        each = []
        for number in self.numbers:
            each.append(self.term(term.args[0], {**lanes, variable: number}))
            if each[-1] is g.true and op in ("any", "first"):
                break
        if format_:
            counted = {
                number.data: (where, self.term(term.args[1], {**lanes, variable: number}))
                for where, number in zip(each, self.numbers, strict=True)
                if where is not g.false
            }
            order, payload = [self.term(arg, lanes) for arg in term.args[2:]]
            return self.open_order.fold(op, format_, counted, order, payload, lanes.get(0, self.numbers[0]))
        if op == "first":
            found = g.size
            for number, hit in reversed(list(zip(self.numbers, each, strict=False))):
                found = g.ite(hit, number, found)
            return found
        return g.concat(*each) if op == "gather" else g.op("or" if op == "any" else op, *each)
