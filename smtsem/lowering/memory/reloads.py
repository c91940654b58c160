"""When two loads of one pointer from one address are sure to find the same object.

Memory holds no provenance, so the object of a loaded pointer is a shared unknown of where it is held. A store or other
code may put an equal pointer to another object there, as realloc can. So the unknown also depends on a generation,
which counts what may have written those bytes before the load. Each function counts for itself, so the unknown
depends on a calling context too: a number for the chain of calls that leads to the load.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cache

from smtsem.ir import flow, memory, values
from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder
from smtsem.ir.graph import ControlFlowGraph
from smtsem.ir.problem import Problem
from smtsem.ir.structure import block_graph
from smtsem.ir.types import Pointer
from smtsem.lowering.memory import objects, origins
from smtsem.lowering.memory.bits import decline, either, is_late_constant, late_constant, shared, word
from smtsem.lowering.memory.pending import Aliases, Transfer, phis, rewriting
from smtsem.lowering.memory.spaces import LOADED_DIFFER

RELOADS = "pointers are loaded both before and after memory changes"
_CONTEXT = "calling context"
_CARRIED = "a loop that stores, and keeps a loaded pointer for its next iteration, where loaded pointers are compared"
_MAX_COMPARED = 16
"""The most stores whose addresses are compared with a load's. The others count as if they wrote its bytes."""


class Generations:
    """For one function. Give it the blocks in reverse postorder, and the instructions of each in turn."""

    def __init__(self, b: Builder, aliases: Aliases) -> None:
        self._b, self._aliases, self._graph = b, aliases, block_graph(b.blocks)
        self._label = self._graph.entry
        self._may_write, self._loads_pointers = cache(_may_write), cache(_loads_pointers)
        self._writers = {label: list(filter(self._writes, b.blocks[label].instrs)) for label in self._graph.order}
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
        is_repeated, before = self._history(load)
        stores = [one for label, one in before if isinstance(one, Transfer) and graph.dominates(label, here)]
        count: n.Operand = n.Const(32, is_repeated + len(before) - len(stores[:_MAX_COMPARED]))
        for store in stores[:_MAX_COMPARED]:
            count = b.op("add", 32, count, b.op("zext", 32, _overlap(b, load, store)))
        generation = b.op("select", 32, late_constant(b, RELOADS, 1), count, n.Const(32, 0))
        context = late_constant(b, _CONTEXT, 32)
        held = shared(b, "object of the pointer that is held at", 1, load.pointer.flat, generation, context)
        base = objects.unknown_base(b, flat, held)
        if is_repeated:
            self._repeated[base] = here
        return base

    def needs_context(self, call: n.Call) -> bool:
        """Whether the callee loads pointers, and may find others than this function would at its start."""
        if not self._loads_pointers(call.function):
            return False
        is_repeated, before = self._history(call)
        if is_repeated:
            self._repeated |= dict.fromkeys(_returned_bases(call), self._label)
        return is_repeated or bool(before) or self._writes(call)

    def _history(self, load: Transfer | n.Call) -> tuple[bool, list[tuple[int, n.Instr]]]:
        """Records whether a loop may overwrite what it reads, and the writers that may come before it, by block."""
        graph, here = self._graph, self._label
        earlier = ControlFlowGraph(here, graph.predecessors.__getitem__)
        later = ControlFlowGraph(here, graph.successors.__getitem__)
        is_in_loop = any(label in earlier for label in graph.successors[here])
        writers = [(label, one) for label in earlier.order for one in self._writers[label] if self._reaches(one, load)]
        is_repeated = is_in_loop and any(label in later for label, _ in writers)
        before = [(label, one) for label, one in writers if one in self._passed]
        self._histories.add((is_repeated, frozenset(before), load if self._writes(load) else None))
        return is_repeated, before

    def _writes(self, instr: n.Instr) -> bool:
        if isinstance(instr, n.Call):
            return not instr.function.library and self._may_write(instr.function)
        return instr.stores if isinstance(instr, Transfer) else isinstance(instr, n.Observe) and instr.writes

    def _reaches(self, writer: n.Instr, load: Transfer | n.Call) -> bool:
        if isinstance(load, n.Call):
            return True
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
        calls = (instr for block in blocks for instr in block.instrs if isinstance(instr, n.Call))
        sources |= {base: list(call.args) for call in calls for base in _returned_bases(call)}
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


def pass_contexts(problem: Problem, new_contexts: Collection[n.Call]) -> None:
    """Gives each callee that loads pointers one more parameter, its context. It comes after `bits.fill_in`.

    The chains of calls are numbered as Ball and Larus number paths. Calls outside `new_contexts` keep the caller's.
    """
    sizes: dict[n.Function, int] = {}

    def number(function: n.Function, context: n.Operand) -> int:
        """Returns how many contexts the function and its callees take."""
        b, size = Builder(function.name), 1
        for block in flow.blocks(function.body):
            for instr in rewriting(b, block):
                if isinstance(instr, n.Op) and is_late_constant(instr, _CONTEXT):
                    instr.args = (context,)
                elif isinstance(instr, n.Call) and _loads_pointers(callee := instr.function):
                    if callee not in sizes:
                        callee.params += (param := n.Var(32),)
                        sizes[callee] = number(callee, param)
                    if instr in new_contexts:
                        instr.args += (b.op("add", 32, context, n.Const(32, size)),)
                        size += sizes[callee]
                    else:
                        instr.args += (context,)
                b.instrs.append(instr)
        return size

    for side in dict.fromkeys(filter(None, (problem.source, problem.target, problem.precondition))):
        number(side, n.Const(32, 0))


def _may_write(function: n.Function) -> bool:
    instrs = flow.walk(flow.instructions(function.body))
    return any(isinstance(instr, n.Store) or (isinstance(instr, n.Observe) and instr.writes) for instr in instrs)


def _loads_pointers(function: n.Function) -> bool:
    instrs = () if function.library else flow.walk(flow.instructions(function.body))
    return any(is_late_constant(instr, _CONTEXT) for instr in instrs)


def _returned_bases(call: n.Call) -> Iterator[n.Var]:
    for leaf in () if call.function.library else values.scalars(n.Value(call.function.result, call.dests)):
        if isinstance(leaf.type, Pointer) and isinstance(base := leaf.parts[1], n.Var):
            yield base


def _overlap(b: Builder, one: Transfer, other: Transfer) -> n.Operand:
    def starts_in(inner: Transfer, outer: Transfer) -> n.Operand:
        return b.op("ult", 1, b.op("sub", 64, inner.pointer.flat, outer.pointer.flat), word(outer.size))

    return either(b, starts_in(one, other), starts_in(other, one))
