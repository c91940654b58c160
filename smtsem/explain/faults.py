"""A fault that `verify` has found, in words and in rows of the lane table."""

from __future__ import annotations

from collections.abc import Iterator

from smtsem.explain import races
from smtsem.explain.explanation import Row
from smtsem.explain.facts import on_line
from smtsem.explain.notation import lane_list, lane_name
from smtsem.interpreter.lanes import at, mask_of, members
from smtsem.interpreter.runs import Run
from smtsem.ir.memory import DIVERGENT_BARRIER
from smtsem.ir.problem import Problem


def headline(problem: Problem, ran: Run) -> str:
    if ran.races:
        return races.headline(problem, ran, ran.races[0])
    if ran.lane is None:
        return ""
    place, wave = on_line(ran, ran.loc), problem.sharing.wave
    if ran.why != DIVERGENT_BARRIER or not wave or not problem.lanes:
        return f"the fault is in {lane_name(problem, ran.lane)}{place}"
    arrived, missing = members(ran.mask), members(_work_items(ran) & ~ran.mask)
    return f"the barrier{place} is reached by {_items(arrived, wave)}, and not by {_items(missing, wave)}"


def _work_items(ran: Run) -> int:
    """Where the workgroup's size is open, the lanes past its end leave at the first branch."""
    opening = next((step for step in ran.trace if step.kind == "branch" and step.loc is None), None)
    lanes = range(ran.memory.lanes)
    return mask_of(lane for lane in lanes if not opening or at(opening.values[0], lane))


def _items(items: tuple[int, ...], wave: int) -> str:
    waves = sorted({item // wave for item in items})
    return f"{lane_list(items).replace('lane', 'work-item')} (of {lane_list(waves).replace('lane', 'wave')})"


def rows(ran: Run, lanes: int) -> Iterator[Row]:
    cells = ("fault" if lane == ran.lane else "here" if ran.mask >> lane & 1 else "" for lane in range(lanes))
    yield Row(on_line(ran, ran.loc).removeprefix(" on ") or "result", tuple(cells))


def quotes(ran: Run) -> Iterator[str]:
    if ran.loc:
        yield races.quote(ran.loc)
