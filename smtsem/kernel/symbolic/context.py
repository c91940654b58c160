"""What the executions of source and target have in common: the graph, the inputs and the clock."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property

from smtsem.ir import demand, flow, names
from smtsem.ir import nodes as n
from smtsem.ir.memory import cell_size
from smtsem.ir.problem import Problem
from smtsem.ir.types import MAX_LANES
from smtsem.kernel.symbolic.memory import UNINITIALISED
from smtsem.kernel.symbolic.scalars import Val
from smtsem.kernel.symbolic.unrolling import Unroll
from smtsem.kernel.terms.graph import WAVE_SIZE, Graph
from smtsem.kernel.terms.term import Term

PREFIX_LENGTH = "active lanes"
PRECONDITION_ITERATIONS = 16


class OutOfTime(Exception):
    pass


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def passed(self) -> bool:
        return time.monotonic() >= self._end

    def left(self) -> float:
        """The seconds that are left. Raises `OutOfTime` if there are none."""
        if (seconds := self._end - time.monotonic()) <= 0:
            raise OutOfTime
        return seconds


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Terms are as deep as programs are long. The walks over them are pure Python, which takes no C stack."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, 1_000_000))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def sees_poison(instr: n.Instr) -> bool:
    """Whether less poison in an operand can add behaviour. It can give a `choose` more to choose from."""
    if isinstance(instr, n.Choose):
        inside = list(flow.walk(instr.body))
        own = {instr.dest, *[var for each in inside for var in flow.results(each)]}
        own |= {each.index for each in inside if isinstance(each, n.Fold)}
        used = [instr.where, *[operand for each in inside for operand in flow.operands(each)]]
        return any(isinstance(operand, n.Var) and operand not in own for operand in used)
    return isinstance(instr, n.Op) and instr.op == "is_poison"


class Context:
    def __init__(self, problem: Problem, deadline: Deadline, *, simplify: bool = True) -> None:
        self.problem = problem
        self.deadline = deadline
        self.g = g = Graph(problem.lanes, simplify=simplify)
        g.zeros = frozenset(map(names.poison_of, problem.never_poison))
        self.entry: Term = g.true
        if problem.active == "any":
            self.entry = g.apply(names.ACTIVE, 1, g.lane())
        elif problem.active == "prefix":
            self.entry = g.ult(g.lane(), g.zext(g.apply(PREFIX_LENGTH, g.count_bits), 32))
        self.inputs: list[Val] = []
        for input_ in problem.inputs:
            place = () if input_.uniform else (g.lane(),)
            for name, width in input_.leaves:
                poison = g.false if input_.noundef else g.apply(names.poison_of(name), 1, *place)
                self.inputs.append(Val(g.apply(name, width, *place), poison))
        self.expanded: dict[Term, Term] = {}
        """For some conditions on a lane: whether any lane meets it, written out."""
        self.barrier_blocks = cache(flow.barrier_blocks)
        self.uses = cache(demand.uses)
        self._live: dict[n.Function, dict[int, set[n.Var]]] = {}

    def live_in(self, function: n.Function) -> dict[int, set[n.Var]]:
        if function not in self._live:
            self._live[function] = flow.live_in(function.body)
        return self._live[function]

    @cached_property
    def admissible(self) -> Term:
        """There is a wave with an active lane, and the precondition holds.

        A world in which the precondition's loops outrun their bound is let in, which only makes a proof harder.
        """
        from smtsem.kernel.symbolic.executor import Executor

        g, precondition = self.g, self.problem.precondition
        sized = g.ult(g.const(32, 0), g.size), g.ult(g.size, g.const(32, (g.lanes or MAX_LANES) + 1))
        wave = g.and_(g.any(self.entry), *sized)
        if precondition is None:
            return wave
        run = Executor(self, "precondition", Unroll(PRECONDITION_ITERATIONS)).run(precondition)
        return g.and_(wave, *run.facts, g.not_(g.any(g.or_(*run.ub))))

    def is_world(self, name: str) -> bool:
        """Whether the symbol of this name has its value before either side runs."""
        return name in self._input_names or names.is_shared(name) or name.startswith(UNINITIALISED)

    @cached_property
    def _input_names(self) -> set[str]:
        leaves = [name for input_ in self.problem.inputs for name, _ in input_.leaves]
        return {names.ACTIVE, PREFIX_LENGTH, WAVE_SIZE, *leaves, *map(names.poison_of, leaves)}

    @cached_property
    def cell_bits(self) -> int:
        return 8 * cell_size(self.problem)

    @cached_property
    def matched_undefs(self) -> set[str]:
        source, target = (
            {i.key for i in flow.walk(flow.instructions(side.body)) if isinstance(i, n.Undef) and i.key}
            for side in (self.problem.source, self.problem.target)
        )
        return source & target

    @cached_property
    def instructions(self) -> list[n.Instr]:
        """All that the problem can run, each once."""
        functions = filter(None, (self.problem.precondition, self.problem.source, self.problem.target))
        return list(flow.walk(instr for function in functions for instr in flow.instructions(function.body)))

    @cached_property
    def monotone(self) -> bool:
        """Less poison in an operand never adds behaviour. The library's operations are tested for that."""
        library = {i.function for i in self.instructions if isinstance(i, n.Call) and i.function.library}
        own = [*flow.instructions(self.problem.source.body), *flow.instructions(self.problem.target.body)]
        return not any(map(sees_poison, flow.walk(own, library)))
