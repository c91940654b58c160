"""`smtsem check`."""

from __future__ import annotations

import click

from smtsem.cli import options, session
from smtsem.driver.planning import Request, plan_check
from smtsem.workers.executor import Workers


@click.command("check")
@click.argument("paths", metavar="FILE|DIR|-...", nargs=-1, required=True)
@options.request_with_sources
@options.workers
@session.view
@options.cross_check
def command(paths: tuple[str, ...], request: Request, workers: Workers, view: session.View, cross_check: bool) -> int:
    """Check the transforms of .spec files, and the src/tgt pairs of .ll, .mlir, .ptx and SPIR-V files.

    A folder stands for all such files in it, and - for standard input. A .cu, .hip or .cl file is compiled first, but
    only if it is named.
    """
    return session.present(plan_check(paths, view.applied_to(request)), workers, view, cross_check)
