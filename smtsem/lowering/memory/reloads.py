"""When two loads of one pointer from one address are sure to find the same object.

Memory holds no provenance, so the object of a loaded pointer is a shared unknown of where it is held. A store or other
code may put an equal pointer to another object there, as realloc can. So the unknown also depends on a generation,
which counts what may have written those bytes before the load.
"""

from __future__ import annotations

from collections import defaultdict

from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder
from smtsem.ir.graph import ControlFlowGraph
from smtsem.ir.structure import block_graph
from smtsem.lowering.memory import objects, origins
from smtsem.lowering.memory.bits import either, late_constant, word
from smtsem.lowering.memory.pending import Transfer

RELOADS = "pointers are loaded both before and after memory changes"
_MAX_COMPARED = 16
"""The most stores whose addresses are compared with a load's. Those before them count as if they wrote its bytes."""


class Generations:
    """For one function. Give it the blocks in reverse postorder, and the instructions of each in turn."""

    def __init__(self, b: Builder) -> None:
        self._b, self._graph = b, block_graph(b.blocks)
        self._label = self._graph.entry
        self._writers: dict[int, list[Transfer | None]] = defaultdict(list)
        self._histories: set[tuple[Transfer | None, ...]] = set()

    @property
    def has_reloads(self) -> bool:
        """If neither side has, no two generations can be compared, and the sides need not count alike."""
        return len(self._histories) > 1

    def enter(self, block: n.Block) -> None:
        self._label = block.label

    def write(self, store: Transfer | None) -> None:
        """None stands for other code."""
        self._writers[self._label].append(store)

    def of(self, load: Transfer) -> n.Operand:
        b, graph = self._b, self._graph
        if objects.is_constant(b, load.pointer.origin) == n.TRUE:
            return n.Const(32, 0)
        earlier = ControlFlowGraph(self._label, graph.predecessors.__getitem__)
        regions = origins.regions(b, load.pointer.origin)
        writers = [
            (label, store)
            for label, stores in self._writers.items()
            for store in (stores if label in earlier else ())
            if not store or b.op("and", 64, regions, store.pointer.origin) != word(0)
        ]
        self._histories.add(tuple(store for _, store in writers))
        sure = [store for label, store in writers if store and graph.dominates(label, self._label)][-_MAX_COMPARED:]
        count: n.Operand = n.Const(32, len(writers) - len(sure))
        for store in sure:
            count = b.op("add", 32, count, b.op("zext", 32, _overlap(b, load, store)))
        return b.op("select", 32, late_constant(b, RELOADS, 1), count, n.Const(32, 0))


def _overlap(b: Builder, one: Transfer, other: Transfer) -> n.Operand:
    def starts_in(inner: Transfer, outer: Transfer) -> n.Operand:
        return b.op("ult", 1, b.op("sub", 64, inner.pointer.flat, outer.pointer.flat), word(outer.size))

    return either(b, starts_in(one, other), starts_in(other, one))
