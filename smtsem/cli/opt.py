"""`smtsem opt`."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from smtsem.cli import options, session, terminal
from smtsem.driver.planning import Request
from smtsem.frontends.loading import load
from smtsem.tools.opt import report
from smtsem.tools.opt.checking import Checker, Finding
from smtsem.tools.opt.pipeline import Pipeline
from smtsem.workers.executor import Executor, Workers


@click.command("opt")
@click.argument("path", metavar="FILE|-")
@click.option("--passes", metavar="P", required=True, help="A pipeline such as 'default<O2>', or the tool's flags.")
@click.option("--tool", metavar="PATH", help="The opt or mlir-opt to run. By default, the one on PATH.")
@click.option("--each-pass", is_flag=True, help="Check every pass by itself, and not the pipeline as a whole.")
@click.option("--save", metavar="DIR", help="Keep the output, and the IR around each pass at fault.")
@options.request
@options.workers
@session.view
def command(
    path: str,
    passes: str,
    tool: str | None,
    each_pass: bool,
    save: str | None,
    request: Request,
    workers: Workers,
    view: session.View,
) -> int:
    """Run opt or mlir-opt on FILE, and check each function that it changed.

    A refutation names the first pass at fault. Where the pipeline as a whole is undecided, its passes are checked one
    by one.
    """
    pipeline = Pipeline.of(load(path), passes, tool, request.settings.chip)
    checker = Checker(pipeline, view.applied_to(request), each_pass)
    listing = view.listing()

    def show(finding: Finding) -> None:
        if view.output != "json":
            terminal.write(listing.entry(finding.result, finding.remark))

    found, outcome = _collect(checker, workers, show)
    if view.output == "json":
        terminal.write_json(report.document(checker, found, outcome.errors, outcome.interrupted))
    else:
        terminal.write(report.summary(listing, checker, found))
    view.write_page(outcome.results)
    if save:
        _save(save, pipeline, found)
    return outcome.status


def _collect(
    checker: Checker, workers: Workers, show: Callable[[Finding], None]
) -> tuple[list[Finding], session.Findings]:
    found: list[Finding] = []
    outcome = session.Findings()
    with (
        outcome.interruptible(),
        terminal.ProgressBar(len(checker.jobs)) as bar,
        Executor(workers, lambda _done, _added: bar.update(len(found))) as executor,
    ):
        for finding in checker.findings(executor):
            bar.clear()
            if isinstance(finding, Finding):
                found.append(finding)
                outcome.results.append(finding.result)
                show(finding)
            else:
                outcome.add_error(finding)
    return found, outcome


def _save(folder: str, pipeline: Pipeline, found: Sequence[Finding]) -> None:
    os.makedirs(folder, exist_ok=True)
    around = [text for finding in found if finding.culprit for text in (finding.culprit.before, finding.culprit.after)]
    for text in {pipeline.after, *around} - {pipeline.source}:
        terminal.write_file(_vacant(os.path.join(folder, text.name), text.text), text.text)


def _vacant(path: str, text: str) -> str:
    """Counterexamples cite these files by name, so one that holds something else is moved aside, never replaced."""
    if os.path.lexists(path) and (not os.path.isfile(path) or Path(path).read_bytes() != text.encode()):
        backups = (f"{path}.~{number}~" for number in itertools.count(1))
        os.rename(path, next(backup for backup in backups if not os.path.lexists(backup)))
    return path
