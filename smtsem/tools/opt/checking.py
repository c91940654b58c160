"""Checks a pipeline function by function: as a whole, and pass by pass to lay blame or where the whole is too hard."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal, Protocol

from smtsem.driver.jobs import USUAL_SIZES, Answer, Job
from smtsem.driver.planning import Request, jobs_for
from smtsem.driver.result import Result
from smtsem.errors import SmtsemError
from smtsem.frontends.reading import Reading, is_selected
from smtsem.ir.problem import Rewrite
from smtsem.records import dataclass
from smtsem.tools.opt.chain import Chains, Link, identified, unchanged
from smtsem.tools.opt.pipeline import Pipeline

Excuse = Literal["unchanged", "removed", "local", "optnone"]
"""Why a function gets no verdict of its own."""

_SHARE_FOR_DUMPS = 0.25
"""Of the time limit, where the dumps only might help. Blame takes as long as it needs."""
_HOLDS = ("proved", "vacuous")
_WORST_FIRST = ("refuted", "unsupported", "unknown", "bounded")


class Runner(Protocol):
    """An `Executor`, or whatever else gives the answers of jobs in order."""

    def map(self, tasks: Iterable[Job], /, salvage: bool = False) -> Iterator[Answer]: ...


@dataclass(frozen=True, slots=True)
class Finding:
    result: Result
    remark: str = ""
    """What checking pass by pass has added."""
    culprit: Link | None = None
    steps: int | None = None
    """How many passes changed the function, if the verdict comes from checking them one by one."""


class Checker:
    """With `each_pass`, the pipeline is never checked as a whole. `among` narrows what the request selects."""

    def __init__(
        self, pipeline: Pipeline, request: Request, each_pass: bool = False, among: Collection[str] | None = None
    ) -> None:
        settings = replace(request.settings, chip=request.settings.chip or pipeline.chip)
        self.pipeline, self._request, self._each_pass = pipeline, replace(request, settings=settings), each_pass
        self._chains = Chains(pipeline, settings)
        self._whole = Reading(pipeline.before, settings, pipeline.after)
        self.defined = [rewrite.name for rewrite in Reading(pipeline.before, settings, pipeline.before).rewrites]
        selected = {
            name for name in self.defined if is_selected(name, request.only) and (among is None or name in among)
        }
        same, shielded = unchanged(pipeline.reprinted, pipeline.after, settings), pipeline.shielded
        kept = {rewrite.name for rewrite in self._whole.rewrites}
        self.excused: dict[str, Excuse] = {name: "removed" for name in self.defined if name in selected}
        for function, rewrite in identified(self._whole.rewrites).items():
            if rewrite.name not in selected:
                continue
            if function in same:
                self.excused[rewrite.name] = "optnone" if rewrite.name in shielded else "unchanged"
            elif self._is_checked_in_callers(rewrite, kept, selected):
                self.excused[rewrite.name] = "local"
            else:
                del self.excused[rewrite.name]
        self.entries = selected & {rewrite.name for rewrite in self._whole.rewrites if not rewrite.callers}
        """The selected functions that are left, less those that only run within others."""
        self.all_optnone = bool(self.entries) and self.entries.issubset(shielded)
        checked = selected - self.excused.keys()
        if among is None:  # New functions and changed variables get a verdict too.
            printed = Reading(pipeline.reprinted, settings, pipeline.after).rewrites
            checked |= {rewrite.name for rewrite in printed} - set(self.defined)
        self.jobs = [job for job in jobs_for(self._whole, self._request) if job.rewrite.name in checked]

    def _is_checked_in_callers(self, rewrite: Rewrite, kept: set[str], selected: set[str]) -> bool:
        """A pass may use what the callers of a local function pass it, so it is checked as part of them, if they are.

        They do not run its body if a library defines an operation of its name.
        """
        definition = rf"\bop\s+{re.escape(rewrite.name)}\s*[(<]"
        is_replaced = any(re.search(definition, library.text) for library in self._request.settings.libraries)
        callers = kept.intersection(rewrite.callers)
        return bool(callers) and callers <= selected and not is_replaced

    def findings(self, executor: Runner) -> Iterator[Finding | SmtsemError]:
        if self._each_pass:
            for job in self.jobs:
                for lanes in (job.lanes,) if job.lanes else USUAL_SIZES:
                    file, line = job.rewrite.loc.source.name, job.rewrite.loc.line
                    blank = Result(file, line, job.rewrite.name, lanes, "unknown", variants=job.rewrite.variants)
                    yield self._follow_up(executor, replace(blank, reason="the tool's steps cannot be read"))
            return
        for answer in executor.map(self.jobs, salvage=True):
            yield self._follow_up(executor, answer) if isinstance(answer, Result) else answer

    def _follow_up(self, executor: Runner, whole: Result) -> Finding:
        """The verdict on the whole stands whatever happens here. After Ctrl-C, the executor raises it again."""
        finding = Finding(whole)
        with suppress(*() if self._each_pass else (KeyboardInterrupt,)):
            try:
                if whole.verdict == "refuted":
                    finding = self.blame(executor, whole)
                elif self._each_pass or self._is_worth_splitting(whole):
                    finding = self._by_pass(executor, whole)
            except SmtsemError as error:
                finding = Finding(whole, f"the passes cannot be followed one by one: {error.message}")
            if finding.result.verdict == "refuted":
                with suppress(SmtsemError):
                    finding = self._at_compiled_size(executor, finding)
        return finding

    def _is_worth_splitting(self, whole: Result) -> bool:
        """Where the readings of an operation disagree, there is a counterexample, and no chain of proofs can exist."""
        if whole.verdict not in ("unknown", "bounded") or whole.readings:
            return False
        return len(self._chains.of(whole.name, self._request.options.timeout * _SHARE_FOR_DUMPS)) > 1

    def _at_compiled_size(self, executor: Runner, finding: Finding) -> Finding:
        """Code that was compiled for one wave size need not be right at another, so a fault must show at that one."""
        result, link = finding.result, finding.culprit
        stated = replace(self._whole, settings=replace(self._whole.settings, chip=None))
        function, rewrite = next(pair for pair in identified(stated.rewrites).items() if pair[1].name == result.name)
        if not rewrite.lanes or result.lanes in rewrite.lanes:
            return finding
        size = rewrite.lanes[0]
        link = link or Link(1, "", function, self.pipeline.before, self.pipeline.after)
        (there,) = self._check(executor, replace(result, lanes=size), [link], explain=False)
        if there.verdict == "refuted":
            return finding
        reason = (
            f"it fails at {result.lanes} lanes, but {self.pipeline.tool.name} compiled it for {size}, "
            f"where it is {there.verdict}"
        )
        return Finding(replace(result, verdict="unknown", reason=reason, counterexample=None))

    def _check(self, executor: Runner, whole: Result, links: Sequence[Link], explain: bool) -> Iterator[Result]:
        request = replace(self._request, lanes=(whole.lanes,), only=())
        if not explain:
            request = replace(request, explain=False, holds_if=False)
        jobs = []
        for link in links:
            reading = Reading(link.before, request.settings, link.after)
            rewrite = identified(reading.rewrites).get(link.function)
            jobs.append(next((job for job in jobs_for(reading, request) if job.rewrite is rewrite), None))
        answers = executor.map(filter(None, jobs))
        for job in jobs:
            answer = next(answers) if job else f"{whole.name} cannot be followed through this pass"
            if isinstance(answer, Result):
                yield replace(answer, name=whole.name)
            else:
                yield replace(whole, verdict="unknown", reason=str(answer), counterexample=None)

    def blame(self, executor: Runner, whole: Result) -> Finding:
        """Looks for the first pass at fault for a refutation."""
        links = self._chains.of(whole.name)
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
        links, results = self._chains.of(whole.name), []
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


def _among(link: Link, links: Sequence[Link]) -> str:
    return f"{link.name} (step {link.number} of {len(links)})"
