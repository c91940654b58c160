"""Guesses how an optimiser has regrouped the iterations of a loop: by unrolling or by unswitching it."""

from __future__ import annotations

from collections.abc import Iterator

from smtsem.ir import flow
from smtsem.ir import nodes as n
from smtsem.kernel.loops.iteration import Iteration
from smtsem.kernel.loops.plan import Unswitch
from smtsem.kernel.planned import PlannedExecutor
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.term import subterms
from smtsem.search.loops.invariants import counters

MAX_STRIDE = 8
MAX_CONDITIONS = 2
_SHIFTS = ("lshr", "ashr", "udiv", "sdiv")


def strides(g: Graph, ours: Iteration, theirs: Iteration) -> list[int]:
    """How many copies of our body would move some induction variable as far as one of theirs."""
    own, wanted = ({each.step for each in counters(g, it).values()} for it in (ours, theirs))
    found = [k for k in range(MAX_STRIDE, 1, -1) if all(g.scale(step, k) in wanted for step in own) and own]
    return found or [k for k in range(MAX_STRIDE, 1, -1) if any(g.scale(step, k) in wanted for step in own)]


def unswitchings(x: PlannedExecutor, it: Iteration) -> Iterator[Unswitch]:
    """On the conditions that the body selects or branches on and that no iteration changes, either way round."""
    g, again = x.g, it.step.again
    masks = [event.mask for event in it.events] + [step[0] for step in it.memory_steps]
    values = [value.bits for value in again.env.values()] if again else []
    known = set(
        subterms([it.entry.guard.mask, *[value.bits for value in it.entry.env.values() if value.bits.width > 1]])
    )
    conds = [term.args[0] for term in subterms([*values, *masks]) if term.op == "ite" and term not in known]
    conds += [part for mask in masks if mask.op == "and" for part in mask.args]
    conds = [cond.args[0] if cond.op == "not" else cond for cond in conds]
    invariant = [cond for cond in dict.fromkeys(conds) if cond not in known and x.admits(cond, 1)]
    for cond in invariant[:MAX_CONDITIONS]:
        in_first_lane = g.at(cond, g.fold("first", it.entry.guard.mask))
        yield from (Unswitch(in_first_lane), Unswitch(g.not_(in_first_lane)))


def may_be_short(loop: n.Loop) -> bool:
    """A variable that is halved in each iteration runs out of bits."""
    moved = {value for block in flow.blocks(loop.body) for edge in flow.edges(block) for _, value in edge.moves}
    instrs = flow.instructions(loop.body)
    return any(isinstance(instr, n.Op) and instr.op in _SHIFTS and instr.dest in moved for instr in instrs)
