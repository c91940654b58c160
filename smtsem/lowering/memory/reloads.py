"""When two loads of one pointer from one address are sure to find the same object.

Memory holds no provenance, so the object of a loaded pointer is a shared unknown of where it is held. A store or other
code may put an equal pointer to another object there, as realloc can. So the unknown also depends on a generation,
which counts what may have written those bytes before the load.
"""

from __future__ import annotations

from collections.abc import Sequence

from smtsem.ir import flow, memory
from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder
from smtsem.ir.graph import ControlFlowGraph
from smtsem.ir.structure import block_graph
from smtsem.lowering.memory import objects, origins
from smtsem.lowering.memory.bits import decline, either, late_constant, shared, word
from smtsem.lowering.memory.pending import Aliases, Transfer, phis, rewriting
from smtsem.lowering.memory.spaces import LOADED_DIFFER

RELOADS = "pointers are loaded both before and after memory changes"
_CARRIED = "a loop that stores, and keeps a loaded pointer for its next iteration, where loaded pointers are compared"
_MAX_COMPARED = 16
"""The most stores whose addresses are compared with a load's. The others count as if they wrote its bytes."""


class Generations:
    """For one function. Give it the blocks in reverse postorder, and the instructions of each in turn."""

    def __init__(self, b: Builder, aliases: Aliases) -> None:
        self._b, self._aliases, self._graph = b, aliases, block_graph(b.blocks)
        self._label = self._graph.entry
        self._writers = {label: list(filter(_writes, b.blocks[label].instrs)) for label in self._graph.order}
        self._passed: set[n.Instr] = set()
        self._histories: set[tuple[object, ...]] = set()
        self._repeated: dict[n.Operand, int] = {}
        """The base of each pointer that is loaded in a loop that may overwrite it, and the block of the load."""

    @property
    def has_reloads(self) -> bool:
        """If neither side has, no two generations can be compared, and the sides need not count alike."""
        return len(self._histories) > 1

    def enter(self, block: n.Block) -> None:
        self._label = block.label

    def passes(self, instr: n.Instr) -> None:
        self._passed.add(instr)

    def base(self, load: Transfer, flat: n.Operand) -> n.Operand:
        """The base of the pointer `flat`, which this load has read."""
        b, graph, here = self._b, self._graph, self._label
        earlier = ControlFlowGraph(here, graph.predecessors.__getitem__)
        later = ControlFlowGraph(here, graph.successors.__getitem__)
        is_in_loop = any(label in earlier for label in graph.successors[here])
        writers = [(label, one) for label in earlier.order for one in self._writers[label] if self._reaches(one, load)]
        is_repeated = is_in_loop and any(label in later for label, _ in writers)
        before = [(label, one) for label, one in writers if one in self._passed]
        self._histories.add((is_repeated, frozenset(before)))
        stores = [one for label, one in before if isinstance(one, Transfer) and graph.dominates(label, here)]
        count: n.Operand = n.Const(32, is_repeated + len(before) - len(stores[:_MAX_COMPARED]))
        for store in stores[:_MAX_COMPARED]:
            count = b.op("add", 32, count, b.op("zext", 32, _overlap(b, load, store)))
        generation = b.op("select", 32, late_constant(b, RELOADS, 1), count, n.Const(32, 0))
        held = shared(b, "object of the pointer that is held at", 1, load.pointer.flat, generation)
        base = objects.unknown_base(b, flat, held)
        if is_repeated:
            self._repeated[base] = here
        return base

    def _reaches(self, writer: n.Instr, load: Transfer) -> bool:
        mine = self._aliases.resolve(load.pointer.origin)
        if not isinstance(mine, n.Const) or mine.bits is None:
            return True
        if not isinstance(writer, Transfer):
            return bool(mine.bits & (memory.PUBLIC | origins.NOALIAS) & ~origins.TAG)
        theirs = self._aliases.resolve(writer.pointer.origin)
        return not isinstance(theirs, n.Const) or bool(mine.bits & (theirs.bits or 0) & ~origins.TAG)

    def decline_carried(self, blocks: Sequence[n.Block]) -> None:
        """A load has one generation in all iterations, so what it found in one must not be kept for the next."""
        if not self._repeated:
            return
        sources, position = phis(blocks), {block.label: at for at, block in enumerate(blocks)}
        selects = (instr for block in blocks for instr in block.instrs if isinstance(instr, n.Op))
        sources |= {instr.dest: list(instr.args[1:]) for instr in selects if instr.op == "select"}
        edges = (edge for at, block in enumerate(blocks) for edge in flow.edges(block) if position[edge.target] <= at)
        work, carried = [operand for edge in edges for _, operand in edge.moves], set()
        while work:
            if isinstance(var := work.pop(), n.Var) and var not in carried:
                carried.add(var)
                work += sources.get(var, ())
        b = self._b
        for label in {label for base, label in self._repeated.items() if self._aliases.resolve(base) in carried}:
            for at, instr in enumerate(rewriting(b, b.blocks[label])):
                if not at:
                    decline(b, late_constant(b, LOADED_DIFFER, 1), _CARRIED)
                b.instrs.append(instr)


def _writes(instr: n.Instr) -> bool:
    if isinstance(instr, n.Call):
        return not instr.function.library
    return instr.stores if isinstance(instr, Transfer) else isinstance(instr, n.Observe) and instr.writes


def _overlap(b: Builder, one: Transfer, other: Transfer) -> n.Operand:
    def starts_in(inner: Transfer, outer: Transfer) -> n.Operand:
        return b.op("ult", 1, b.op("sub", 64, inner.pointer.flat, outer.pointer.flat), word(outer.size))

    return either(b, starts_in(one, other), starts_in(other, one))
