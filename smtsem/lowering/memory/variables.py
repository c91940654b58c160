"""The global variables of one problem: their addresses, what is known of those, and constants' contents."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from smtsem.errors import Unsupported
from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder
from smtsem.ir.problem import Problem
from smtsem.ir.types import VOID, Int
from smtsem.lowering.memory import accesses, addressing, objects
from smtsem.lowering.memory.objects import Address, word

MAX_TABLE = 4096
"""The longest initialiser, in bytes, that a load at a variable offset looks into."""


@dataclass(slots=True)
class _Variable:
    space: int
    size: int | None
    constant: bool
    contents: tuple[int | None, ...] | None
    base: n.Const
    origin: n.Const
    align: int
    mergeable: bool = False


class Variables:
    def __init__(self) -> None:
        self._known: dict[str, _Variable] = {}

    def address(
        self,
        b: Builder,
        name: str,
        space: int,
        narrow: bool,
        size: int | None,
        align: int,
        constant: bool,
        contents: Sequence[int | None] | None,
        unnamed: bool,
    ) -> Address:
        """A variable of unknown size is an open object: it may be another under a second name, as dynamic LDS is."""
        table = tuple(contents) if constant and contents is not None else None
        if name not in self._known:
            number = len(self._known) + 1
            if number >= objects.MAX_OBJECTS or (size or 0) >> (20 if narrow else 31):
                raise Unsupported(f"so much global memory as @{name} takes", b.loc)
            base = objects.known_base(size or 0, number, space if narrow else 0, align)
            origin = word(_origin(space, number, size, constant))
            self._known[name] = _Variable(space, size, constant, table, base, origin, align)
        variable = self._known[name]
        if (variable.space, variable.size, variable.constant, variable.contents) != (space, size, constant, table):
            raise Unsupported(f"a change to the definition of @{name}", b.loc)
        # The compiler places the variable, so it may raise its alignment.
        variable.align = max(variable.align, align)
        variable.mergeable |= constant and unnamed
        unsized = [other for other in self._known.values() if other.size is None and other.origin == variable.origin]
        if size is None and len(unsized) > 1 and space != objects.LOCAL_SPACE and not constant:
            objects.doubt(b, n.TRUE, "variables of unknown size are not known to be apart")
        flat = objects.known_start(b, variable.base, variable.origin)
        return Address(flat, variable.base if size is not None else flat, variable.origin)

    def read(self, b: Builder, pointer: Address, size: int, align: int) -> n.Operand:
        """A load, which looks into the initialiser if it is plain that the pointer is to a constant."""
        for variable in self._known.values():
            table = variable.contents
            if table and len(table) <= MAX_TABLE and pointer[1:] == (variable.base, variable.origin):
                offset = b.op("sub", 64, pointer.flat, objects.known_start(b, variable.base, variable.origin))
                return accesses.look_up(b, table, offset, size, min(align, variable.align))
        constant = objects.reaches(b, pointer.origin, objects.CONSTANT_VARIABLE)
        objects.doubt(b, constant, "a load from a constant whose contents are not followed")
        b.emit(n.Load(loaded := n.Var(8 * size), pointer.origin, pointer.flat, align))
        return loaded

    def constrain(self, problem: Problem) -> Problem:
        """Requires that variables are aligned and apart, and neither null nor wrapped around their address space."""
        if not self._known:
            return problem
        b = Builder("variables", problem.source.loc)
        params = [b.param(Int(width)) for item in problem.inputs for _, width in item.leaves]
        spans = []
        for variable in self._known.values():
            start = objects.known_start(b, variable.base, variable.origin)
            narrow = (variable.base.bits or 0) >> 8 & 0xFF
            bits = addressing.to_bits(b, start, 32 if narrow else 64)
            b.emit(n.Require(b.op("ult", 1, bits, n.Const(bits.width, (1 << bits.width) - (variable.size or 1)))))
            b.emit(n.Require(b.op("ne", 1, start, word(0))))
            b.emit(n.Require(objects.is_aligned(b, start, variable.align)))
            if variable.size:
                spans.append((variable, start, objects.plus(b, start, variable.size)))
        for (one, start, end), (other, other_start, other_end) in combinations(spans, 2):
            if not (one.constant and other.constant and (one.mergeable or other.mergeable)):
                b.emit(n.Require(b.op("or", 1, b.op("ule", 1, end, other_start), b.op("ule", 1, other_end, start))))
        if problem.precondition:
            b.call(problem.precondition, params)
        b.end(n.Return(()))
        return replace(problem, precondition=b.finish(VOID))


def _origin(space: int, number: int, size: int | None, constant: bool) -> int:
    if constant:
        return objects.CONSTANT_ARGUMENT if size is None else objects.CONSTANT_VARIABLE
    regions = objects.LOCAL if space == objects.LOCAL_SPACE else objects.GLOBAL
    return (regions & -regions) << (0 if size is None else 1 + number % 7)
