"""`--assume no-poison`: the hardware's view, in which what nobody has defined holds an arbitrary value.

Poison that the code itself makes, as by an `add nsw` that overflows, stays poison.
"""

from __future__ import annotations

import functools
from dataclasses import replace

from smtsem.ir import flow, names
from smtsem.ir import nodes as n
from smtsem.ir.editing import Editor, Patch
from smtsem.ir.problem import Problem


def with_defined_memory(problem: Problem) -> Problem:
    """Neither what memory holds nor the result of an observation is poison."""
    instrs = [instr for side in (problem.source, problem.target) for instr in flow.walk(flow.instructions(side.body))]
    unknowns = {names.MEMORY} | {
        names.result(index, dest.width)
        for instr in instrs
        if isinstance(instr, n.Observe)
        for index, dest in enumerate(instr.dests)
    }
    return replace(problem, never_poison=problem.never_poison | unknowns)


def without_poison(problem: Problem) -> Problem:
    editor = _ArbitraryLanes()
    return replace(
        with_defined_memory(problem),
        inputs=tuple(replace(input_, noundef=True) for input_ in problem.inputs),
        source=editor.copy(problem.source),
        target=editor.copy(problem.target),
    )


class _ArbitraryLanes(Editor):
    """A lane operation leaves a lane undefined by reading an absent lane, or by saying `poison`. Both get frozen."""

    def __init__(self) -> None:
        super().__init__()
        self._first_lanes: set[n.Operand] = set()

    def instruction(self, b: Patch, instr: n.Instr) -> None:
        match instr:
            case n.Fold(op="first", body=[n.InMask(mask="active") as member]) if instr.where is member.dest:
                self._first_lanes.add(instr.dest)
            case n.Read(dest=dest) if instr.index not in self._first_lanes:
                b.instrs.append(replace(instr, dest=(read := n.Var(dest.width))))
                b.emit(n.InMask(is_present := n.Var(1), "active", instr.index))
                b.emit(n.Op(dest, "select", (is_present, read, _arbitrary(b, dest.width))))
                return
            case n.Undef(key=""):
                b.emit(n.Freeze(instr.dest, n.Const(instr.dest.width, None)))
                return
            case n.Shared(dest=dest) if instr.name.endswith(names.poison_of("")):  # An input, in an inactive lane.
                b.emit(n.Op(dest, "or", (n.FALSE, n.FALSE)))
                return
            case n.Call() if _is_lane_operation(instr.function) and any(map(_is_poison, instr.args)):
                # As clang spells mov_dpp: the lanes that it does not write keep an operand that is poison.
                instr = replace(instr, args=tuple(_defined(b, arg) for arg in instr.args))
            case n.Op(op="select") if _is_lane_operation(b.function) and any(map(_is_poison, instr.args)):
                instr = replace(instr, args=tuple(_defined(b, arg) for arg in instr.args))
        b.instrs.append(instr)

    def terminator(self, b: Patch, end: n.Terminator) -> n.Terminator:
        def edge(old: n.Edge) -> n.Edge:
            return old._replace(moves=tuple((var, _defined(b, operand)) for var, operand in old.moves))

        if not _is_lane_operation(b.function):
            return end
        moved = [operand for each in flow.edges(n.Block(0, [], end)) for _, operand in each.moves]
        match end:
            case n.Return() if any(map(_is_poison, end.values)):
                return replace(end, values=tuple(_defined(b, value) for value in end.values))
            case n.Jump() if any(map(_is_poison, moved)):
                return replace(end, edge=edge(end.edge))
            case n.Branch() if any(map(_is_poison, moved)):
                return replace(end, then=edge(end.then), otherwise=edge(end.otherwise))
        return end


@functools.lru_cache(maxsize=256)
def _is_lane_operation(function: n.Function) -> bool:
    instrs = flow.walk(flow.instructions(function.body))
    return function.library and any(isinstance(instr, n.Read | n.Fold | n.InMask) for instr in instrs)


def _is_poison(operand: n.Operand) -> bool:
    return isinstance(operand, n.Const) and operand.bits is None


def _defined(b: Patch, operand: n.Operand) -> n.Operand:
    return _arbitrary(b, operand.width) if _is_poison(operand) else operand


def _arbitrary(b: Patch, width: int) -> n.Var:
    b.emit(n.Freeze(value := n.Var(width), n.Const(width, None)))
    return value
