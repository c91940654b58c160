"""Loops over the set bits of a mask, from either end.

Such a loop does the same as one guarded iteration for each bit position. In that form the position is a constant, so
a reduction comes out in the same normal form as a fold.
"""

from __future__ import annotations

from smtsem.ir import flow
from smtsem.ir import nodes as n
from smtsem.ir.types import MAX_LANES
from smtsem.kernel.symbolic.executor import Executor, Frame
from smtsem.kernel.symbolic.paths import Guard, Path
from smtsem.kernel.symbolic.scalars import Val, select
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.term import Term, ones
from smtsem.search.loops.iteration import ELSEWHERE, Cycle, Iteration, run_once
from smtsem.search.prover import Prover


def direction(cycle: Cycle) -> str | None:
    """The operator by which the loop would find its next bit, cttz or ctlz, if it has one."""
    ops = {instr.op for instr in flow.walk(flow.instructions(cycle.nodes)) if isinstance(instr, n.Op)}
    return next((op for op in ("cttz", "ctlz") if op in ops), None)


def _without_next(g: Graph, left: Term, by: str) -> Term:
    if by == "cttz":
        return g.op("and", left, g.sub(left, g.const(left.width, 1)))
    return g.op("and", left, g.op("lshr", g.const(left.width, ones(left.width - 1)), g.op("ctlz", left)))


def _from_position(g: Graph, first: Term, position: int, by: str) -> Term:
    """What is left of `first` when the loop has come to this bit, which is set."""
    above = first.width - position - 1
    if by == "cttz":
        bottom = g.const(position + 1, 1 << position)
        return g.concat(bottom, g.extract(first, position + 1, above)) if above else bottom
    top = g.const(above + 1, 1)
    return g.concat(g.extract(first, 0, position), top) if position else top


def mask_variable(x: Executor, prover: Prover, it: Iteration, by: str) -> n.Var | None:
    """The variable that starts non-zero, loses its next bit each time, and ends the loop when it has none left."""
    g, again = x.g, it.step.again
    if not again or it.shape.divergent or len(it.step.exits) != 1:
        return None
    for var, (left, _) in it.state.items():
        first = it.entry.env[var].bits
        if not left.free and left is not first and first.max.bit_length() <= MAX_LANES:
            rest = _without_next(g, left, by)
            other = g.or_(g.ne(again.env[var].bits, rest), g.eq(it.step.stays(g), g.equals(rest, 0)))
            strays = g.and_(g.not_(g.equals(left, 0)), g.any(other))
            known = (it.before, None) if x.side == "source" else (None, it.before)
            empty = g.and_(it.before.alive, g.any(it.entry.guard.mask), g.equals(first, 0))
            if prover.never("the loop walks the set bits of a mask", strays) and prover.never(
                "that mask is not empty", empty, *known
            ):
                return var
    return None


def walk(x: Executor, frame: Frame, it: Iteration, left: n.Var, by: str) -> None:
    g, entry, state = x.g, it.entry.guard, dict(it.entry.env)
    ((label, way_out),) = it.step.exits.items()
    assert it.step.again
    # A result that is also carried round the loop starts as that variable does, so that the two stay one term.
    carried = {value: var for var, value in it.step.again.env.items()}
    twins = {var: carried[value] for var, value in way_out.env.items() if value in carried}
    results = {var: state[twin] for var, twin in twins.items()}
    first = state[left].bits
    for position in range(first.max.bit_length())[:: 1 if by == "cttz" else -1]:
        present = g.extract(first, position, 1)
        if (guard := Guard(g, entry, present)).mask is g.false:
            continue
        bits = _from_position(g, first, position, by)
        x.trail.append(position)
        step = run_once(x, frame, it.cycle, Path(guard, state | {left: Val(bits, state[left].poison)}), ELSEWHERE)
        x.trail.pop()
        for var, value in step.exits[label].env.items() if step.exits else ():
            results[var] = select(g, present, value, results.get(var, value))
        for var, value in step.again.env.items() if step.again else ():
            state[var] = select(g, present, value, state[var])
        if not step.exits:
            results |= {var: state[twin] for var, twin in twins.items()}
    if len(results) == len(way_out.env):  # otherwise no lane enters the loop
        frame.pending.setdefault(label, []).append(Path(entry, results))
