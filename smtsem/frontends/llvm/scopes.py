"""Alias scopes that hold for less than a whole call.

Each execution of `llvm.experimental.noalias.scope.decl` starts a new instance of its scope, and accesses are apart only
within one (LangRef). So where the source starts several, both sides count them, and a claim holds of one instance.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.program import Program
from smtsem.ir import nodes as n
from smtsem.ir import values
from smtsem.ir.builder import Builder
from smtsem.ir.types import I32
from smtsem.lowering import intrinsic_names
from smtsem.lowering.memory.pointers import Pointers


def declared(instr: s.Instruction) -> s.Node | None:
    """The list of scopes, if this is a declaration."""
    if intrinsic_names.stem(instr.callee) != "experimental.noalias.scope.decl" or not instr.operands:
        return None
    return instr.operands[0].metadata if isinstance(instr.operands[0].metadata, s.Node) else None


def in_loops(program: Program, function: s.Function) -> Iterator[s.Instruction]:
    body = program.bodies[function]
    # A cycle that is no natural loop has no header to go by, so every block that can reach itself counts.
    for block in body.order if body.back_edges else ():
        seen, work = set(), list(block.successors)
        while work:
            if (name := work.pop()) not in seen:
                seen.add(name)
                work += body.blocks[name].successors
        if block.name in seen:
            yield from block.instructions


def called_repeatedly(program: Program) -> set[s.Function]:
    called: set[s.Function] = set()
    repeated: set[s.Function] = set()
    for function, body in reversed(program.bodies.items()):
        calls = [(instr, callee) for instr in body.instructions if (callee := program.definition(instr))]
        looping = set(in_loops(program, function)) if calls else set()
        for instr, callee in calls:
            if function in repeated or callee in called or instr in looping:
                repeated.add(callee)
            called.add(callee)
    return repeated


class Instances:
    """How often one call of a function has declared each of these scopes so far."""

    def __init__(self, b: Builder, memory: Pointers, scopes: Iterable[str]) -> None:
        self._b, self._memory = b, memory
        self._counters = {scope: memory.alloca(b, 4, 4) for scope in scopes}
        for counter in self._counters.values():
            memory.store(b, counter, values.constant(I32, 0), 4)

    def start(self, scope: str) -> None:
        if counter := self._counters.get(scope):
            count = self._b.op("add", 32, self._count(counter), n.Const(32, 1))
            self._memory.store(self._b, counter, n.Value(I32, (count,)), 4)

    def current(self, claim: str) -> list[n.Operand]:
        """The instances of the scopes that a claim names."""
        return [self._count(counter) for scope, counter in self._counters.items() if f" {scope}" in claim]

    def _count(self, counter: n.Value) -> n.Operand:
        return self._memory.load(self._b, counter, I32, 4).scalar
