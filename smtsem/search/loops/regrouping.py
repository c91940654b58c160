"""Guesses how an optimiser has regrouped the iterations of a loop: by unrolling or by unswitching it."""

from __future__ import annotations

from collections.abc import Iterator

from smtsem.ir import flow
from smtsem.ir import nodes as n
from smtsem.kernel.loops.iteration import Iteration
from smtsem.kernel.loops.plan import Unswitch
from smtsem.kernel.planned import PlannedExecutor
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.term import Term, subterms

MAX_STRIDE = 8
MAX_CONDITIONS = 2
_SHIFTS = ("lshr", "shl", "ashr", "udiv", "sdiv")


def steps(g: Graph, it: Iteration) -> dict[n.Var, Term]:
    """The induction variables, each with what an iteration adds to it."""
    again, changing = it.step.again, it.first.keys()
    found = {var: g.sub(again.env[var].bits, value.bits) for var, value in it.state.items()} if again else {}
    return {
        var: step
        for var, step in found.items()
        if step.width > 1 and step.max and changing.isdisjoint(subterms([step]))
    }


def strides(g: Graph, ours: Iteration, theirs: Iteration) -> list[int]:
    """How many copies of our body would move some induction variable as far as one of theirs."""
    own, wanted = steps(g, ours).values(), set(steps(g, theirs).values())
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
    """A variable that is halved or doubled in each iteration runs out of bits."""
    return any(isinstance(instr, n.Op) and instr.op in _SHIFTS for instr in flow.instructions(loop.body))
