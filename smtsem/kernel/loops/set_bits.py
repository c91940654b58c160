"""Loops over the set bits of a mask, from either end.

Such a loop does the same as one guarded iteration for each bit position. In that form the position is a constant, so
a reduction comes out in the same normal form as a fold.
"""

from __future__ import annotations

from smtsem.ir import nodes as n
from smtsem.ir.types import MAX_LANES
from smtsem.kernel.loops.iteration import ELSEWHERE, Entered, Iteration, generic_iteration, run_once
from smtsem.kernel.loops.plan import SetBits
from smtsem.kernel.plan import Inapplicable
from smtsem.kernel.planned import Mode, PlannedExecutor
from smtsem.kernel.symbolic.executor import Executor, Frame
from smtsem.kernel.symbolic.paths import Guard, Path
from smtsem.kernel.symbolic.scalars import Val, select
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.term import Term, ones, operands_of
from smtsem.kernel.vc import Claim, Lemma


def follow(x: PlannedExecutor, entered: Entered, name: str, plan: SetBits) -> None:
    # The walk makes its choices anew, so the lemmas have to hold whatever is chosen.
    with x.aside(entered.frame, Mode.EVERY_CHOICE):
        it = generic_iteration(x, entered, name, plan.shape)
    if not applies(it, plan.mask):
        raise Inapplicable("the loop does not step through a uniform mask to a single exit")
    for lemma in lemmas(x, it, plan.mask, plan.by):
        x.require(lemma)
    walk(x, entered.frame, it, plan.mask, plan.by)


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


def applies(it: Iteration, var: n.Var) -> bool:
    if not it.step.again or it.shape.divergent or len(it.step.exits) != 1 or var not in it.state:
        return False
    # The lemmas would say nothing about a run that outlasts the bound of an inner loop, and the walk may allow more.
    if any(stop.kind == "cutoff" for stop in it.after.stops[len(it.before.stops) :]):
        return False
    left, first = it.state[var].bits, it.entry.env[var].bits
    return not left.free and left is not first and first.max.bit_length() <= MAX_LANES


def lemmas(x: PlannedExecutor, it: Iteration, var: n.Var, by: str) -> tuple[Lemma, Lemma]:
    """`var` loses its next bit in each iteration and ends the loop when it has none left, and it starts non-zero."""
    assert it.step.again
    g, left = x.g, it.state[var].bits
    rest = _without_next(g, left, by)
    strays = g.or_(g.ne(it.step.again.env[var].bits, rest), g.eq(it.step.stays(g), g.equals(rest, 0)))
    empty = g.and_(it.before.alive, g.any(it.entry.guard.mask), g.equals(it.entry.env[var].bits, 0))
    return (
        Lemma(Claim.VISITS_SET_BITS, g.and_(g.not_(g.equals(left, 0)), g.any(strays))),
        x.lemma(Claim.MASK_NOT_EMPTY, empty, it.before),
    )


def _if_present(g: Graph, present: Term, own_lane: Term | None, new: Val, old: Val) -> Val:
    """`present ? new : old`. In the lanes of the loop, `own_lane` implies `present`, so a write to that one lane needs
    no test of its own. That keeps a scan by `writelane` in the normal form of a fold.
    """
    chosen = select(g, present, new, old)
    keeps_old = new.bits.op == "ite" and new.bits.args[2] is old.bits
    if keeps_old and own_lane in operands_of("and", new.bits.args[0]):
        return Val(new.bits, chosen.poison)
    return chosen


def walk(x: Executor, frame: Frame, it: Iteration, left: n.Var, by: str) -> None:
    g, entry, state = x.g, it.entry.guard, dict(it.entry.env)
    ((label, way_out),) = it.step.exits.items()
    assert it.step.again
    # A result that is also carried round the loop starts as that variable does, so that the two stay one term.
    carried = {value: var for var, value in it.step.again.env.items()}
    twins = {var: carried[value] for var, value in way_out.env.items() if value in carried}
    results = {var: state[twin] for var, twin in twins.items()}
    first = state[left].bits
    walks_own_lanes = first is g.zext(g.fold("gather", entry.mask), first.width)
    for position in range(first.max.bit_length())[:: 1 if by == "cttz" else -1]:
        present = g.extract(first, position, 1)
        if (guard := Guard(g, entry, present)).mask is g.false:
            continue
        bits = _from_position(g, first, position, by)
        own_lane = g.equals(g.lane(), position) if walks_own_lanes else None
        with x.within_trail(position):
            step = run_once(x, frame, it.cycle, Path(guard, state | {left: Val(bits, state[left].poison)}), ELSEWHERE)
        for var, value in step.exits[label].env.items() if step.exits else ():
            results[var] = _if_present(g, present, own_lane, value, results.get(var, value))
        for var, value in step.again.env.items() if step.again else ():
            state[var] = _if_present(g, present, own_lane, value, state[var])
        if not step.exits:
            results |= {var: state[twin] for var, twin in twins.items()}
    if len(results) == len(way_out.env):  # otherwise no lane enters the loop
        frame.pending.setdefault(label, []).append(Path(entry, results))
