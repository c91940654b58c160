"""Tells a refutation that rests on poison in memory or on a NaN's payload, which few users mean to ask about."""

from __future__ import annotations

from dataclasses import replace

from smtsem.driver.result import Need
from smtsem.interpreter.compare import Mismatch
from smtsem.interpreter.replay import replay
from smtsem.interpreter.world import World
from smtsem.ir import flow, names
from smtsem.ir import nodes as n
from smtsem.ir.problem import Problem
from smtsem.ir.types import Float, leaves
from smtsem.lowering.assume.nans import without_nans
from smtsem.lowering.assume.poison import without_poison
from smtsem.search.outcome import Options

_SHARE = 0.25
"""Of the time limit."""
_BUDGET = 50


def need(problem: Problem, world: World, options: Options) -> Need | None:
    """What the counterexample `world` needs, unless the rewrite is refuted without that too."""
    from smtsem.checks.refinement import decide

    problem = replace(problem, lanes=world.lanes)
    if _needs_poison_in_memory(problem, world):
        what, option, stricter = "poison in memory", "--assume no-poison", without_poison(problem)
    elif _differs_in_payload(problem, world):
        what, option, stricter = "a NaN's payload", "--assume no-nan", without_nans(problem)
    else:
        return None
    verdict = decide(stricter, replace(options, timeout=options.timeout * _SHARE, record=False)).verdict
    return None if verdict == "refuted" else Need(what, option, verdict == "proved")


def _needs_poison_in_memory(problem: Problem, world: World) -> bool:
    clean = world.copy()
    poison = clean.tables.pop(names.poison_of(names.MEMORY), {})
    return any(poison.values()) and replay(problem, clean, budget=_BUDGET).status not in ("refuted", "open")


def _differs_in_payload(problem: Problem, world: World) -> bool:
    formats = {leaf for input_ in problem.inputs for leaf in leaves(input_.type) if isinstance(leaf, Float)}
    for side in (problem.source, problem.target):
        formats |= {instr.format for instr in flow.walk(flow.instructions(side.body)) if isinstance(instr, n.FloatOp)}
    mismatch = replay(problem, world, budget=_BUDGET).mismatch if formats else None
    return mismatch is not None and any(_are_nans(mismatch, format_) for format_ in formats)


def _are_nans(mismatch: Mismatch, format_: Float) -> bool:
    infinity, sign = ((1 << format_.exponent) - 1) << format_.fraction, 1 << (format_.width - 1)
    return all(bits is not None and infinity < bits & ~sign < sign for bits in (mismatch.source, mismatch.target))
