"""Tells a loop that runs for ever from one that is only long."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache

from smtsem.interpreter.lanes import Lanes, at, members
from smtsem.interpreter.memory import Memory
from smtsem.ir import flow
from smtsem.ir import nodes as n
from smtsem.ir.integers import DIVISIONS


def _only_computes(instr: n.Instr) -> bool:
    """Whether the instruction can affect the rest of the run through its results alone."""
    if isinstance(instr, n.Op):
        return instr.op not in DIVISIONS
    return isinstance(instr, n.FloatOp | n.Freeze | n.InMask | n.Read | n.Fold | n.Shared | n.Note | n.Observe)


@lru_cache(maxsize=64)
def _steering(function: n.Function, loop: n.Loop) -> tuple[n.Var, ...]:
    """The variables at the header that decide how the loop goes on."""
    instrs = list(flow.instructions(loop.body))
    needed = {operand for instr in instrs if not _only_computes(instr) for operand in flow.operands(instr)}
    feeds = [(var, operand) for instr in instrs for operand in flow.operands(instr) for var in flow.results(instr)]
    feeds += [move for block in flow.blocks(loop.body) for edge in flow.edges(block) for move in edge.moves]
    while fresh := {operand for var, operand in feeds if var in needed} - needed:
        needed |= fresh
    live = flow.live_in(function.body)[loop.header.label]
    return tuple(var for var in live if var in needed)


class Cycle:
    """Watches one execution of a loop for a state that repeats, by Brent's method."""

    def __init__(self, function: n.Function, loop: n.Loop, memory: Memory) -> None:
        self._function = function
        self._loop = loop
        self._memory = memory
        self._state: object = None
        self._stores: object = None
        self.observations = 0
        """The number of observations before the state that is kept."""

    def repeats(self, iteration: int, mask: int, env: Mapping[n.Var, Lanes], news: int, observations: int) -> bool:
        """`news` counts the observations that brought in values or memory from the world."""
        variables, lanes = _steering(self._function, self._loop), members(mask)
        state = mask, news, [[at(env.get(var), lane) for lane in lanes] for var in variables]
        if state == self._state and (self._memory.public, self._memory.kept) == self._stores:
            return True
        if iteration & (iteration - 1) == 0:
            self._state, self.observations = state, observations
            self._stores = dict(self._memory.public), dict(self._memory.kept)
        return False
