"""Narrows a problem, for the explorer: by conditions that the user types, and to worlds not yet seen."""

from __future__ import annotations

import re
from collections.abc import Sequence

from smtsem.errors import InputError, Source
from smtsem.explain import inputs
from smtsem.interpreter.lanes import mask_of
from smtsem.interpreter.world import World
from smtsem.ir import editing
from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder
from smtsem.ir.problem import Problem, Settings
from smtsem.ir.types import VOID, Int
from smtsem.lowering.assume import conditions


def requiring(problem: Problem, condition: str, settings: Settings) -> Problem:
    """`condition` is an expression of the spec language over the inputs, in whatever language those were declared."""
    if re.search(r"[;{}\n]", condition):
        raise InputError("a constraint is one expression")
    return conditions.required(problem, Source("constraint", condition), settings)


def avoiding(problem: Problem, seen: Sequence[World]) -> Problem:
    """Leaves out each world that has the mask and the inputs of one in `seen`."""
    for world in seen:
        b = Builder("not seen")
        params = [[b.param(Int(width), name).scalar for name, width in input_.leaves] for input_ in problem.inputs]
        b.emit(n.Position(lane := n.Var(32), "lane"))
        differs: n.Operand = n.TRUE
        for k in world.active:
            here: n.Operand = n.FALSE
            for input_, parts in zip(problem.inputs, params, strict=True):
                for part, bits in zip(parts, inputs.get(world, input_, k), strict=True):
                    is_poison = b.op("is_poison", 1, part)
                    other = n.TRUE if bits is None else b.op("ne", 1, part, n.Const(part.width, bits))
                    here = b.op("or", 1, here, b.op("select", 1, is_poison, n.Const(1, int(bits is not None)), other))
            differs = b.op("select", 1, b.op("eq", 1, lane, n.Const(32, k)), here, differs)
        index, active, read = n.Var(32), n.Var(1), n.Var(1)
        with b.nested() as body:
            b.emit(n.InMask(active, "active", index))
            b.emit(n.Read(read, differs, index))
            wanted = b.op("lshr", 128, n.Const(128, mask_of(world.active)), b.op("zext", 128, index))
            novel = b.op("select", 1, active, read, b.op("trunc", 1, wanted))
        b.emit(n.Fold(anywhere := n.Var(1), "or", index, tuple(body), n.TRUE, novel))
        b.emit(n.Require(anywhere))
        b.end(n.Return(()))
        problem = editing.requiring(problem, b.finish(VOID))
    return problem
