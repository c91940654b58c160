"""Problems that ask less: the same two sides, on fewer worlds."""

from __future__ import annotations

from dataclasses import replace

from smtsem.explain import inputs
from smtsem.interpreter.world import World
from smtsem.ir import flow
from smtsem.ir import nodes as n
from smtsem.ir.editing import requiring
from smtsem.ir.problem import Problem
from smtsem.ir.types import VOID, Type


def without_poison(problem: Problem) -> Problem:
    return replace(problem, inputs=tuple(replace(input_, noundef=True) for input_ in problem.inputs))


def without_target_ub(problem: Problem) -> Problem:
    """UB in a precondition means that it is not met, so a target that chooses and changes nothing can serve as one."""
    for instr in flow.walk(flow.instructions(problem.target.body)):
        if isinstance(instr, n.FloatOp | n.Freeze | n.Undef | n.Choose | n.Load | n.Store):
            return problem
        if (isinstance(instr, n.Observe) and instr.dests) or (isinstance(instr, n.Fold) and instr.format):
            return problem
    return problem if problem.target.kernel else requiring(problem, _silent(problem.target, VOID))


def _silent(function: n.Function, result: Type | None = None) -> n.Function:
    """A copy without observations. With `result`, it returns nothing."""

    def copy(region: n.Region) -> n.Region:
        return tuple(
            replace(node, body=copy(node.body)) if isinstance(node, n.Loop) else block(node) for node in region
        )

    def block(old: n.Block) -> n.Block:
        kept = [instr for instr in old.instrs if not isinstance(instr, n.Observe)]
        instrs = [replace(i, function=_silent(i.function)) if isinstance(i, n.Call) else i for i in kept]
        end = replace(old.end, values=()) if result and isinstance(old.end, n.Return) else old.end
        return n.Block(old.label, instrs, end)

    observes = any(isinstance(instr, n.Observe) for instr in flow.walk(flow.instructions(function.body)))
    return (
        replace(function, body=copy(function.body), result=result or function.result)
        if observes or result
        else function
    )


def widened(problem: Problem, stricter: Problem, world: World) -> World:
    """A world of `stricter` as one of `problem`, whose inputs need not be uniform or noundef."""
    wide = world.copy()
    for ours, theirs in zip(problem.inputs, stricter.inputs, strict=True):
        inputs.put(wide, ours, {lane: inputs.get(world, theirs, lane) for lane in range(world.lanes)})
    return wide
