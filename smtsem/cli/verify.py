"""`smtsem verify`."""

from __future__ import annotations

import click

from smtsem.cli import options, session
from smtsem.driver.planning import Request, plan_verify
from smtsem.workers.executor import Workers


@click.command("verify")
@click.argument("paths", metavar="FILE|DIR|-...", nargs=-1, required=True)
@options.request_with_sources
@options.workers
@session.view
@options.cross_check
def command(paths: tuple[str, ...], request: Request, workers: Workers, view: session.View, cross_check: bool) -> int:
    """Check each kernel or function by itself, for every input.

    The faults are: a data race; a barrier that only some of the workgroup reaches; a member mask that breaks its rules;
    a value from an absent lane or from uninitialised shared memory that reaches a store, a result or a branch; an
    access outside an array; and a failed assertion.
    """
    return session.present(plan_verify(paths, view.applied_to(request)), workers, view, cross_check)
