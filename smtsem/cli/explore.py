"""`smtsem explore`."""

from __future__ import annotations

import contextlib
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import click

from smtsem.cli import BAD_INPUT, options, scenes, terminal
from smtsem.cli.explorer import COMMANDS, Explorer
from smtsem.driver.jobs import USUAL_SIZES
from smtsem.errors import InputError, SmtsemError
from smtsem.interpreter.world import World
from smtsem.report.style import printable
from smtsem.search.outcome import Options
from smtsem.tools.explore import scenario
from smtsem.tools.explore.probing import Probe
from smtsem.tools.explore.scenario import Query, Subject
from smtsem.workers.executor import Executor, Workers

_PROMPT = "(smtsem) "


@click.command("explore")
@scenes.query
@options.limits
def command(query: Query, limits: Options) -> int:
    """Step through a counterexample, change it, and ask for others. Type 'help' for the commands.

    It starts from the inputs that are given, as for 'smtsem run', or else from the first counterexample in FILE.
    Commands may come from a pipe; the exit status is then 2 if one of them was wrong.
    """
    if query.path == "-":
        raise InputError("standard input is for the commands", hint="put the code in a file")
    query, found = scenario.subjects(query)
    if query.saved or query.assignments or query.mask or not found[0].is_pair:
        scenario.only_one([subject.rewrite.name for subject in found], "transform or function")
        subject = found[0]
        lanes = scenario.size(query, subject.rewrite)
        world = scenario.world_for(query, subject.rewrite.build(lanes), lanes)[0]
    else:
        subject, world = _first_counterexample(query, found, limits)
    is_interactive = sys.stdin.isatty()
    width = min(shutil.get_terminal_size().columns, 120) if sys.stdout.isatty() else 80
    explorer = Explorer(query, subject, world, limits, max(width, 40), terminal.has_colour(sys.stdout))
    terminal.write(explorer.perform("show") + "\nType 'help' for the commands.\n" * is_interactive)
    failed = False
    for line in _typed(explorer) if is_interactive else _piped():
        try:
            terminal.write(explorer.perform(line))
        except SmtsemError as error:
            terminal.show_error(error)
            failed = True
        except KeyboardInterrupt:
            if not is_interactive:
                raise
            terminal.write("\ninterrupted\n")
        if explorer.finished:
            break
    return BAD_INPUT if failed and not is_interactive else 0


def _first_counterexample(query: Query, found: Sequence[Subject], limits: Options) -> tuple[Subject, World]:
    probes = [
        (subject, Probe(subject.reading, subject.reading.rewrites.index(subject.rewrite), lanes, limits))
        for subject in found
        if subject.reading
        for lanes in ((query.lanes,) if query.lanes else subject.rewrite.lanes or USUAL_SIZES)
    ]
    verdicts: Counter[str] = Counter()
    with Executor(Workers()) as executor:
        for (subject, probe), finding in zip(probes, executor.map(each for _, each in probes), strict=True):
            if finding.world and finding.wave and subject.reading:
                whole = replace(subject.reading, wave=finding.wave)
                return Subject(whole.rewrites[probe.index], whole, True), finding.world
            if finding.world:
                return subject, finding.world
            verdicts[finding.verdict] += 1
    tally = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())
    raise InputError(f"there is no counterexample to explore ({tally})", hint="give inputs of your own, such as x=lane")


def _piped() -> Iterator[str]:
    """Each command is echoed, so that the output reads like a session."""
    for raw in sys.stdin.buffer:
        if (line := raw.decode(errors="replace").strip()) and not line.startswith("#"):
            terminal.write(f"\n{_PROMPT}{printable(line)}\n")
            yield line


def _typed(explorer: Explorer) -> Iterator[str]:
    """An empty line repeats a step."""
    with contextlib.suppress(ImportError):
        import readline

        def complete(start: str, index: int) -> str | None:
            words = explorer.names() if readline.get_begidx() else list(COMMANDS)
            return [*(word for word in words if word.startswith(start)), None][index]

        readline.set_completer(complete)
        readline.set_completer_delims(" =")
        readline.parse_and_bind("tab: complete")
    last = "next"
    while True:
        try:
            line = input(_PROMPT).strip() or last
        except KeyboardInterrupt:
            terminal.write("\n")
            continue
        except EOFError:
            terminal.write("\n")
            return
        last = line if line in ("b", "back") else "next"
        yield line
