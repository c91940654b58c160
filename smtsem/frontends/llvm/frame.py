"""The state of a lowering: what both sides share, one side, and one function."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import field
from functools import cached_property
from typing import Literal

from smtsem.errors import Unsupported
from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.aliasing import Typing
from smtsem.frontends.llvm.claims import Claims
from smtsem.frontends.llvm.program import Program
from smtsem.frontends.llvm.scopes import Instances
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir.builder import Builder
from smtsem.lowering.calls.callees import Context
from smtsem.lowering.calls.outline import Outline
from smtsem.lowering.calls.program import Calls
from smtsem.lowering.calls.scope import Scope
from smtsem.lowering.fastmath import FastMath
from smtsem.lowering.launch import Dispatch
from smtsem.lowering.limits import MAX_MEMBERS
from smtsem.lowering.memory.pointers import Pointers
from smtsem.lowering.speclang.library import Library
from smtsem.lowering.speclang.limits import MAX_WIDTH
from smtsem.lowering.target import Target
from smtsem.records import dataclass


@dataclass(eq=False)
class Pair:
    """The source is lowered first."""

    source: Program
    target: Program
    calls: Calls
    library: Library
    memory: Pointers
    machine: Target
    dispatch: Dispatch
    fast_math: FastMath
    foreign: Literal["source", "target"] | None = None
    """The side whose place a routine of another language takes. Both programs are then the other side's."""
    assumptions: dict[str, None] = field(default_factory=dict)
    undefs: dict[ir.Scalar, set[str]] = field(default_factory=dict)
    """The keys of the source's undefs that are not matched yet."""

    @cached_property
    def claims(self) -> Claims:
        return Claims(self.source, self.target, self.foreign == "target")


@dataclass(eq=False)
class Side:
    pair: Pair
    program: Program
    is_source: bool
    outlines: dict[s.Function, Outline]
    typing: Typing | None
    """Only the source's !tbaa bears on a counterexample."""
    refused: dict[s.Function, Unsupported] = field(default_factory=dict)
    """Lowering goes on after a callee that is unsupported, and must not try it again at each call."""


def lower_type(type_: s.Type) -> ir.Type:
    if isinstance(type_, ir.Float | ir.Pointer) or (isinstance(type_, ir.Int) and type_.width <= MAX_WIDTH):
        return type_
    budget = MAX_MEMBERS

    def lower(inner: s.Type) -> ir.Type:
        nonlocal budget
        budget -= inner.count if isinstance(inner, ir.Vector) else 1
        if budget < 0:
            raise Unsupported(f"a value with more than {MAX_MEMBERS} members")
        if isinstance(inner, s.Array):
            return ir.Struct(tuple(lower(inner.element) for _ in range(inner.count)))
        if isinstance(inner, s.Record):
            return ir.Struct(tuple(map(lower, inner.fields)))
        if inner == s.VOID:
            return ir.VOID
        if isinstance(inner, s.Opaque | s.Signature):
            raise Unsupported(f"the type {s.spell(inner)}")
        if ir.leaves(inner)[0].width > MAX_WIDTH:
            raise Unsupported(f"the type {inner}: an integer has 1 to {MAX_WIDTH} bits")
        return inner

    return lower(type_)


class Frame:
    """One function while it is lowered. An error without a location is reported at the current instruction."""

    def __init__(
        self, side: Side, function: s.Function, context: Context | None, constant: Callable[[Frame, s.Operand], n.Value]
    ) -> None:
        self.side, self.pair, self.program = side, side.pair, side.program
        self.module, self.layout, self.memory = side.program.module, side.program.module.layout, side.pair.memory
        self.function = function
        self.body = side.program.bodies[function]
        self.is_outermost = function is side.program.entry
        self.b = Builder(function.name[1:], self.module.file.locate(function.at))
        result = lower_type(function.signature.result)
        self.scope = Scope(side.pair.calls, side.is_source, self.b, side.outlines[function], context, result)
        self.values: dict[str, n.Value] = {}
        self.arguments: list[n.Value] = []
        """As they were passed, before their attributes apply."""
        self.instr = self.body.instructions[0]
        """The instruction whose operands are being lowered."""
        self.undefs: Counter[str] = Counter()
        self.instances = Instances(self.b, self.memory, ())
        self._constant = constant

    def value(self, operand: s.Operand) -> n.Value:
        return self.values[operand.name] if operand.kind == "local" else self._constant(self, operand)

    def call(self, op: str, *args: n.Value | str, result: ir.Type | None = None) -> n.Value:
        return self.pair.library.call(self.b, op, args, result)

    def from_bits(self, type_: ir.Type, parts: Sequence[n.Operand]) -> n.Value:
        return self.scope.from_bits(type_, parts)

    def doubt(self, why: str, cond: n.Operand = n.TRUE) -> None:
        self.scope.doubt(why, cond)
