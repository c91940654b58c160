"""The command line. Each command is the `command` of the module with its name, imported only when it is used."""

from __future__ import annotations

import gc
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from smtsem import __version__
from smtsem.cli import terminal
from smtsem.errors import InputError, SmtsemError, did_you_mean

BAD_INPUT = 2

_ALLOCATIONS_PER_COLLECTION = 200_000
"""Modules, syntax trees and term graphs are mostly kept, so frequent collections only cost time."""

_COMMANDS = {
    "check": "Check the transforms of specs, and @src/@tgt pairs.",
    "compare": "Check the functions of one file against those of another.",
    "verify": "Look for races, divergent barriers and bad masks in kernels.",
    "opt": "Run opt or mlir-opt, and check what it did.",
    "uniformity": "Say which values are dynamically uniform.",
    "run": "Execute a function on given inputs.",
    "ops": "List the library's operations, or show one.",
    "matrix": "Tabulate rewrites against variants.",
    "explore": "Step through a counterexample.",
    "prove": "Write proof artifacts.",
    "recheck": "Check proof artifacts with another solver.",
    "hunt": "Look for miscompiles in generated programs.",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _COMMANDS:
            command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
            return command
        if ctx.resilient_parsing:
            return None
        meant = f"did you mean 'smtsem check {cmd_name}'?" if os.path.exists(cmd_name) else ""
        hint = did_you_mean(cmd_name, _COMMANDS) or meant or "see 'smtsem --help'"
        raise InputError(f"no such command: {cmd_name}", hint=hint)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="smtsem %(version)s")
def _smtsem() -> None:
    """Prove or refute rewrites of GPU subgroup (wave, warp) code.

    Exit status: 0 if every verdict is the expected one, 1 if one contradicts it, 2 for bad input, 3 if something is
    undecided.
    """


def invoke(arguments: Sequence[str]) -> int:
    """Runs a command and returns its exit status. Every error is printed here, and none as a traceback."""
    try:
        try:
            with _smtsem.make_context("smtsem", list(arguments)) as context:
                return _smtsem.invoke(context) or 0
        finally:
            sys.stdout.flush()
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except (KeyboardInterrupt, click.Abort):
        return 128 + signal.SIGINT
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except Exception as error:
        terminal.show_error(_for_the_user(error))
    return BAD_INPUT


def _for_the_user(error: Exception) -> SmtsemError:
    from smtsem.workers import faults

    if isinstance(error, SmtsemError):
        return error
    if isinstance(error, click.ClickException):
        context = error.ctx if isinstance(error, click.UsageError) else None
        return InputError(error.format_message(), hint=f"see '{context.command_path} --help'" if context else "")
    if isinstance(error, OSError) and error.strerror:
        return InputError(f"{error.filename}: {error.strerror}" if error.filename else error.strerror)
    hint = f"this is a fault in smtsem; set {faults.TRACEBACK_VARIABLE}=1 to see where"
    return SmtsemError(faults.describe(error), hint="" if isinstance(error, MemoryError | RecursionError) else hint)


def main() -> NoReturn:
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    terminal.prepare_streams()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = invoke(sys.argv[1:])
    terminal.discard_unwritten()
    gc.freeze()  # Spares a last collection of what is about to go anyway.
    sys.exit(status)
