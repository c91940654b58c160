"""A run that records what the user can name, and which earlier cells each value came from."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import Any, cast

from smtsem.errors import Location
from smtsem.interpreter.control import Frame, is_builtin
from smtsem.interpreter.dependence import Dependent, union
from smtsem.interpreter.lanes import Lanes, lanewise
from smtsem.interpreter.runs import Choice, Chooser, Run, Step, StepKind
from smtsem.interpreter.world import World
from smtsem.ir import flow
from smtsem.ir import nodes as n
from smtsem.ir.problem import Problem
from smtsem.ir.types import I1, I64, VOID, Int, Struct, Type, leaves

LONGEST = 1000
"""The steps that a trace holds, besides those at which the run ends."""


@lru_cache(maxsize=256)
def _is_worth_a_step(function: n.Function) -> bool:
    """Whether to show a call even if its result has no name. Library arithmetic within a lane is not."""
    instrs = flow.walk(flow.instructions(function.body))
    return not is_builtin(function) or any(isinstance(i, n.Read | n.InMask | n.Fold | n.Choose) for i in instrs)


class Tracer(Dependent):
    """Marks lane k of step s with bit (s + 1) * lanes + k, and a look at inactive lane k with bit k."""

    def __init__(self, problem: Problem, side: str, world: World, chooser: Chooser | None, fuel: int) -> None:
        super().__init__(problem, side, world, chooser, fuel)
        self._named: dict[n.Var, Lanes] = {}
        """The marks that each variable got from its step. One that still has them has not been assigned since."""
        self._hidden = 0
        self._calls: list[n.Call] = []
        self._fresh: tuple[n.Operand, ...] = ()
        """What the last step holds, if it is a call whose result has no name yet."""
        self._last: tuple[n.Instr, Frame] | None = None

    def start(self) -> Run:
        run = super().start()
        if run.status != "returned":
            instr, frame = self._last or (n.Unreachable(), self.frame)
            origins = self._origins(flow.operands(instr), frame)
            loc, op = (self._calls[0].loc, self._calls[0].function.name) if self._calls else (run.loc, "")
            run.trace.append(Step("stop", run.why, loc, self.mask, VOID, (), *origins, op, 0))
        run.steering = self.control >> self.lanes
        return run

    @property
    def _depth(self) -> int:
        return sum(not is_builtin(call.function) for call in self._calls)

    def mark_choice(self, choice: Choice) -> None:
        """A choice is no step."""

    def bind_inputs(self) -> None:
        super().bind_inputs()
        params = iter(self.frame.function.params)
        for input_ in self.problem.inputs:
            parts = [next(params) for _ in input_.leaves]
            mask = ((1 << self.lanes) - 1) & ~self.entry if input_.hidden else self.entry
            self._record("input", input_.name, self.frame.function.loc, input_.type, parts)
            self.run.trace[-1] = self.run.trace[-1]._replace(mask=mask)

    def execute(self, instr: Any) -> None:
        self._last = instr, self.frame
        self._show(instr)
        hides = isinstance(instr, n.Fold | n.Choose)
        self._hidden += hides
        super().execute(instr)
        self._hidden -= hides

    def call(self, instr: n.Call) -> None:
        self._calls.append(instr)
        super().call(instr)
        self._calls.pop()
        if instr.dests and not self.library and not self._hidden and _is_worth_a_step(instr.function):
            name, result = instr.function.name, n.Value(instr.function.result, instr.dests)
            if self._record("value", f"{name}()", instr.loc, result.type, result.visible, name):
                self._fresh = result.visible

    def operand_marks(self, instr: n.Instr) -> Lanes:
        marks = super().operand_marks(instr)
        looks = isinstance(instr, n.Read) or (isinstance(instr, n.InMask) and instr.mask == "active")
        if looks and not self._hidden:  # A fold looks at every lane, which says nothing.
            assert isinstance(instr, n.Read | n.InMask)
            missed = lanewise(
                lambda k: 1 << k & ~self.mask if k is not None and k < self.lanes else 0, [self.get(instr.index)]
            )
            return union(marks, missed)
        return marks

    def _show(self, instr: n.Instr) -> None:
        loc, trace = self.place(instr), self.run.trace
        match instr:
            case n.Observe():
                type_ = instr.args[0].type if len(instr.args) == 1 else Struct(tuple(arg.type for arg in instr.args))
                self._record("observe", instr.name, loc, type_, flow.operands(instr))
            case n.Store():
                self._record("store", "store", loc, Struct((I64, Int(instr.value.width))), [instr.address, instr.value])
            case _ if self.library or self._hidden:
                pass
            case n.Note() if instr.value.visible == self._fresh != ():
                trace[-1], self._fresh = trace[-1]._replace(name=instr.name), ()
            case n.Note():
                self._record("value", instr.name, loc, instr.value.type, instr.value.visible)
            case n.Branch():
                self._record("branch", "branch", loc, I1, [instr.cond])
            case n.Return() if self.frame is self.outermost and instr.values:
                type_ = self.frame.function.result
                if len(leaves(type_)) != len(instr.values):
                    type_ = Struct(tuple(Int(value.width) for value in instr.values))
                self._record("return", "return", loc, type_, instr.values)

    def _origins(self, parts: Sequence[n.Operand], frame: Frame) -> tuple[Lanes, Lanes]:
        marks = reduce(union, [self.marks(part, frame) for part in parts], cast(Lanes, 0))
        return lanewise(lambda m: m >> self.lanes, [marks]), lanewise(lambda m: m % (1 << self.lanes), [marks])

    def _record(
        self, kind: StepKind, name: str, loc: Location | None, type_: Type, parts: Sequence[n.Operand], op: str = ""
    ) -> bool:
        trace, frame = self.run.trace, self.frame
        self._fresh = ()
        if len(trace) >= LONGEST and kind not in ("input", "return"):
            self.run.truncated = True
            return False
        origins = self._origins(parts, frame)
        is_split = kind in ("observe", "return") and len(parts) > 1
        by_leaf = tuple(self._origins([part], frame) for part in parts) if is_split else ()
        values = tuple(map(self.get, parts))
        trace.append(Step(kind, name, loc, self.mask, type_, values, *origins, op, self._depth, by_leaf))
        marks: Lanes = [1 << (len(trace) * self.lanes + lane) for lane in range(self.lanes)]
        for part in parts if kind in ("input", "value") else ():
            if isinstance(part, n.Var) and (op or self._named.get(part) is not self.marks(part)):
                self.write(frame.shadow, part, marks)
                self._named[part] = frame.shadow[part]
        return True
