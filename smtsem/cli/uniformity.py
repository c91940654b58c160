"""`smtsem uniformity`."""

from __future__ import annotations

import sys
from dataclasses import replace

import click

from smtsem.cli import options, session, terminal
from smtsem.driver.jobs import USUAL_SIZES
from smtsem.driver.planning import Request
from smtsem.errors import InputError, Source
from smtsem.frontends.loading import load
from smtsem.frontends.reading import Reading, is_selected, require_matches
from smtsem.frontends.registry import language
from smtsem.tools.uniformity import audit, report
from smtsem.tools.uniformity.survey import Survey, SurveyTask
from smtsem.workers.executor import Executor, Workers

_NOT_AUDITED = "not audited: opt printed no analysis of this function"


@click.command("uniformity")
@click.argument("path", metavar="FILE|-")
@click.option("--audit", "audited", is_flag=True, help="Compare with LLVM's own analysis, opt's print<uniformity>.")
@click.option("--tool", metavar="PATH", help="The opt to audit. By default, the one on PATH.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@options.request
@options.workers
def command(path: str, audited: bool, tool: str | None, as_json: bool, request: Request, workers: Workers) -> int:
    """Say for each value in LLVM IR or MLIR whether all the lanes that compute it together get the same result.

    Exit status: 1 if the audit finds a value that LLVM wrongly calls uniform, 3 if one is undecided or not audited.
    """
    if tool and not audited:
        raise click.UsageError("--tool has no effect without --audit.")
    source = load(path)
    llvm = audit.audit(source, tool, request.settings.chip) if audited else None
    tasks = _tasks(llvm.source if llvm else source, request)
    rows: list[report.Row] = []
    colour, outcome = terminal.has_colour(sys.stdout), session.Findings()
    with outcome.interruptible(), terminal.ProgressBar(len(tasks)) as bar, Executor(workers, bar.update) as executor:
        for answer in executor.map(tasks, salvage=True):
            bar.clear()
            if not isinstance(answer, Survey):
                outcome.add_error(answer)
                continue
            claims = llvm.claims(answer.name) if llvm else None
            if llvm and not claims and not answer.failure:
                answer = replace(answer, failure=_NOT_AUDITED)
            rows.append((answer, claims))
            if not as_json:
                terminal.write(report.text(*rows[-1], colour))
    if rows and as_json:
        terminal.write_json(report.document(rows, outcome.interrupted))
    elif rows:
        terminal.write(report.summary(rows, audited, colour))
    if outcome.errors or outcome.interrupted:
        return outcome.status
    return 1 if report.findings(rows)["wrong"] else 0 if all(survey.decided for survey, _ in rows) else 3


def _tasks(source: Source, request: Request) -> list[SurveyTask]:
    if language(source) == "spec":
        raise InputError(f"{source.name} is a spec", hint="in a spec, prove that 'assume uniform(x)' can be added")
    sizes = [size for size in request.lanes if size != "all"]
    if len(sizes) < len(request.lanes):
        raise InputError("uniformity is judged at given wave sizes", hint="for example --lanes 32,64")
    reading = Reading(source, request.settings, source)
    if not reading.rewrites:
        raise InputError(f"nothing to judge: {source.name} defines no function")
    require_matches(request.only, [rewrite.name for rewrite in reading.rewrites])
    return [
        SurveyTask(reading, index, lanes, request.options)
        for index, rewrite in enumerate(reading.rewrites)
        if is_selected(rewrite.name, request.only)
        for lanes in sizes or rewrite.lanes or USUAL_SIZES
    ]
