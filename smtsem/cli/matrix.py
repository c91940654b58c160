"""`smtsem matrix`."""

from __future__ import annotations

import sys
from dataclasses import replace

import click

from smtsem.cli import options, session, terminal
from smtsem.driver.planning import Request, plan_check
from smtsem.report import matrix
from smtsem.workers.executor import Workers


@click.command("matrix")
@click.argument("paths", metavar="FILE...", nargs=-1, required=True)
@click.option("--vary", metavar="OP", multiple=True, help="Also try each variant of this library operation.")
@options.request_with_assumptions
@options.workers
@options.output
@options.html
def command(
    paths: tuple[str, ...],
    vary: tuple[str, ...],
    request: Request,
    workers: Workers,
    output: options.Format,
    html: str | None,
) -> int:
    """Tabulate the verdict of each rewrite under each variant of the operations that its file defines.

    On the page that --html writes, a refuted cell opens its counterexample.
    """
    request = replace(
        request,
        explain=bool(html) or output == "json",
        holds_if=bool(html),
        traces=bool(html),
        vary=tuple(dict.fromkeys(vary)),
    )
    plan = plan_check(paths, request)
    findings = session.collect(plan, workers)
    results, gaps = findings.results, matrix.gaps_in(findings.results, plan.jobs)
    if not results and findings.errors:
        return findings.status
    if output == "json":
        terminal.write_json({**findings.document, "matrix": matrix.data(results, gaps)})
    elif output == "markdown":
        terminal.write(matrix.markdown(results, len(findings.errors), gaps))
    else:
        terminal.write(matrix.text(results, terminal.has_colour(sys.stdout), len(findings.errors), gaps))
    if html and results:
        from smtsem.report import html as pages

        terminal.write_page(html, pages.matrices(results, gaps))
    return findings.status
