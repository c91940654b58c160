"""Checks a pipeline function by function: as a whole, and pass by pass to lay blame or where the whole is too hard."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

from smtsem.driver.jobs import USUAL_SIZES, Answer, Job
from smtsem.driver.planning import Request, jobs_for
from smtsem.driver.result import Result
from smtsem.errors import InputError, SmtsemError, Source
from smtsem.frontends.reading import Reading, is_selected, require_matches
from smtsem.frontends.registry import language
from smtsem.ir.problem import Rewrite
from smtsem.tools.opt.pipeline import Pipeline
from smtsem.workers import interrupts

_HOLDS = ("proved", "vacuous")
_WORST_FIRST = ("refuted", "unsupported", "unknown", "bounded")


class Runner(Protocol):
    """An `Executor`, or whatever else gives the answers of jobs in order."""

    def map(self, tasks: Iterable[Job], /, salvage: bool = False) -> Iterator[Answer]: ...


class Link(NamedTuple):
    """A pass that changed a function, with the file before and after it. Links are numbered from 1."""

    number: int
    name: str
    before: Source
    after: Source

    def __str__(self) -> str:
        return f"{self.name} (step {self.number})"


@dataclass(frozen=True, slots=True)
class Finding:
    result: Result
    remark: str = ""
    """What checking pass by pass has added."""
    culprit: Link | None = None
    steps: int | None = None
    """How many passes changed the function, if the verdict comes from checking them one by one."""


class Checker:
    """With `each_pass`, the pipeline is never checked as a whole."""

    def __init__(self, pipeline: Pipeline, request: Request, each_pass: bool = False) -> None:
        self._pipeline, self._request, self._each_pass = pipeline, request, each_pass
        source, after = pipeline.source, pipeline.after
        self._whole = Reading(source, request.settings, after)
        defined = _names(Reading(source, request.settings, source).rewrites)
        if not defined:
            raise InputError(f"nothing to check: {source.name} defines no function")
        require_matches(request.only, defined)
        selected = [name for name in defined if is_selected(name, request.only)]
        kept = _names(self._whole.rewrites)
        changed = set(kept) - _unchanged(Reading(pipeline.reprinted, request.settings, after))
        self.removed = [name for name in selected if name not in kept]
        self.unchanged = [name for name in selected if name in kept and name not in changed]
        self.helpers = [name for name in selected if name in changed and _is_helper(source, name)]
        """A pass may use what the callers of these functions pass them, so they are checked within their callers."""
        checked = changed - set(self.helpers)
        self.jobs = [job for job in jobs_for(self._whole, request) if job.rewrite.name in checked]

    def findings(self, executor: Runner) -> Iterator[Finding | SmtsemError]:
        if self._each_pass:
            for job in self.jobs:
                for lanes in (job.lanes,) if job.lanes else USUAL_SIZES:
                    file, line = job.rewrite.loc.source.name, job.rewrite.loc.line
                    blank = Result(file, line, job.rewrite.name, lanes, "unknown", variants=job.rewrite.variants)
                    yield self._by_pass(executor, replace(blank, reason="the tool's steps cannot be read"))
            return
        for answer in executor.map(self.jobs, salvage=True):
            yield self._follow_up(executor, answer) if isinstance(answer, Result) else answer

    def _follow_up(self, executor: Runner, whole: Result) -> Finding:
        # After Ctrl-C the verdict on the whole stands, and the executor raises the interrupt again.
        with suppress(KeyboardInterrupt):
            if whole.verdict == "refuted":
                return self.blame(executor, whole)
            if whole.verdict in ("unknown", "bounded") and len(self._chain(whole.name)) > 1:
                return self._by_pass(executor, whole)
        return Finding(whole)

    @cached_property
    @interrupts.allowed()
    def _spared(self) -> list[set[str] | None]:
        """The functions that each step leaves as they are, or None for a dump that cannot be read."""
        spared: list[set[str] | None] = []
        before = self._pipeline.reprinted
        for step in self._pipeline.steps:
            try:
                spared.append(_unchanged(Reading(before, self._request.settings, step.text)))
                before = step.text
            except SmtsemError:
                spared.append(None)
        return spared

    def _chain(self, function: str) -> list[Link]:
        """Each link starts from the very text at which the last one ended, and the first from the user's own."""
        links: list[Link] = []
        before, names = self._pipeline.source, []
        for spared, step in zip(self._spared, self._pipeline.steps, strict=True):
            names += [step.name] if step.name else []
            if spared is not None and function not in spared:
                links.append(Link(len(links) + 1, " and ".join(names) or "the pipeline", before, step.text))
                before = step.text
            if spared is not None:
                names = []
        return links

    def _check(self, executor: Runner, whole: Result, links: Sequence[Link], explain: bool) -> Iterator[Result]:
        request = replace(self._request, lanes=(whole.lanes,), only=())
        if not explain:
            request = replace(request, explain=False, holds_if=False)
        jobs = []
        for link in links:
            found = jobs_for(Reading(link.before, request.settings, link.after), request)
            jobs.append([job for job in found if _answers(whole, job.rewrite)])
        answers = executor.map(found[0] for found in jobs if len(found) == 1)
        for found in jobs:
            answer = next(answers) if len(found) == 1 else f"{whole.name} cannot be followed through this pass"
            yield answer if isinstance(answer, Result) else replace(whole, verdict="unknown", reason=str(answer))

    def blame(self, executor: Runner, whole: Result) -> Finding:
        """Looks for the first pass at fault for a refutation."""
        links = self._chain(whole.name)
        if len(links) == 1:
            return Finding(whole, f"the pass at fault is {links[0].name}", links[0])
        undecided: list[str] = []
        for link, result in zip(links, self._check(executor, whole, links, explain=False), strict=True):
            if result.verdict == "refuted":
                doubt = f", unless it is the undecided {' or '.join(undecided)}" if undecided else ""
                return Finding(whole, f"the first pass at fault is {_among(link, links)}{doubt}", link)
            if result.verdict not in _HOLDS:
                undecided.append(str(link))
        suspects = f"; undecided: {', '.join(undecided)}" if undecided else ""
        return Finding(whole, f"no single pass could be shown to be at fault{suspects}")

    def _by_pass(self, executor: Runner, whole: Result) -> Finding:
        """Refinement is transitive, so a chain of proved steps is a proof, and otherwise as good as its worst link."""
        links, results = self._chain(whole.name), []
        for result in self._check(executor, whole, links, explain=True):
            results.append(result)
            if result.verdict == "refuted" or (result.verdict in ("unknown", "unsupported") and not self._each_pass):
                break
        if not results:
            return Finding(whole)
        preface = "" if self._each_pass else f"{whole.verdict} as a whole; "
        open_ = [(link, result) for link, result in zip(links, results, strict=False) if result.verdict not in _HOLDS]
        link, worst = min(open_, key=lambda pair: _WORST_FIRST.index(pair[1].verdict), default=(None, results[0]))
        joint = replace(
            worst,
            file=whole.file,
            line=whole.line,
            seconds=whole.seconds + sum(result.seconds for result in results),
            assumptions=tuple(dict.fromkeys(text for result in results for text in result.assumptions)),
        )
        if link is None:
            remark = f"{preface}proved pass by pass, in {len(links)} step{'s' * (len(links) > 1)}"
            return Finding(replace(joint, method="pass by pass"), remark, steps=len(links))
        if worst.verdict == "refuted":
            remark = f"{preface}the first pass at fault is {_among(link, links)}; the counterexample is to that pass"
            return Finding(joint, remark, link, len(links))
        proved = len(results) - len(open_)
        remark = f"pass by pass, {proved} of {len(links)} steps are proved, and {link} is {worst.verdict}"
        if self._each_pass or (whole.verdict, worst.verdict) == ("unknown", "bounded"):
            return Finding(joint, preface + remark, steps=len(links))
        return Finding(whole, remark)


def _answers(result: Result, rewrite: Rewrite) -> bool:
    return rewrite.name == result.name and rewrite.variants.items() <= result.variants.items()


def _among(link: Link, links: Sequence[Link]) -> str:
    return f"{link.name} (step {link.number} of {len(links)})"


def _names(rewrites: Sequence[Rewrite]) -> list[str]:
    return list(dict.fromkeys(rewrite.name for rewrite in rewrites))


def _unchanged(reading: Reading) -> set[str]:
    return set(_names(reading.rewrites)) - {rewrite.name for rewrite in reading.rewrites if not rewrite.unchanged}


def _is_helper(source: Source, name: str) -> bool:
    """Whether the function is local to the file and called there."""
    symbol = rf'@"?{re.escape(name.removeprefix("@"))}"?\('
    local = r"define (?:internal|private) [^@\n]*" if language(source) == "llvm" else r"func (?:private|internal) "
    return bool(re.search(local + symbol, source.text) and re.search(rf"\bcall [^@\n]*{symbol}", source.text))
