"""`smtsem matrix`."""

from __future__ import annotations

import sys
from dataclasses import replace

import click

from smtsem.cli import options, session, terminal
from smtsem.driver.planning import Request, plan_check
from smtsem.report import data, matrix
from smtsem.workers.executor import Workers


@click.command("matrix")
@click.argument("paths", metavar="FILE...", nargs=-1, required=True)
@click.option("--vary", metavar="OP", multiple=True, help="Also try each variant of this library operation.")
@options.request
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
    findings = session.collect(plan_check(paths, request), workers)
    results = findings.results
    if not results and findings.errors:
        return findings.status
    if output == "json":
        document = data.document(results, findings.errors, findings.interrupted)
        terminal.write_json({**document, "matrix": matrix.data(results)})
    elif output == "markdown":
        terminal.write(matrix.markdown(results, len(findings.errors)))
    else:
        terminal.write(matrix.text(results, terminal.has_colour(sys.stdout), len(findings.errors)))
    if html and results:
        from smtsem.report import html as pages

        terminal.write_page(html, pages.matrices(results))
    return findings.status
