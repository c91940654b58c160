"""Memory in an explanation: what it starts with, what each side stores, and the type to show that as."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from smtsem.explain.explanation import Row
from smtsem.explain.notation import addresses, show
from smtsem.interpreter.lanes import at, members
from smtsem.interpreter.memory import WAVE
from smtsem.interpreter.runs import Run, Step
from smtsem.ir import flow
from smtsem.ir import nodes as n
from smtsem.ir.memory import cell_size
from smtsem.ir.problem import Problem
from smtsem.ir.types import I64, Float, Int, Scalar, Struct, leaves

_LISTED = 128


def cell_type(problem: Problem) -> Scalar:
    """Memory has no types. But if all that the source loads and stores by name is one kind of float, it is that."""
    width = 8 * cell_size(problem)
    instrs = list(flow.walk(flow.instructions(problem.source.body)))
    moved = {i.dest if isinstance(i, n.Load) else i.value for i in instrs if isinstance(i, n.Load | n.Store)}
    named = {
        leaf
        for instr in instrs
        if isinstance(instr, n.Note)
        for leaf, part in zip(leaves(instr.value.type), instr.value.visible, strict=True)
        if part in moved
    }
    only = named.pop() if len(named) == 1 else None
    return only if isinstance(only, Float) and only.width == width else Int(width)


def typed(ran: Run, cell: Scalar) -> Run:
    """The run, with the type `cell` for each store of one cell in its trace."""
    plain, known = Struct((I64, Int(cell.width))), Struct((I64, cell))
    trace = [step._replace(type=known) if (step.kind, step.type) == ("store", plain) else step for step in ran.trace]
    return replace(ran, trace=trace)


def left_by(side: str, ran: Run, cell: Scalar) -> Iterator[str]:
    stored = sorted((key[1], value) for key, value in (ran.memory.public | ran.memory.kept).items() if key[0] == WAVE)
    if stored:
        listing = ", ".join(f"{show(cell, [value])} at {address:#x}" for address, value in stored[:_LISTED])
        yield f"the {side} leaves {listing}{', ...' * (len(stored) > _LISTED)} (as {cell})"


def store_rows(stores: Mapping[str, Step | None], lanes: int) -> Iterator[Row]:
    """Where each side stores, in one row if that is the same, and what."""
    places = {
        f"{side} address": addresses({k: at(step.values[0], k) for k in members(step.mask)}, lanes)
        for side, step in stores.items()
        if step
    }
    if len(distinct := set(places.values())) == 1:
        places = {"address": distinct.pop()}
    yield from (Row(label, cells) for label, cells in places.items())
    for side, step in stores.items():
        cells = {k: show(leaves(step.type)[1], [at(step.values[1], k)]) for k in members(step.mask)} if step else {}
        yield Row(f"{side} store", tuple(cells.get(lane, "") for lane in range(lanes)))
