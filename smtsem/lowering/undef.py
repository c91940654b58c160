"""Decides which undefs of the target may stand for the same unknown as the source's.

Each use of an undef, or of a value computed from it, may see another value (LangRef, "Undefined Values"). One unknown
does not show that: it makes `x + x` even. So the target's undef stays matched only if nothing computed from it is used
twice, or if both sides use it in the same way. Otherwise it is poison, which only adds behaviours.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from smtsem.ir import flow
from smtsem.ir import nodes as n
from smtsem.ir.problem import Problem


class _Use(NamedTuple):
    shape: Hashable
    """The kind of the user, and the position of the operand."""
    results: tuple[n.Var, ...]
    loops: frozenset[n.Loop]


def unmatch_reused(problem: Problem) -> None:
    """Clears the key of each undef in the target that must not be matched."""
    instrs = flow.walk(flow.instructions(problem.target.body))
    if not any(isinstance(instr, n.Undef) and instr.key for instr in instrs):
        return
    source, target = _DataFlow(problem.source), _DataFlow(problem.target)
    for key in source.undefs.keys() & target.undefs.keys():
        ours = target.undefs[key]
        if any(map(target.is_reused, ours)) and [*map(target.slice, ours)] != [*map(source.slice, source.undefs[key])]:
            for undef in ours:
                undef.key = ""


class _DataFlow:
    """The uses of each variable of one side, through phis, calls and memory."""

    def __init__(self, entry: n.Function) -> None:
        self.undefs: dict[str, list[n.Undef]] = defaultdict(list)
        self._uses: dict[n.Operand, list[_Use]] = defaultdict(list)
        self._loops: dict[n.Var, frozenset[n.Loop]] = {}
        """Those around each definition."""
        self._memory = n.Var(1)
        """Stands for all that is stored. Any load may read it."""
        self._returned: dict[n.Function, tuple[n.Var, ...]] = {}
        self._visit(entry)

    def _visit(self, function: n.Function) -> tuple[n.Var, ...]:
        """Returns variables that stand for the function's results."""
        if function not in self._returned:
            returns = [block.end for block in flow.blocks(function.body) if isinstance(block.end, n.Return)]
            self._returned[function] = tuple(n.Var(value.width) for end in returns[:1] for value in end.values)
            self._region(function, function.body, frozenset())
        return self._returned[function]

    def _region(self, function: n.Function, region: n.Region, loops: frozenset[n.Loop]) -> None:
        for node in region:
            if isinstance(node, n.Loop):
                phis = (
                    move[0] for block in flow.blocks(node.body) for edge in flow.edges(block) for move in edge.moves
                )
                self._loops.update(dict.fromkeys(phis, loops | {node}))
                self._region(function, node.body, loops | {node})
                continue
            for instr in node.instrs:
                self._instruction(instr, loops)
            moves = [move for edge in flow.edges(node) for move in edge.moves]
            if isinstance(node.end, n.Return):
                moves += zip(self._returned[function], node.end.values, strict=False)
            elif isinstance(node.end, n.Branch):
                self._uses[node.end.cond].append(_Use("branch", (), loops))
            for var, operand in moves:
                self._uses[operand].append(_Use("phi", (var,), loops))

    def _instruction(self, instr: n.Instr, loops: frozenset[n.Loop]) -> None:
        results, operands = flow.results(instr), flow.operands(instr)
        self._loops.update(dict.fromkeys(results, loops))
        if isinstance(instr, n.Undef) and instr.key:
            self.undefs[instr.key].append(instr)
        if isinstance(instr, n.Note | n.Doubt) or (isinstance(instr, n.Op) and instr.op == "is_poison"):
            return
        if isinstance(instr, n.Call) and not instr.function.library:
            pairs = [*zip(instr.args, instr.function.params, strict=True)]
            for operand, var in [*pairs, *zip(self._visit(instr.function), results, strict=False)]:
                self._uses[operand].append(_Use("call", (var,), loops))
            return
        if isinstance(instr, n.Load):
            operands += (self._memory,)
        name = instr.function.name if isinstance(instr, n.Call) else getattr(instr, "op", type(instr).__name__)
        for position, operand in enumerate(operands):
            stored = isinstance(instr, n.Store) and operand is instr.value
            onward = (self._memory,) if stored else () if isinstance(instr, n.Freeze | n.Observe) else results
            self._uses[operand].append(_Use((name, position), onward, loops))

    def _reached(self, undef: n.Undef) -> dict[n.Var, int]:
        """Numbers the variables that are computed from it, in breadth-first order."""
        numbers, work = {undef.dest: 0}, [undef.dest]
        for var in work:
            for result in (result for use in self._uses.get(var, ()) for result in use.results):
                if result not in numbers:
                    numbers[result] = len(numbers)
                    work.append(result)
        return numbers

    def is_reused(self, undef: n.Undef) -> bool:
        for var in self._reached(undef):
            uses = self._uses.get(var, [])
            if len(uses) > 1 or any(not use.loops <= self._loops.get(var, frozenset()) for use in uses):
                return True
        return False

    def slice(self, undef: n.Undef) -> Hashable:
        """Is equal for two undefs whose forward slices are isomorphic."""
        numbers = self._reached(undef)
        return tuple(
            (number, use.shape, len(use.loops), tuple(numbers[result] for result in use.results))
            for var, number in numbers.items()
            for use in self._uses.get(var, ())
        )
