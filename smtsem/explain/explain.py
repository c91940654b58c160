"""From a counterexample to its explanation: find a more convincing one, shrink it, describe it."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from smtsem.explain import strengthen
from smtsem.explain.describe import describe, sketch
from smtsem.explain.explanation import Explanation
from smtsem.explain.shrink import Shrinker, rank
from smtsem.explain.simplicity import is_poison_table
from smtsem.interpreter import compare
from smtsem.interpreter.replay import Replay, replay
from smtsem.interpreter.sampling import worlds
from smtsem.interpreter.world import World
from smtsem.ir.problem import Problem
from smtsem.search.outcome import Options

SECONDS = 2.0
"""Shrinking counts its attempts, so that its result is repeatable. This much CPU time stops it on large programs."""

_SAMPLES = 8


def explain(problem: Problem, world: World, seconds: float = SECONDS, traces: bool = False) -> Explanation:
    """`world` is a confirmed counterexample. With no `seconds` it is described as it is.

    The explanation's reason may be a more convincing one than that for which `world` fails.
    """
    *_, last = drafts(problem, world, seconds, traces)
    return last


def drafts(problem: Problem, world: World, seconds: float = SECONDS, traces: bool = False) -> Iterator[Explanation]:
    """A sketch of the counterexample as it was found, to fall back on, and then what `explain` returns."""
    problem = replace(problem, lanes=world.lanes)
    judged = _confirmed(problem, world)
    yield sketch(problem, world, judged)
    yield describe(problem, *_shrunk(problem, world, judged, seconds), traces)


def simplest(problem: Problem, world: World, seconds: float = SECONDS) -> tuple[World, Replay]:
    problem = replace(problem, lanes=world.lanes)
    return _shrunk(problem, world, _confirmed(problem, world), seconds)


def _shrunk(problem: Problem, world: World, judged: Replay, seconds: float) -> tuple[World, Replay]:
    deadline, world = time.process_time() + seconds, world.copy()
    if seconds <= 0:
        return world, judged
    if judged.reason != compare.VALUE:
        world, judged = _sample(problem, world, judged, deadline)
    shrinker = Shrinker(problem, world, judged, deadline)
    shrinker.shrink()
    needs_poison = any(map(is_poison_table, shrinker.world.tables))
    if (needs_poison or shrinker.judged.reason == compare.UB) and (other := _ask(problem, shrinker.judged, deadline)):
        second = Shrinker(problem, other, _confirmed(problem, other), deadline)
        second.shrink()
        if rank(second.judged) < rank(shrinker.judged) + needs_poison:
            shrinker = second
    return shrinker.world, shrinker.judged


def _confirmed(problem: Problem, world: World) -> Replay:
    """The replay of a world that is known to be a counterexample, even if the source has too many choices to try."""
    judged = replay(problem, world, budget=300)
    return replace(judged, status="refuted") if judged.status == "open" else judged


def _sample(problem: Problem, world: World, judged: Replay, deadline: float) -> tuple[World, Replay]:
    """Looks for a wrong defined value among a few random worlds."""
    for other in islice(worlds(strengthen.without_poison(problem), world.lanes), _SAMPLES):
        if time.process_time() > deadline:
            break
        found = replay(problem, other, budget=20, fuel=20_000)
        if found.status == "refuted" and found.reason == compare.VALUE:
            return other.copy(), found
    return world, judged


def _ask(problem: Problem, judged: Replay, deadline: float) -> World | None:
    """Asks the checker for a counterexample without poison in the inputs and, if it can, without UB in the target."""
    from smtsem.checks.refinement import decide

    stricter = strengthen.without_poison(problem)
    if judged.reason == compare.UB:
        stricter = strengthen.without_target_ub(stricter)
    seconds = (deadline - time.process_time()) / 2
    if stricter == problem or seconds <= 0:
        return None
    found = decide(stricter, Options(timeout=seconds, without=frozenset({"sampling"}))).counterexample
    return strengthen.widened(problem, stricter, found) if found else None
