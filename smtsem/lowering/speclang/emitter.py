"""A builder that also knows the wave size and the chip, or which of its values wait for the size."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from smtsem.errors import InputError, Location, NeedsSize
from smtsem.ir import flow
from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder
from smtsem.ir.types import I32, MAX_LANES, Int, Type
from smtsem.lowering.speclang.compile_time import (
    Mask,
    Thing,
    default_type,
    describe,
    has_type,
    is_static,
    known,
    needs_size,
    settled,
    typed,
)


class Emitter(Builder):
    def __init__(self, name: str, loc: Location | None, lanes: int | None) -> None:
        super().__init__(name, loc)
        self.lanes = lanes
        self.nesting = 0
        """How many bodies of folds and choices are open."""
        self._sized: set[n.Var] = set()
        """The variables that would be constants if the wave size were known."""
        self.uses: list[Type | None] = []
        """The type of each argument of `use` so far, or None for a literal."""
        self.use_types: Sequence[Type | None] = ()
        """What to take those literals for."""

    @contextmanager
    def nested(self) -> Iterator[list[n.Instr]]:
        self.nesting += 1
        try:
            with super().nested() as body:
                yield body
        finally:
            self.nesting -= 1

    def observed(self, thing: Thing) -> n.Value:
        position = len(self.uses)
        self.uses.append(default_type(thing) if has_type(thing) else None)
        return typed(thing, self.use_types[position] if position < len(self.use_types) else None)

    @property
    def mask(self) -> Int:
        return Mask(MAX_LANES) if self.lanes is None else Int(self.lanes)

    def lane(self) -> n.Value:
        self.emit(n.Position(dest := n.Var(32), "lane"))
        return n.Value(I32, (dest,))

    def size(self) -> n.Value:
        if self.lanes is not None:
            return n.Value(I32, (n.Const(32, self.lanes),))
        self.emit(n.Position(dest := n.Var(32), "lanes"))
        self._sized.add(dest)
        return n.Value(I32, (dest,))

    def op(self, op: str, width: int, *args: n.Operand, flags: Iterable[str] = ()) -> n.Operand:
        result = super().op(op, width, *args, flags=flags)
        if self._sized and isinstance(result, n.Var) and any(arg in self._sized for arg in args):
            self._propagate(args, [result])
        return result

    def call(self, function: n.Function, args: Sequence[n.Value]) -> n.Value:
        result = super().call(function, args)
        if self.lanes is None and all(map(_is_arithmetic, flow.walk(flow.instructions(function.body)))):
            operands = [part for arg in args for part in arg.parts]
            positions = (i for i in flow.walk(flow.instructions(function.body)) if isinstance(i, n.Position))
            if any(operand in self._sized for operand in operands) or any(positions):
                self._propagate(operands, result.parts)
        return result

    def _propagate(self, args: Iterable[n.Operand], results: Iterable[n.Operand]) -> None:
        if all(isinstance(arg, n.Const) or arg in self._sized for arg in args):
            self._sized.update(result for result in results if isinstance(result, n.Var))

    def decided(self, cond: n.Value) -> bool | None:
        """The value of a condition that is known at compile time."""
        if cond.scalar in self._sized:
            raise needs_size()
        return {n.TRUE: True, n.FALSE: False}.get(cond.scalar) if isinstance(cond.scalar, n.Const) else None

    def refuse(self, message: str, loc: Location | None = None, hint: str = "") -> InputError | NeedsSize:
        """The error for something that is not a constant. With the wave size open, it may be one at every size."""
        return needs_size() if self.lanes is None else InputError(message, loc, hint)

    def static(self, thing: Thing, what: str) -> Thing:
        if not is_static(thing := settled(thing)):
            raise self.refuse(f"{what} must be known at compile time")
        return thing

    def number(self, thing: Thing, what: str) -> int:
        if (found := known(thing := self.static(thing, what))) is None:
            raise InputError(f"{what} must be an integer, not {describe(thing)}")
        return found


def _is_arithmetic(instr: n.Instr) -> bool:
    return isinstance(instr, n.Op | n.Note | n.Call | n.Return) or (
        isinstance(instr, n.Position) and instr.what == "lanes"
    )
