"""Fast-math flags. The MLIR reader uses these too. Errors have no location."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Literal

from smtsem.errors import Unsupported
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.ir.builder import Builder, variables
from smtsem.ir.problem import Problem
from smtsem.lowering.speclang.library import Library

_ON_VALUES = ("nnan", "ninf", "nsz")
_LICENCES = ("arcp", "contract", "afn", "reassoc")
FLAGS = (*_ON_VALUES, *_LICENCES, "fast")

ROUNDING = ("fadd", "fsub", "fmul", "fdiv", "frem", "fpconvert")
"""The instructions whose results a licence can change."""
_KINDS = dict.fromkeys(("fsub", "fmul"), "fadd")
"""LLVM turns these into one another."""
_BLIND_TO_ZEROS = ("fadd", "fsub", "fmul", "fneg", "fcmp", "fpconvert")
"""The sign of a zero operand decides no more than the sign of a zero result."""

Licences = Literal["by kind", "one by one", "not at all"]


class _Mixed(Exception):
    """The target has a licence that only some of the source's operations of that kind have."""


def attempt(build: Callable[[Licences], Problem], against_itself: bool) -> Problem:
    """Builds a problem, given the way for its `FastMath` to follow licences."""
    try:
        return build("not at all" if against_itself else "by kind")
    except _Mixed:
        return build("one by one")


class FastMath:
    """One for each problem, whose source is lowered first.

    A licence lets a later compiler round differently, and no meaning of one operation captures that. Where all the
    source's operations of a kind have one, the target's may too, and the exact result stands for all that it allows.
    Otherwise licences are followed one by one: a result is the exact one, or that of an unknown function. A function
    that is read against itself, to be run or surveyed, takes no licence.
    """

    def __init__(self, library: Library, licences: Licences) -> None:
        self._library = library
        self._licences = licences
        self._granted: dict[str, list[dict[str, int]]] = defaultdict(list)

    @property
    def against_itself(self) -> bool:
        return self._licences == "not at all"

    def restrict(self, b: Builder, value: n.Value, flags: Collection[str]) -> n.Value:
        """An operand or result under nnan, ninf and nsz."""
        for flag in _ON_VALUES if flags else ():
            if flag in flags or "fast" in flags:
                leaves = [
                    self._library.call(b, f"llvm.{flag}", [leaf]) if isinstance(leaf.type, ir.Float) else leaf
                    for leaf in values.scalars(value)
                ]
                value = values.aggregate(value.type, leaves)
        return value

    def apply(
        self, b: Builder, op: str, compute: Callable[..., n.Value], args: Sequence[n.Value], flags: Collection[str]
    ) -> n.Value:
        """`compute` of the operands, under nnan, ninf and nsz."""
        flags = set(_ON_VALUES if "fast" in flags else flags)
        on_operands = flags - {"nsz"} if op in _BLIND_TO_ZEROS else flags
        result = compute(*(self.restrict(b, arg, on_operands) for arg in args))
        return self.restrict(b, result, flags & {"nsz"} if op == "fneg" else flags)

    def relax(
        self,
        b: Builder,
        op: str,
        args: Sequence[n.Value],
        exact: n.Value,
        flags: Collection[str],
        is_source: bool,
        tolerance: int = 0,
    ) -> n.Value:
        """The result of an operation that rounds, whatever its flags. `tolerance` orders the errors of !fpmath."""
        if self._licences == "not at all":
            return exact
        one_by_one = self._licences == "one by one"
        marks = {flag: 1 for flag in _LICENCES if flag in flags or "fast" in flags}
        marks |= {"!fpmath": tolerance} if tolerance else {}
        kind = _KINDS.get(op, op)
        if is_source:
            self._granted[kind].append(marks)
        for mark, level in marks.items():
            if not is_source:
                self._inherit(kind, mark, level)
            # A sum contracts only with a product that may, and the doubt about that covers both.
            if one_by_one or (is_source and (mark != "contract" or op not in ("fadd", "fsub"))):
                b.emit(n.Doubt(n.TRUE, f"{mark} allows results that are not modelled"))
            if one_by_one:
                exact = _or_unknown(b, f"{op} with {mark} {level}", args, exact)
        return exact

    def _inherit(self, kind: str, mark: str, level: int) -> None:
        family = self._granted.get(kind) or [marks for each in self._granted.values() for marks in each]
        have = [marks.get(mark, 0) >= level for marks in family]
        if not any(have):
            raise Unsupported(f"{mark} in the target, where the source's operations of that kind do not have it")
        if self._licences == "by kind":
            if not all(have):
                raise _Mixed
            self._library.rely_on(f"operations with {mark} are computed exactly")


def _or_unknown(b: Builder, name: str, args: Sequence[n.Value], exact: n.Value) -> n.Value:
    other, name = b.fresh(exact.type), f"{name} of {', '.join(str(arg.type) for arg in args)} to {exact.type}"
    for index, dest in enumerate(variables(other)):
        # A vector's element depends on the operands' elements in its place.
        row = [arg.members[index] if arg.type == exact.type else arg for arg in args]
        b.emit(n.Shared(dest, f"{name}, element {index}", tuple(part for arg in row for part in arg.visible)))
    choice = values.freeze(b, values.poison(ir.with_element(exact.type, ir.I1)))
    # An operand may be poison where the exact result is not, and the source must not gain poison by that.
    lost = n.Value(choice.type, tuple(b.op("is_poison", 1, part) for part in other.parts))
    return values.select(b, values.integer(b, "or", lost, choice), exact, other)
