"""Builds one function, instruction by instruction and block by block. `values` has the typed operations."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from smtsem.errors import Location
from smtsem.ir import integers
from smtsem.ir import nodes as n
from smtsem.ir.structure import structure
from smtsem.ir.types import Type, part_widths


class Builder:
    """Starts in the entry block. Set `loc` as you go: each instruction takes the current one."""

    def __init__(self, name: str, loc: Location | None = None) -> None:
        self.name = name
        self.loc = loc
        self.params: list[n.Var] = []
        self.instrs: list[n.Instr] = []
        """The instructions of the open block."""
        self.label: int | None = 0
        """The open block, or None after a terminator."""
        self.blocks: dict[int, n.Block] = {}
        self.pins: list[tuple[int, int]] = []
        """(block, header): the block runs in each iteration of that loop, even if it only leads out of it."""
        self.must_finish: set[int] = set()
        """The headers of loops that may not run for ever."""
        self._start = loc
        self._loops: list[int] = []
        self._labels = 0
        self._sites = 0

    def fresh(self, type_: Type, name: str = "") -> n.Value:
        """Variables for a value that moves or an instruction will assign."""
        return n.Value(type_, tuple(n.Var(width, name) for width in part_widths(type_)))

    def param(self, type_: Type, name: str = "") -> n.Value:
        value = self.fresh(type_, name)
        self.params += variables(value)
        return value

    def stamp(self, instr: n.Instr) -> n.Instr:
        self._sites += 1
        instr.site = self._sites
        instr.loc = instr.loc or self.loc
        return instr

    def emit(self, instr: n.Instr) -> None:
        self.instrs.append(self.stamp(instr))

    def op(self, op: str, width: int, *args: n.Operand, flags: Iterable[str] = ()) -> n.Operand:
        """Emits an `Op` with a result of `width` bits, or returns the result if it is known."""
        if op == "select" and isinstance(args[0], n.Const) and args[0].bits is not None:
            return args[1] if args[0].bits else args[2]
        known = [arg.bits for arg in args if isinstance(arg, n.Const)]
        if len(known) == len(args) and not (op in integers.DIVISIONS and integers.division_is_ub(op, width, *known)):
            return n.Const(width, integers.evaluate(op, frozenset(flags), args[0].width, known, width))
        dest = n.Var(width)
        self.emit(n.Op(dest, op, args, frozenset(flags)))
        return dest

    def assume(self, cond: n.Operand, why: str, granted: n.Operand | None = None) -> None:
        if cond != n.TRUE:
            self.emit(n.Assume(cond, why, granted))

    def call(self, function: n.Function, args: Sequence[n.Value]) -> n.Value:
        result = self.fresh(function.result)
        self.emit(n.Call(variables(result), function, tuple(part for arg in args for part in arg.parts)))
        return result

    @contextmanager
    def nested(self) -> Iterator[list[n.Instr]]:
        """Collects what is emitted meanwhile, as the body of a `Fold`, `Choose` or `Whole`."""
        outer, self.instrs = self.instrs, []
        try:
            yield self.instrs
        finally:
            self.instrs = outer

    def new_label(self) -> int:
        self._labels += 1
        return self._labels

    def begin(self, label: int) -> None:
        assert self.label is None, "the open block needs a terminator first"
        self.label, self.instrs = label, []
        if self._loops:
            self.pins += [(label, header) for header in self._loops]

    def end(self, terminator: n.Terminator) -> None:
        assert self.label is not None, "no block is open"
        self.stamp(terminator)
        self.blocks[self.label] = n.Block(self.label, self.instrs, terminator)
        self.label, self.instrs = None, []

    @contextmanager
    def loop(self, header: int) -> Iterator[None]:
        """For structured loops: begins `header`, and pins every block that begins meanwhile inside its loop."""
        self.begin(header)
        self._loops.append(header)
        try:
            yield
        finally:
            self._loops.pop()

    def finish(self, result: Type, *, kernel: bool = False, library: bool = False) -> n.Function:
        """Drops the blocks that cannot be reached. Raises `Unsupported` for irreducible control flow."""
        body = structure(self.blocks, self.pins, self.must_finish)
        return n.Function(self.name, tuple(self.params), result, body, self._start, kernel, library)


def variables(value: n.Value) -> tuple[n.Var, ...]:
    """The parts of a value from `Builder.fresh`."""
    found = tuple(part for part in value.parts if isinstance(part, n.Var))
    assert len(found) == len(value.parts)
    return found


def edge(target: int, params: Sequence[n.Value] = (), args: Sequence[n.Value] = ()) -> n.Edge:
    """An edge that passes `args` to a block's `params`, which come from `Builder.fresh`."""
    pairs = zip(params, args, strict=True)
    return n.Edge(target, tuple(move for p, a in pairs for move in zip(variables(p), a.parts, strict=True)))
