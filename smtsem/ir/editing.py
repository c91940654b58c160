"""Edited copies of functions and problems. The originals stay as they are."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from smtsem.ir import flow
from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder
from smtsem.ir.problem import Problem
from smtsem.ir.types import VOID, Int


def requiring(problem: Problem, function: n.Function, parameters: Sequence[int] | None = None) -> Problem:
    """Adds `function` to the precondition. It takes the leaves of the inputs that `parameters` numbers, or all."""
    b = Builder("precondition", function.loc)
    given = [b.param(Int(width), name) for input_ in problem.inputs for name, width in input_.leaves]
    if problem.precondition:
        b.call(problem.precondition, given)
    b.call(function, given if parameters is None else [given[index] for index in parameters])
    b.end(n.Return(()))
    return replace(problem, precondition=b.finish(VOID))


class Patch(Builder):
    """Collects the instructions of a copy of `function`. New ones get sites that it does not use."""

    def __init__(self, function: n.Function) -> None:
        super().__init__(function.name, function.loc)
        self.function = function
        self._sites = max(instr.site for instr in _own(flow.instructions(function.body)))


class Editor:
    """Copies a function and its callees, instruction by instruction. A function that no edit touches is shared.

    The bodies of `Fold` and `Choose` may have no effect and make no choice, so they are left alone.
    """

    def __init__(self) -> None:
        self._copies: dict[n.Function, n.Function] = {}

    def instruction(self, b: Patch, instr: n.Instr) -> None:
        """Appends to `b.instrs` what takes the instruction's place."""
        b.instrs.append(instr)

    def terminator(self, b: Patch, end: n.Terminator) -> n.Terminator:
        return end

    def enters(self, callee: n.Function) -> bool:
        return True

    def copy(self, function: n.Function) -> n.Function:
        if function not in self._copies:
            body = self._region(Patch(function), function.body)
            is_same = list(flow.instructions(body)) == list(flow.instructions(function.body))
            self._copies[function] = function if is_same else replace(function, body=body)
        return self._copies[function]

    def _region(self, b: Patch, region: n.Region) -> n.Region:
        return tuple(
            replace(node, body=self._region(b, node.body)) if isinstance(node, n.Loop) else self._block(b, node)
            for node in region
        )

    def _block(self, b: Patch, block: n.Block) -> n.Block:
        with b.nested() as instrs:
            self._instructions(b, block.instrs)
            b.loc = block.end.loc
            end = self.terminator(b, block.end)
        return replace(block, instrs=instrs, end=end)

    def _instructions(self, b: Patch, instrs: Iterable[n.Instr]) -> None:
        for instr in instrs:
            if isinstance(instr, n.Whole):
                with b.nested() as body:
                    self._instructions(b, instr.body)
                instr = instr if tuple(body) == instr.body else replace(instr, body=tuple(body))
            elif isinstance(instr, n.Call) and self.enters(instr.function):
                callee = self.copy(instr.function)
                instr = instr if callee is instr.function else replace(instr, function=callee)
            b.loc = instr.loc
            self.instruction(b, instr)


def _own(instrs: Iterable[n.Instr]) -> Iterator[n.Instr]:
    for instr in instrs:
        yield instr
        if isinstance(instr, n.Fold | n.Choose | n.Whole):
            yield from _own(instr.body)
