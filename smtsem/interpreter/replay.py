"""The judge of a counterexample: in this world, does any choice of the source match the target?"""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from smtsem.errors import Location
from smtsem.interpreter import compare
from smtsem.interpreter.compare import Mismatch
from smtsem.interpreter.dependence import Dependent, marks_at
from smtsem.interpreter.interpreter import run
from smtsem.interpreter.machine import FUEL, Machine
from smtsem.interpreter.memory import WAVE
from smtsem.interpreter.opaque import independent_fault, independent_mismatch
from smtsem.interpreter.races import Race
from smtsem.interpreter.runs import Run
from smtsem.interpreter.search import Search
from smtsem.interpreter.world import World
from smtsem.ir.problem import Problem
from smtsem.records import dataclass

Status = Literal["refuted", "matched", "open", "doubtful", "declined", "empty choice"]

_WORK_PER_RUN = 100
"""Long runs use the budget up sooner: it also allows only this many instructions for each run."""
_GARBLED_LOADS = 4


@dataclass(frozen=True, slots=True)
class Replay:
    """`source` and `target` are None only if the precondition or the target ended the replay before they ran."""

    status: Status
    reason: str = ""
    loc: Location | None = None
    source: Run | None = None
    target: Run | None = None
    mismatch: Mismatch | None = None
    """How `source` and `target` differ. For "open", `reason` is this mismatch's."""
    runs: int = 0
    """How many of the source's choices were tried."""


def replay(problem: Problem, world: World, budget: int = 2000, fuel: int = FUEL) -> Replay:
    """Runs the source at most `budget` times, and each side for about `fuel` instructions."""
    doubt = None
    if problem.precondition:
        precondition = run(problem, "precondition", world, fuel=fuel)
        if precondition.status != "returned":
            status = "matched" if precondition.status == "ub" else _ENDINGS[precondition.status]
            return Replay(status, precondition.why, precondition.loc)
        doubt = precondition.doubt
    target = run(problem, "target", world, fuel=fuel)
    if target.status in ("excluded", "cutoff", "empty choice"):
        return Replay(_ENDINGS[target.status], target.why, target.loc, target=target)
    if problem.verifies:
        is_in_doubt = target.status == "ub" and target.doubt
        return _fault((is_in_doubt and independent_fault(problem, world, fuel)) or target, doubt)
    found = _search(problem, world, target, budget, fuel)
    if found.status == "doubtful" and found.mismatch and (plain := independent_mismatch(problem, world, fuel)):
        found = replace(_verdict(*plain), runs=found.runs)
    if found.status == "matched" and target.races and target.status == "returned":
        found = _by_a_race(problem, world, found, budget, fuel) or found
    if found.status in ("refuted", "open", "doubtful") and target.status == "declined":
        return replace(found, status="declined", reason=target.why, loc=target.loc, mismatch=None)
    if found.status in ("refuted", "open") and doubt:
        return replace(found, status="doubtful", reason=doubt[0], loc=doubt[1])
    return found


_ENDINGS: dict[str, Status] = {
    "ub": "matched",
    "excluded": "matched",
    "hang": "doubtful",
    "cutoff": "doubtful",
    "declined": "declined",
    "empty choice": "empty choice",
}


def _fault(target: Run, doubt: tuple[str, Location | None] | None) -> Replay:
    """There is nothing to compare with, so the run stands in for the source's too."""
    if target.status != "ub":
        return Replay("declined" if target.status == "declined" else "matched", target.why, target.loc, target, target)
    mismatch = compare.mismatches(target, target)[0]
    if doubt := target.doubt or doubt:
        return Replay("doubtful", *doubt, target, target, mismatch)
    return Replay("refuted", target.why, target.loc, target, target, mismatch)


def _judge(source: Run, target: Run) -> tuple[Replay, list[Mismatch]]:
    """The outcome if this were the source's only run."""
    if source.status == "hang" and target.status == "hang":
        if found := compare.before_hanging(source, target):
            return _verdict(source, target, found[0]), found
        return Replay("matched", "both sides hang", source.loc, source, target), []
    if source.status != "returned":
        why = "the source hangs and the target does not" if source.status == "hang" else source.why
        return Replay(_ENDINGS[source.status], why, source.loc, source, target), []
    found = compare.mismatches(source, target)
    return _verdict(source, target, found[0]) if found else Replay("matched", "", None, source, target), found


def _verdict(source: Run, target: Run, mismatch: Mismatch) -> Replay:
    if doubt := compare.doubt(source, target, mismatch):
        return Replay("doubtful", *doubt, source, target, mismatch)
    ours, theirs = mismatch.observations
    loc = target.observations[theirs].loc if theirs is not None else target.loc
    if loc is None and ours is not None:
        loc = source.observations[ours].loc
    return Replay("refuted", mismatch.reason, loc, source, target, mismatch)


def _search(problem: Problem, world: World, target: Run, budget: int, fuel: int) -> Replay:
    search = Search(target)
    # Most worlds are settled by the first run, so that one does not pay for tracking dependences.
    source = run(problem, "source", world, chooser=search.choose, fuel=fuel)
    shown = replace(_judge(source, target)[0], runs=1)
    if shown.status not in ("refuted", "doubtful") or not source.choices or source.status == "cutoff":
        return shown
    work = 0
    for runs in range(1, max(budget, 1) + 1):
        search.restart()
        machine = Dependent(problem, "source", world, search.choose, fuel)
        source = machine.start()
        outcome, found = _judge(source, target)
        if outcome.status not in ("refuted", "doubtful") or source.status == "cutoff":
            return replace(outcome, runs=runs)
        conflict, wanted = search.real(machine.control), None
        if found:
            alike: dict[int, Mismatch] = {}
            for mismatch in found:
                alike.setdefault(_marks(machine, mismatch), mismatch)
            causes = list(alike.items())
            # Only poison matches poison, so a choice that cannot make poison is no help there.
            causes += [(machine.spoilers, mismatch) for mismatch in found if mismatch.reason == compare.POISON][:1]
            conflicts = [(search.real(machine.control | marks), mismatch) for marks, mismatch in causes]
            conflict, mismatch = min(conflicts, key=lambda pair: search.cost(pair[0]))
            outcome, wanted = _verdict(source, target, mismatch), mismatch.target
        if runs == 1 or (outcome.status == "doubtful" and shown.status == "refuted"):
            shown = outcome
        work += source.work
        if not search.backjump(conflict, wanted):
            if search.exhaustive:
                return replace(shown, runs=runs)
            break
        if work > max(budget * _WORK_PER_RUN, fuel // 10):
            break
    return replace(shown, status="open" if shown.status == "refuted" else shown.status, runs=runs)


def _by_a_race(problem: Problem, world: World, matched: Replay, budget: int, fuel: int) -> Replay | None:
    """The sides agree in lock step. Does the target depend on a race that the source does not have?"""
    source, target = matched.source, matched.target
    if not source or not target or source.status != "returned" or not (races := compare.added_races(source, target)):
        return None
    shown = next((race for race in races if not race.reader), None)
    by_load: dict[int, dict[int, Race]] = {}
    for race in races:
        if race.reader:
            by_load.setdefault(race.reader.event.number, {}).setdefault(race.reader.lane, race)
    # A load that races gives undef (LangRef, "Memory Model for Concurrent Operations"), so try another value.
    for number in () if shown else sorted(by_load)[:_GARBLED_LOADS]:
        machine = Machine(problem, "target", world, None, fuel)
        machine.garbled = {(number, lane) for lane in by_load[number]}
        if (garbled := machine.start()).status in ("returned", "ub", "hang"):
            found = _search(problem, world, garbled, budget, fuel)
            if found.status == "refuted" and found.mismatch:
                shown = by_load[number].get(found.mismatch.lane or 0) or next(iter(by_load[number].values()))
                break
    if not shown:
        return None
    found = replace(_verdict(source, target, compare.racing(shown)), loc=shown.second.event.loc, runs=matched.runs)
    if found.status == "refuted" and source.choices:  # Under other choices the source might have that race too.
        choices = iter(source.choices)
        steered = Dependent(problem, "source", world, lambda *_: next(choices)[1], fuel)
        steered.start()
        return replace(found, status="open") if steered.control else found
    return found


def _marks(machine: Dependent, mismatch: Mismatch) -> int:
    """The choices that the source's side of the mismatch depends on, besides those that steer the run."""
    observation, lane = mismatch.observations[0], mismatch.lane or 0
    if mismatch.what == "return":
        return marks_at(machine.marks(machine.outermost.results[mismatch.part]), lane)
    if mismatch.what == "argument" and observation is not None:
        return marks_at(machine.observed[observation][mismatch.part], lane)
    return machine.cells.get((WAVE, mismatch.part), 0) if mismatch.what == "memory" else 0
