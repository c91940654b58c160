"""`verify`: does one function have a fault on some input? That is put as a problem of refinement.

The target is the function, with its faults as UB. The source is the same function with no UB at all, which gives each
of the target's loops a partner for induction. docs/verify.md lists the faults.
"""

from __future__ import annotations

from dataclasses import replace

from smtsem.errors import NeedsSize, Unsupported
from smtsem.ir import flow, names
from smtsem.ir import nodes as n
from smtsem.ir.assumptions import OpenPoint
from smtsem.ir.builder import Builder
from smtsem.ir.memory import PUBLIC, RESTRICTED
from smtsem.ir.problem import Input, MemoryObject, Problem, Sharing
from smtsem.ir.types import Pointer, leaves
from smtsem.lowering.memory.origins import SHARED
from smtsem.lowering.workgroup.faults import BUFFER_BYTES, SHARED_BUFFER_BYTES, Faults, Placing
from smtsem.lowering.workgroup.widening import widened

_SHARED_SPACE = 3
_BUFFERS_APART = 16 * BUFFER_BYTES
_SHARED_BUFFERS_APART = 4 * SHARED_BUFFER_BYTES
_LAUNCH = "each pointer argument has a buffer of its own, which is large enough and aligned"
_INDICES = "signed arithmetic on indices does not overflow"


def verification(problem: Problem, side: str) -> Problem:
    """The problem that is proved if that side of `problem`, "source" or "target", has no fault."""
    function, checked = problem.source if side == "source" else problem.target, Faults(checked=True)
    launch, everything = function.workgroup, PUBLIC | RESTRICTED
    inputs, buffers = _inputs(problem.inputs)
    problem = replace(
        problem,
        inputs=inputs,
        source=_called(Faults(checked=False).copy(function), problem.inputs, buffers),
        target=_called(checked.copy(function), problem.inputs, buffers),
        precondition=problem.precondition and _called(Placing().copy(problem.precondition), problem.inputs, buffers),
        assumptions=(
            *problem.assumptions,
            *([OpenPoint(_LAUNCH)] if buffers else []),
            *([OpenPoint(_INDICES)] if checked.relies_on_indices else []),
        ),
        never_poison=problem.never_poison | {names.MEMORY},
        objects=(*problem.objects, *buffers.values()),
        sharing=Sharing(
            exclusive=everything, dead=everything, uninitialised=SHARED if function.kernel else 0, race_free=True
        ),
        verifies=True,
    )
    if not function.kernel:
        return problem
    if not problem.lanes:
        raise NeedsSize("a whole workgroup", function.loc)
    if not launch or not all(launch.shape):
        raise Unsupported("a kernel whose workgroup may have any shape", function.loc, "give the shape with --block")
    return widened(problem, launch.shape)


def _inputs(inputs: tuple[Input, ...]) -> tuple[tuple[Input, ...], dict[str, MemoryObject]]:
    """The inputs that are left once each pointer is a buffer, and those buffers by the name of their leaf."""
    buffers: dict[str, MemoryObject] = {}
    for item in inputs:
        for (name, _), leaf in zip(item.leaves, leaves(item.type), strict=True):
            if isinstance(leaf, Pointer):
                apart = _SHARED_BUFFERS_APART if leaf.space == _SHARED_SPACE else _BUFFERS_APART
                buffers[name] = MemoryObject(name, (len(buffers) + 1) * apart, None)
    return tuple(replace(item, noundef=True) for item in inputs if not isinstance(item.type, Pointer)), buffers


def _called(function: n.Function, inputs: tuple[Input, ...], buffers: dict[str, MemoryObject]) -> n.Function:
    """The function without its pointer parameters, which get the addresses of the buffers as it starts."""
    b, params, given = Builder(function.name, function.loc), [], iter(function.params)
    for item in inputs:
        for name, width in item.leaves:
            param = next(given)
            if name in buffers:
                b.instrs.append(n.Op(param, "copy", (n.Const(width, buffers[name].start),), loc=function.loc))
            if not isinstance(item.type, Pointer):
                params.append(n.Var(width) if name in buffers else param)
    entry = next(flow.blocks(function.body)).label
    start = n.Block(max(block.label for block in flow.blocks(function.body)) + 1, b.instrs, n.Jump(n.Edge(entry)))
    return replace(function, params=tuple(params), body=(start, *function.body))
