"""Instructions that stand in a `Builder` only until its function is sealed, and the passes that then remove them.

What a pointer operation costs depends on whether its base and origin are constants, and that shows only once allocas
are promoted and trivial phis are gone. So lowering waits until then. The passes take the function to be in SSA form.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from smtsem.ir import flow, integers
from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder
from smtsem.ir.structure import block_graph
from smtsem.lowering.memory.origins import Address
from smtsem.records import dataclass

Lowering = Callable[..., Sequence[n.Operand] | None]


@dataclass(slots=True, eq=False)
class Pending(n.Instr):
    """`lower(*args)` emits the real instructions, and returns what `dests` stand for."""

    dests: tuple[n.Var, ...]
    args: tuple[n.Operand, ...]
    lower: Lowering


@dataclass(slots=True, eq=False)
class Transfer(n.Instr):
    """A load or store of one scalar of `size` whole bytes, whose bounds are checked apart. A load assigns `value`."""

    pointer: Address
    value: n.Value
    size: int
    align: int
    stores: bool
    space: int = 0
    """For a pointer, its address space. Those whose integer values agree all have one type in `value`."""


@dataclass(slots=True, eq=False)
class Lifetime(n.Instr):
    """The alloca at `base` is created (`alive` is None), or its lifetime starts or ends."""

    base: n.Const
    alive: bool | None


@dataclass(slots=True, eq=False)
class Comparison(n.Instr):
    """Two pointers are compared, in a function that has allocas."""

    left: Address
    right: Address


def defer(b: Builder, lower: Lowering, args: Sequence[n.Operand], widths: Sequence[int] = ()) -> Sequence[n.Operand]:
    """The results of `lower(*args)`, which runs at once if there is nothing more to learn about `args`."""
    if all(isinstance(arg, n.Const) for arg in args):
        return lower(*args) or ()
    dests = tuple(map(n.Var, widths))
    b.emit(Pending(dests, tuple(args), lower))
    return dests


class Aliases(dict[n.Var, n.Operand]):
    """Variables that have turned out to be other operands."""

    def resolve(self, operand: n.Operand) -> n.Operand:
        while isinstance(operand, n.Var) and operand in self:
            operand = self[operand]
        return operand

    def apply(self, item: Any) -> Any:
        """Resolves every operand in `item`. An instruction is changed in place."""
        if isinstance(item, n.Var):
            return self.resolve(item)
        if isinstance(item, n.Instr):
            for name in type(item).__slots__:
                setattr(item, name, self.apply(getattr(item, name)))
        elif type(item) is tuple:
            return tuple(map(self.apply, item))
        elif isinstance(item, n.Value | n.Edge | Address):
            return type(item)(*map(self.apply, item))
        return item


def ordered(b: Builder) -> list[n.Block]:
    """The reachable blocks in reverse postorder, so that a definition comes before its uses."""
    return [b.blocks[label] for label in block_graph(b.blocks).order]


class CommonSubexpressions:
    """Value numbering over the dominator tree. Every access works out its object's extent, and once is enough.

    Enter the blocks in the order of `ordered`.
    """

    def __init__(self, blocks: Sequence[n.Block], aliases: Aliases) -> None:
        self._aliases = aliases
        self._graph = block_graph({block.label: block for block in blocks})
        self._computed: dict[Hashable, list[tuple[int, n.Var]]] = defaultdict(list)
        self._label = blocks[0].label

    def enter(self, block: n.Block) -> None:
        self._label = block.label

    def is_new(self, instr: n.Instr) -> bool:
        """If it is not, its result becomes an alias of the earlier one."""
        if not isinstance(instr, n.Op | n.Shared | n.Position):
            self._aliases.apply(instr)
            return True
        if isinstance(instr, n.Position):
            key: Hashable = instr.what
        else:
            instr.args = tuple(map(self._aliases.resolve, instr.args))
            what = (instr.op, instr.flags, instr.dest.name) if isinstance(instr, n.Op) else instr.name
            key = what, instr.dest.width, instr.args
        # In reverse postorder, a block that does not dominate this one is seldom of use to a later one.
        earlier = self._computed[key]
        while earlier and not self._graph.dominates(earlier[-1][0], self._label):
            earlier.pop()
        if earlier:
            self._aliases[instr.dest] = earlier[-1][1]
            return False
        earlier.append((self._label, instr.dest))
        return True


def user_functions(*sides: n.Function) -> list[n.Function]:
    """These functions and those that they call, apart from the library's."""
    instrs = (instr for side in sides for instr in flow.walk(flow.instructions(side.body)))
    callees = (instr.function for instr in instrs if isinstance(instr, n.Call) and not instr.function.library)
    return list(dict.fromkeys([*sides, *callees]))


def rewriting(b: Builder, block: n.Block) -> Iterator[n.Instr]:
    """Empties the block and yields its instructions. What `b` emits meanwhile takes their place."""
    old, outer = block.instrs, (b.instrs, b.loc)
    block.instrs = b.instrs = []
    for instr in old:
        b.loc = instr.loc
        yield instr
    b.instrs, b.loc = outer


def change_edges(block: n.Block, change: Callable[[n.Edge], n.Edge]) -> None:
    if isinstance(block.end, n.Jump):
        block.end = replace(block.end, edge=change(block.end.edge))
    elif isinstance(block.end, n.Branch):
        block.end = replace(block.end, then=change(block.end.then), otherwise=change(block.end.otherwise))


def phis(blocks: Sequence[n.Block]) -> dict[n.Var, list[n.Operand]]:
    """What each variable that edges assign can be given."""
    incoming = defaultdict(list)
    for block in blocks:
        for edge in flow.edges(block):
            for var, operand in edge.moves:
                incoming[var].append(operand)
    return dict(incoming)


def _keep_moves(blocks: Sequence[n.Block], keep: Callable[[n.Var], bool]) -> None:
    for block in blocks:
        change_edges(block, lambda edge: n.Edge(edge.target, tuple(move for move in edge.moves if keep(move[0]))))


def drop_trivial_phis(blocks: Sequence[n.Block], aliases: Aliases) -> None:
    """A phi that only ever gets one operand, or itself, is that operand."""
    incoming = phis(blocks)
    settled = False
    while not settled:
        settled = True
        for var in list(incoming):
            if len(others := set(map(aliases.resolve, incoming[var])) - {var}) == 1:
                aliases[var] = others.pop()
                del incoming[var]
                settled = False
    _keep_moves(blocks, incoming.__contains__)


def drop_dead_code(blocks: Sequence[n.Block]) -> None:
    """Removes the phis and the effect-free instructions whose results nothing needs."""

    def pure(instr: n.Instr) -> bool:
        return isinstance(instr, n.Undef | n.Shared) or (isinstance(instr, n.Op) and instr.op not in integers.DIVISIONS)

    sources = phis(blocks)
    work: list[n.Operand] = []
    for block in blocks:
        for instr in (*block.instrs, block.end):
            if pure(instr):
                sources.setdefault(flow.results(instr)[0], []).extend(flow.operands(instr))
            else:
                work += flow.operands(instr)
    needed = set()
    while work:
        if isinstance(var := work.pop(), n.Var) and var not in needed:
            needed.add(var)
            work += sources.get(var, ())
    for block in blocks:
        block.instrs = [instr for instr in block.instrs if not pure(instr) or flow.results(instr)[0] in needed]
    _keep_moves(blocks, needed.__contains__)
