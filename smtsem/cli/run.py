"""`smtsem run`."""

from __future__ import annotations

import sys

import click

from smtsem.cli import options, scenes, terminal
from smtsem.errors import InputError
from smtsem.report import counterexample, steps, style
from smtsem.tools.explore import scenario
from smtsem.tools.explore.scenario import Query

_WIDTH = 80


@click.command("run")
@scenes.query
@click.option("--side", type=click.Choice(["source", "target"]), help="Run one side of a rewrite. [default: both]")
@click.option("--trace", is_flag=True, help="Show every named value too.")
@options.output
@options.html
def command(query: Query, side: str | None, trace: bool, output: options.Format, html: str | None) -> int:
    """Execute a function, an op or both sides of a rewrite, and print the lane table.

    FILE is a spec, LLVM IR, MLIR, a saved counterexample (.json), or the name of a library op.

    \b
      x=7             every lane             x=lane         its number
      x=1,2,poison,4  lane by lane           x=100+4*lane
      x[16-31]=1.5    some lanes             [0x1000]:f32=1,2  memory

    Exit status: 0 if it returns or the sides match, 1 for UB, a hang or a mismatch, 3 if that is undecided.
    """
    query, found = scenario.subjects(query)
    scenario.only_one([subject.rewrite.name for subject in found], "transform or function")
    subject = found[0]
    if side and not subject.is_pair:
        raise InputError(f"{subject.rewrite.name} is no rewrite, so it has no sides")
    lanes = scenario.size(query, subject.rewrite)
    problem = subject.rewrite.build(lanes)
    world, defaults = scenario.world_for(query, problem, lanes)
    explanation = scenes.examine(subject, problem, world, side)
    if html:
        scenes.write_page(html, subject, explanation)
    if output == "json":
        saved = scenario.document(query, subject, problem, counterexample.data(explanation))
        terminal.write_json({**saved, "status": explanation.status, "reason": explanation.reason})
        return scenes.status(explanation)
    explanation = scenes.with_defaults_marked(explanation, defaults)
    colour = output == "text" and terminal.has_colour(sys.stdout)
    heading = scenes.heading(subject, explanation, colour)
    if output == "markdown":
        terminal.write(f"**{style.markdown(heading)}**\n\n{counterexample.markdown(explanation)}")
    else:
        terminal.write(f"{heading}\n\n{counterexample.text(explanation, colour, _WIDTH)}")
    if trace:
        table = steps.whole(explanation, _WIDTH, colour)
        terminal.write(
            "\n" + ("".join(f"    {line}\n" for line in table.splitlines()) if output == "markdown" else table)
        )
    return scenes.status(explanation)
