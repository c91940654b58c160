"""What the transformations of this folder share: an editor that also enters folds, and copies of a fold's body."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar

from smtsem.ir import flow
from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder
from smtsem.ir.editing import Editor, Patch

Item = TypeVar("Item")


class Rewriter(Editor):
    """A subclass overrides `rewrite`, and emits into `b`."""

    def __init__(self) -> None:
        super().__init__()
        self.b = Builder("")
        self.inside: list[n.Function] = []
        """The functions that are being copied, outermost first."""

    def copy(self, function: n.Function) -> n.Function:
        outer = self.b
        self.inside.append(function)
        found = super().copy(function)
        self.inside.pop()
        self.b = outer
        return found

    def instruction(self, b: Patch, instr: n.Instr) -> None:
        self.b = b
        self.rewrite(instr)

    def sequence(self, instrs: Iterable[n.Instr]) -> None:
        assert isinstance(self.b, Patch)
        self._instructions(self.b, instrs)

    def rewrite(self, instr: n.Instr) -> None:
        """Emits a copy."""
        if isinstance(instr, n.Fold | n.Choose):
            with self.b.nested() as body:
                self.sequence(instr.body)
            instr = replace(instr, body=tuple(body))
        self.b.emit(replace(instr))

    def assign(self, dest: n.Var, value: n.Operand) -> None:
        self.b.emit(n.Op(dest, "copy", (value,)))


def instance(fold: n.Fold, index: n.Operand) -> n.Fold:
    """The fold's body, `where` and `value` for one index, with variables of their own."""
    own = [var for instr in fold.body for var in _assigned(instr)]
    return substituted(fold, {**{var: n.Var(var.width, var.name) for var in own}, fold.index: index})


def _assigned(instr: n.Instr) -> list[n.Var]:
    inner = [var for each in getattr(instr, "body", ()) for var in _assigned(each)]
    return [*flow.results(instr), *([instr.index] if isinstance(instr, n.Fold) else []), *inner]


def substituted(item: Item, operands: Mapping[n.Var, n.Operand]) -> Item:
    """A copy of an instruction, or of a part of one, with other operands in place of these variables."""

    def visit(part: Any) -> Any:
        if isinstance(part, n.Var):
            return operands.get(part, part)
        if isinstance(part, n.Instr):
            return replace(part, **{name: visit(getattr(part, name)) for name in type(part).__slots__})
        if isinstance(part, n.Value | n.Edge):
            return type(part)(*map(visit, part))
        return tuple(map(visit, part)) if type(part) is tuple else part

    found: Item = visit(item)
    return found


@lru_cache(maxsize=64)
def address_inputs(function: n.Function, kind: type[n.Instr] = n.Instr) -> set[n.Operand]:
    """The variables from which the function computes the addresses of such accesses, by arithmetic alone."""
    sources: dict[n.Operand, list[n.Operand]] = defaultdict(list)
    work: list[n.Operand] = []
    for block in flow.blocks(function.body):
        for var, value in (move for edge in flow.edges(block) for move in edge.moves):
            sources[var].append(value)
        for instr in block.instrs:
            if isinstance(instr, n.Op):
                sources[instr.dest] += instr.args[instr.op == "select" :]
            elif isinstance(instr, n.Load | n.Store | n.Touch) and isinstance(instr, kind):
                work.append(instr.address)
    found: set[n.Operand] = set()
    while work:
        if (operand := work.pop()) not in found:
            found.add(operand)
            work += sources[operand]
    return found
