"""Refinement of a kernel at two levels: one arbitrary wave, and if that does not settle it, the whole workgroup.

With its barriers matched, a proof for one wave covers every shape of workgroup. But one wave cannot tell what the
others store in shared memory, or whether a barrier is needed, so a counterexample that turns on that is a candidate.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from smtsem.checks import refinement, vacuity
from smtsem.errors import Unsupported
from smtsem.interpreter.replay import Replay, replay
from smtsem.interpreter.sampling import worlds
from smtsem.ir import flow
from smtsem.ir import nodes as n
from smtsem.ir.problem import Problem
from smtsem.ir.types import leaves
from smtsem.kernel.symbolic.context import Deadline, deep_recursion
from smtsem.lowering.memory.origins import SHARED
from smtsem.search.decide import refines
from smtsem.search.outcome import Options, Outcome


def decide(problem: Problem, options: Options) -> tuple[Problem, Outcome]:
    """Also returns the problem that the outcome is about, whose lanes may be the work-items of a workgroup."""
    if problem.verifies:
        return problem, _verified(problem, options)
    if not problem.source.kernel or problem.sharing.wave:
        return problem, refinement.decide(problem, options)
    instrs = [i for side in (problem.source, problem.target) for i in flow.walk(flow.instructions(side.body))]
    if not any(map(_concerns_other_waves, instrs)):
        return problem, refinement.decide(problem, options)
    end, launch = time.monotonic() + options.timeout, problem.source.workgroup
    is_known = bool(launch and all(launch.shape) and problem.lanes)
    problem = _starting_a_kernel(problem, instrs)
    outcome = refinement.decide(problem, replace(options, timeout=options.timeout / (2 if is_known else 1)))
    if outcome.verdict in ("proved", "vacuous") or not (is_known or outcome.counterexample):
        return problem, outcome
    sized = replace(problem, lanes=outcome.counterexample.lanes) if outcome.counterexample else problem
    candidate = replay(sized, outcome.counterexample, budget=24) if outcome.counterexample else None
    if candidate and not _meets_other_waves(candidate):
        return problem, outcome
    why = "the workgroup's shape is not known; give it with --block"
    for shape in _shapes(sized):
        from smtsem.lowering.workgroup.widening import widened

        try:
            whole = widened(sized, shape)
        except Unsupported as error:
            why = f"{error.message} is not modelled"
            break
        found = refinement.decide(whole, replace(options, timeout=max(0.0, end - time.monotonic())))
        if found.verdict == "refuted" or (is_known and found.verdict in ("proved", "vacuous", "bounded")):
            return whole, replace(found, method=f"whole workgroup; {found.method}")
        why = found.reason if is_known else why
    if not candidate or not _needs_other_waves(candidate):
        return problem, outcome
    return problem, Outcome("unknown", f"one wave's counterexample depends on the other waves, and {why}")


def _verified(problem: Problem, options: Options) -> Outcome:
    """A proof is vacuous if no run gets to the end, which is so if UB at the end would be no fault either."""
    deadline, target = Deadline(options.timeout), problem.target
    with deep_recursion():
        outcome = refines(problem, options, deadline)
        if outcome.verdict in ("unknown", "bounded") and target.workgroup and not all(target.workgroup.shape):
            return replace(outcome, reason=f"{outcome.reason}; one shape of workgroup, given with --block, is easier")
        if outcome.verdict != "proved":
            return outcome
        for world in islice(worlds(problem, problem.lanes or 4), vacuity.SAMPLES):
            ran = replay(replace(problem, lanes=world.lanes), world).target
            if ran and ran.status != "excluded":
                return replace(outcome, witness=world.copy())
        results = tuple(n.Var(leaf.width) for leaf in leaves(target.result))
        doomed = replace(target, body=(n.Block(0, [n.Call(results, target, target.params)], n.Unreachable()),))
        ends = refines(replace(problem, target=doomed), replace(options, record=False), deadline)
    if ends.verdict == "proved":
        return replace(outcome, verdict="vacuous", reason="no run meets what is assumed")
    return replace(outcome, witness=ends.counterexample)


def _concerns_other_waves(instr: n.Instr) -> bool:
    if isinstance(instr, n.Load | n.Store):
        return not isinstance(instr.origin, n.Const) or bool((instr.origin.bits or 0) & SHARED)
    return isinstance(instr, n.Observe) and instr.effect.kind == "barrier"


def _starting_a_kernel(problem: Problem, instrs: list[n.Instr]) -> Problem:
    """Shared memory is uninitialised at first. It is dead at the end, unless a wave that goes on may wait for it."""
    sharing, launch = problem.sharing, problem.source.workgroup
    is_alone = bool(launch and problem.lanes and launch.most <= problem.lanes)
    signals = any(isinstance(instr, n.Observe) and (instr.reads or instr.writes) for instr in instrs)
    sharing = replace(
        sharing,
        uninitialised=SHARED,
        exclusive=sharing.exclusive | (SHARED if is_alone else 0),
        dead=sharing.dead | (SHARED if is_alone or not signals else 0),
    )
    return replace(problem, sharing=sharing)


def _shapes(problem: Problem) -> Iterator[tuple[int, ...]]:
    """The one that is known, or else some that the launch allows. A counterexample for any of them is real."""
    launch, wave = problem.source.workgroup, problem.lanes
    if launch and all(launch.shape):
        yield launch.shape
    elif launch and wave:
        sizes = (min(max(waves * wave, launch.fewest), launch.most) for waves in (2, 1))
        yield from ((size, 1, 1) for size in dict.fromkeys(sizes))


def _meets_other_waves(candidate: Replay) -> bool:
    runs = [run for run in (candidate.source, candidate.target) if run]
    passes_a_barrier = any(seen.instr.effect.kind == "barrier" for run in runs for seen in run.observations)
    return passes_a_barrier or _needs_other_waves(candidate)


def _needs_other_waves(candidate: Replay) -> bool:
    """Whether the sides differ only if other waves store, or fail to store, or look."""
    mismatch, runs = candidate.mismatch, [run for run in (candidate.source, candidate.target) if run]
    if not mismatch or mismatch.what == "mask":  # No other wave makes up for a barrier that splits this one.
        return not mismatch
    for run, index in zip(runs, mismatch.observations, strict=False):
        kind = run.observations[index].instr.effect.kind if index is not None else None
        writers = [seen.instr.effect.kind for seen in run.observations if seen.instr.writes]
        is_shared = any(origin & SHARED for origin in run.memory.origins.get((-1, mismatch.part), ()))
        if kind == "barrier" or (mismatch.what == "memory" and is_shared):
            return True
        if "barrier" in writers and (run.memory.changes or run.memory.inherited & SHARED):
            return True
    return False
