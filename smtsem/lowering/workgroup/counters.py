"""Gives induction variables their closed form, `start + iteration * step`, as scalar evolution does.

A summarised loop knows nothing of a variable that it changes. In closed form, the indices of two lanes can be told
apart in any two iterations, which is what shows that a grid-stride loop has no race.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from smtsem.ir import flow
from smtsem.ir import nodes as n
from smtsem.ir.editing import Patch
from smtsem.ir.integers import DIVISIONS
from smtsem.lowering.workgroup.rewriting import Rewriter, address_inputs, substituted

_HARMLESS = (n.Jump, n.Branch, n.Return, n.Note, n.Require)
"""In an operation of the library, a `Require` states a fact about the launch."""


def in_closed_form(original: n.Function) -> n.Function:
    root = Rewriter().copy(original)
    callees = (instr.function for instr in flow.walk(flow.instructions(root.body)) if isinstance(instr, n.Call))
    for function in dict.fromkeys([root, *callees]):
        for loop in () if function.library else flow.loops(function.body):
            _Loop(function, loop).close()
    return root


def _is_pure(instr: n.Instr) -> bool:
    """Whether it gives the same results whenever it runs on the same operands, and has no effect."""
    if isinstance(instr, n.Call):
        if not instr.function.library:
            return False
        inside = () if instr.function.name.startswith("workgroup.") else flow.instructions(instr.function.body)
        return all(_is_pure(each) or isinstance(each, _HARMLESS) for each in inside)
    if isinstance(instr, n.Op):
        return instr.op not in DIVISIONS
    return isinstance(instr, n.Position | n.Shared)


class _Loop:
    def __init__(self, function: n.Function, loop: n.Loop) -> None:
        self.b, self.header = Patch(function), loop.header
        self.inside = list(flow.blocks(loop.body))
        self.ways_in = [block for block in flow.blocks(function.body) if self._edges(block)]
        instrs = list(flow.instructions(loop.body))
        assigned = [var for instr in instrs for var in flow.results(instr)]
        assigned += [var for block in self.inside for edge in flow.edges(block) for var, _ in edge.moves]
        self.changed, self.assigned = set(assigned), Counter(assigned)
        self.indices = address_inputs(function, n.Store)
        self.writer = {var: instr for instr in instrs for var in flow.results(instr) if self.assigned[var] == 1}

    def _edges(self, block: n.Block) -> list[n.Edge]:
        return [edge for edge in flow.edges(block) if edge.target == self.header.label]

    def close(self) -> None:
        latches = [dict(edge.moves) for block in self.inside for edge in self._edges(block)]
        entries = [
            dict(edge.moves) for block in self.ways_in if block not in self.inside for edge in self._edges(block)
        ]
        if len(latches) != 1 or not entries:
            return
        for var, following in latches[0].items():
            step = self._step(var, following) if var in self.indices else None
            # A counter that goes up by one is better served by the bounds that are guessed for it.
            if step and step != n.Const(var.width, 1) and all(var in moves for moves in entries):
                self._rewrite(var, step)

    def _step(self, var: n.Var, following: n.Operand) -> n.Operand | None:
        instr = self.writer.get(following) if isinstance(following, n.Var) else None
        if not isinstance(instr, n.Op) or instr.op != "add" or instr.args.count(var) != 1 or self.assigned[var] != 1:
            return None
        step = instr.args[instr.args[0] is var]
        return step if self._is_invariant(step) else None

    def _is_invariant(self, operand: n.Operand) -> bool:
        if operand not in self.changed:
            return True
        instr = self.writer.get(operand) if isinstance(operand, n.Var) else None
        return instr is not None and _is_pure(instr) and all(map(self._is_invariant, flow.operands(instr)))

    def _recomputed(self, operand: n.Operand) -> n.Operand:
        """An invariant value, which the body may compute only further down."""
        if not isinstance(operand, n.Var) or operand not in self.changed:
            return operand
        instr = self.writer[operand]
        fresh: dict[n.Var, n.Operand] = {var: n.Var(var.width) for var in flow.results(instr)}
        given = {each: self._recomputed(each) for each in flow.operands(instr) if isinstance(each, n.Var)}
        copy = substituted(instr, fresh | given)
        self.b.emit(replace(copy, flags=frozenset()) if isinstance(copy, n.Op) else copy)
        return fresh[operand]

    def _rewrite(self, var: n.Var, step: n.Operand) -> None:
        b, width = self.b, var.width
        start, count, following = n.Var(width), n.Var(width), n.Var(width)
        b.loc = self.header.end.loc
        with b.nested() as opening:
            b.emit(n.Op(var, "add", (start, b.op("mul", width, count, self._recomputed(step)))))
            b.emit(n.Op(following, "add", (count, n.Const(width, 1))))
        self.header.instrs = [*opening, *self.header.instrs]

        def redirected(edge: n.Edge, is_latch: bool) -> n.Edge:
            if edge.target != self.header.label:
                return edge
            moves = dict(edge.moves)
            first = moves.pop(var)
            moves |= {count: following} if is_latch else {count: n.Const(width, 0), start: first}
            return n.Edge(edge.target, tuple(moves.items()))

        for block in self.ways_in:
            end, is_latch = block.end, block in self.inside
            if isinstance(end, n.Branch):
                block.end = replace(
                    end, then=redirected(end.then, is_latch), otherwise=redirected(end.otherwise, is_latch)
                )
            elif isinstance(end, n.Jump):
                block.end = replace(end, edge=redirected(end.edge, is_latch))
