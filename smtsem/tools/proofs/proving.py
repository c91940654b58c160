"""Checks rewrites, gathers the evidence, and writes the folder."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from smtsem.driver.jobs import Answer, Job
from smtsem.driver.planning import Plan, Request, plan_check
from smtsem.driver.result import Result
from smtsem.errors import InputError
from smtsem.explain import inputs
from smtsem.explain.explain import simplest
from smtsem.frontends.loading import files_in
from smtsem.ir.problem import Problem, Settings
from smtsem.search.outcome import Options, Outcome
from smtsem.tools.proofs import evidence, layout, sources, store
from smtsem.tools.proofs.proof import Limits, Proof


@dataclass(frozen=True)
class _Proving(Job):
    limits: Limits = field(default_factory=Limits)

    def conclude(self, problem: Problem, outcome: Outcome, result: Result) -> Iterator[Answer]:
        seconds = self.options.timeout
        if outcome.counterexample and self.lanes == "all":
            # The stored counterexample is replayed on the code as it is read for its own size.
            yield from (each for each in replace(self, lanes=result.lanes).run() if isinstance(each, Answer))
            return
        proof = evidence.bare(self, problem, outcome, result)
        if outcome.counterexample:
            yield evidence.refuted_by(proof, problem, inputs.save(problem, outcome.counterexample), seconds)
            world, _ = simplest(problem, outcome.counterexample, seconds)
            yield evidence.refuted_by(proof, problem, inputs.save(problem, world), seconds)
        elif proof.holds:
            if proof.verdict == "proved":
                proof = evidence.with_witness(proof, problem, outcome.witness, seconds)
            yield proof
            for found in evidence.unsimplified(proof, self.rewrite, problem, self.limits, seconds):
                yield replace(proof, unsimplified=found)
        else:
            yield replace(proof, lines=(), calls=frozenset())  # which an open result does not keep


class Proving:
    """`plan` is to be run inside `at_root`. Its errors, if it has any, leave nothing to run."""

    def __init__(self, paths: Sequence[str], request: Request, limits: Limits, out: str, force: bool) -> None:
        self._out, self._force = out, force
        manifest = store.earlier(out)
        self.plan = plan_check(paths, request)
        if self.plan.errors:
            return
        # A folder of inputs may hold the proofs, and so the copies of those inputs.
        copies = {Path(out, path).resolve() for path in (manifest["files"] if manifest else ())}
        copies &= {Path(file).resolve() for path in paths if os.path.isdir(path) for file in files_in(path)}
        read = dict.fromkeys(job.reading.source for job in self.plan.jobs)
        if not (wanted := [source for source in read if Path(source.name).resolve() not in copies]):
            raise InputError(f"nothing to check but the copies in {out}")
        self._sources = given = sources.gather(wanted, request.settings.libraries)
        self._settings = settings_of(request, given, limits)
        others = [each["file"] for each in manifest["inputs"] if each["file"] not in given.inputs] if manifest else []
        if others and not force:
            hint = "name that file too, choose another --out, or drop them with --force"
            raise InputError(f"{out} holds the proofs of {others[0]}, which would be lost", hint=hint)
        with self.at_root():
            plan = plan_check(given.named(given.inputs), request_of(self._settings, given, request.options.timeout))
        self.plan = Plan([_Proving(**evidence.recording(job), limits=limits) for job in plan.jobs], plan.errors)

    def at_root(self) -> contextlib.AbstractContextManager[None]:
        """Where the files have the names that the folder knows them by, and so find their imports."""
        return contextlib.chdir(self._sources.root)

    def write(self, results: Sequence[Result]) -> int:
        """Returns the number of files."""
        with self.at_root():
            files = layout.files(layout.Contents(self._sources, self._settings, list(map(Proof.of, results))))
            keep = {Path(name).resolve() for name in self._sources.texts}
        store.write(self._out, files, keep, self._force)
        return len(files)


def settings_of(request: Request, given: sources.Sources, limits: Limits) -> dict[str, Any]:
    """All that bears on the output. A time limit does not, unless it is reached."""
    return {
        "lanes": list(request.lanes),
        "only": list(request.only),
        "active": request.settings.active,
        "chip": request.settings.chip,
        "variants": dict(request.settings.variants),
        "libraries": list(given.libraries),
        "unroll": request.options.unroll,
        "without": sorted(request.options.without),
        **limits._asdict(),
    }


def request_of(settings: Mapping[str, Any], given: sources.Sources, timeout: float) -> Request:
    return Request(
        Settings(settings.get("active"), settings.get("chip"), settings["variants"], given.named(given.libraries)),
        tuple(settings["lanes"]),
        tuple(settings["only"]),
        Options(timeout=timeout, unroll=settings.get("unroll"), without=frozenset(settings["without"])),
    )
