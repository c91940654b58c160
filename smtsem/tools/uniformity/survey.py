"""Decides for every value of a function whether it is uniform: by its shape, by sampling, and last by the solver."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Literal

from smtsem.checks.uniformity import probes, structural
from smtsem.checks.uniformity.witnesses import Witness, witnesses
from smtsem.driver.jobs import located
from smtsem.errors import InputError, Unsupported
from smtsem.frontends.reading import Reading
from smtsem.interpreter.machine import FUEL
from smtsem.interpreter.sampling import worlds
from smtsem.interpreter.world import World
from smtsem.ir import nodes as n
from smtsem.ir.assumptions import TrustedPromise
from smtsem.ir.problem import Problem
from smtsem.ir.types import Type
from smtsem.records import dataclass
from smtsem.search.outcome import Options, Outcome

Verdict = Literal["uniform", "divergent", "bounded", "unknown"]

_SAMPLES = 40
_SHORT_RUN, _LONG_RUN = 1_000, 20_000
_GRACE_SECONDS = 3.0


@dataclass(frozen=True, slots=True)
class Judgement:
    """A value is uniform if, each time it is computed, all the lanes that compute it get the same, or all poison."""

    name: str
    line: int
    type: Type
    verdict: Verdict = "unknown"
    reason: str = "out of time"
    witness: Witness | None = None

    @property
    def decided(self) -> bool:
        return self.verdict in ("uniform", "divergent")


@dataclass(frozen=True, slots=True)
class Survey:
    """One function at one wave size. `failure` says why it has no judgements."""

    file: str
    line: int
    name: str
    lanes: int
    values: tuple[Judgement, ...] = ()
    assumptions: tuple[str, ...] = ()
    failure: str = ""

    @property
    def decided(self) -> bool:
        return not self.failure and all(value.decided for value in self.values)


@dataclass(frozen=True)
class SurveyTask:
    """Surveys function number `index` of a file that is read against itself. The time limit is for all its values."""

    reading: Reading
    index: int
    lanes: int
    options: Options

    @property
    def seconds(self) -> float:
        return self.options.timeout + _GRACE_SECONDS

    def run(self) -> Iterator[Survey | InputError]:
        try:
            problem, notes = probes.prepare(self.reading.rewrites[self.index].build(self.lanes))
            surveyor = _Surveyor(problem, notes, self.options)
            assumptions = tuple(str(each) for each in problem.assumptions if not isinstance(each, TrustedPromise))
            for _ in surveyor.stages(self.lanes):
                yield replace(self._empty(""), values=tuple(surveyor.values.values()), assumptions=assumptions)
        except Unsupported as error:
            yield self._empty(f"unsupported: {located(error)}")
        except InputError as error:
            yield error

    def lost(self, why: str, draft: Survey | InputError | None, seconds: float) -> Survey | InputError:
        if not isinstance(draft, Survey):
            return draft or self._empty(f"unknown: {why}")
        values = (replace(value, reason=why) if value.verdict == "unknown" else value for value in draft.values)
        return replace(draft, values=tuple(values))

    def _empty(self, failure: str) -> Survey:
        rewrite = self.reading.rewrites[self.index]
        return Survey(rewrite.loc.source.name, rewrite.loc.line, rewrite.name, self.lanes, failure=failure)


class _Surveyor:
    def __init__(self, problem: Problem, notes: Sequence[n.Note], options: Options) -> None:
        self.problem, self.options = problem, options
        self.deadline = time.monotonic() + options.timeout
        self.values = {note: Judgement(note.name, note.loc.line if note.loc else 0, note.value.type) for note in notes}
        self.proved: set[n.Note] = set()

    @property
    def open(self) -> list[n.Note]:
        return [note for note, value in self.values.items() if not value.decided]

    def stages(self, lanes: int) -> Iterator[None]:
        """Yields whenever `values` is worth showing."""
        if "simplify" not in self.options.without:
            self._propagate()
        if "sampling" not in self.options.without:
            self._sample(lanes)
        yield
        # What sampling has left is mostly uniform, so one query is likely to settle all of it.
        while len(self.open) > 1 and self._solve(self.open, share=4):
            yield
        for at, note in enumerate(queue := self.open):
            if not self.values[note].decided:
                self._solve([note], share=min(len(queue) - at, 4))
                yield

    def _sample(self, lanes: int) -> None:
        """Runs stay short once a short one has given a witness. The solver gets at least half of the time."""
        fuel, until = _LONG_RUN, self.deadline - self.options.timeout / 2
        for world in islice(worlds(self.problem, lanes), _SAMPLES):
            if not self.open or time.monotonic() > until:
                return
            if self._refute(world, _SHORT_RUN):
                fuel = _SHORT_RUN
            elif fuel == _LONG_RUN:
                self._refute(world, fuel)

    def _propagate(self) -> None:
        uniform = [input_.uniform for input_ in self.problem.inputs for _ in input_.leaves]
        params = [param for param, holds in zip(self.problem.source.params, uniform, strict=True) if holds]
        for note in structural.uniform_notes(self.problem.source, params, self.proved) & self.values.keys():
            self.values[note] = replace(self.values[note], verdict="uniform", reason="")

    def _refute(self, world: World, fuel: int) -> bool:
        found = witnesses(self.problem, world, set(self.open), fuel)
        for note, witness in found.items():
            self.values[note] = replace(self.values[note], verdict="divergent", reason="", witness=witness)
        return bool(found)

    def _solve(self, notes: Sequence[n.Note], share: int) -> bool:
        """Spends at most one in `share` parts of the time that is left. Returns whether it decided anything."""
        if (seconds := (self.deadline - time.monotonic()) / share) <= 0:
            return False
        outcome = self._decide(notes, seconds)
        if outcome.counterexample:
            return self._refute(outcome.counterexample, FUEL)
        if outcome.verdict == "proved":
            self.proved.update(notes)
            self.values |= {note: replace(self.values[note], verdict="uniform", reason="") for note in notes}
            self._propagate()
            return True
        verdict: Verdict = "bounded" if outcome.verdict == "bounded" else "unknown"
        for note in notes:
            if verdict == "bounded" or self.values[note].verdict != "bounded":
                self.values[note] = replace(self.values[note], verdict=verdict, reason=outcome.reason)
        return False

    def _decide(self, notes: Sequence[n.Note], seconds: float) -> Outcome:
        from smtsem.checks.refinement import decide

        if shorter := probes.without_later_loops(self.problem, notes):
            seconds /= 2
            outcome = decide(probes.asserting(shorter, notes), replace(self.options, timeout=seconds))
            if outcome.verdict == "proved":
                return outcome
        return decide(probes.asserting(self.problem, notes), replace(self.options, timeout=seconds))
