"""`smtsem compare`."""

from __future__ import annotations

import click

from smtsem.cli import options, session
from smtsem.driver.planning import Request, plan_compare
from smtsem.workers.executor import Workers


@click.command("compare")
@click.argument("before")
@click.argument("after")
@options.request_with_sources
@options.workers
@session.view
@options.cross_check
def command(before: str, after: str, request: Request, workers: Workers, view: session.View, cross_check: bool) -> int:
    """Check that each function of AFTER refines the function of the same name in BEFORE.

    Both are in one language, or one is LLVM IR and the other PTX, or BEFORE is a spec whose ops say what the functions
    of their names mean. A .cu, .hip or .cl file is compiled first. One of the files may be - for standard input.
    """
    if before == after == "-":
        raise click.UsageError("Only one of the files can be standard input.")
    return session.present(plan_compare(before, after, view.applied_to(request)), workers, view, cross_check)
