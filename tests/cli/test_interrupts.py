"""Ctrl-C at every line that runs while workers do. A signal sent from outside would hit most of them only by luck."""

import contextlib
import importlib
import io
import os
import signal
import subprocess
import sys
from unittest import mock

import pytest

from smtsem.cli import invoke, terminal
from smtsem.workers import executor
from tests.passes.test_opt import DOUBLE, SHIFT, WRONG, scripted
from tests.support.cli import ROOT, smtsem
from tests.support.samples import BEFORE, RIGHT
from tests.support.tasks import children

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

WATCHED = ("/smtsem/cli/", "executor.py", "pool.py", "worker.py", "siblings.py", "checking.py")


class Screen(io.StringIO):
    def isatty(self):
        return True

    def lines(self):
        """What is left to see, once the erased text is gone."""
        return [line.rpartition("\r\x1b[K")[2] for line in self.getvalue().split("\n")]


def run(arguments, stop=None):
    """Sends SIGINT on first reaching the line `stop`. Returns the status, the screen and the lines that ran."""
    pid, reached, screen = os.getpid(), {}, Screen()

    def trace(frame, event, _):
        code = frame.f_code
        if os.getpid() != pid or not any(part in code.co_filename for part in WATCHED):
            return None
        place = (code.co_filename, frame.f_lineno)
        if event == "line" and place not in reached and (reached or code is executor.Executor.map.__code__):
            reached[place] = None
            if place == stop:
                signal.raise_signal(signal.SIGINT)
        return trace

    def leave(self, *details):
        try:
            original(self, *details)
        finally:
            sys.settrace(None)

    original = executor.Executor.__exit__
    with (
        contextlib.redirect_stdout(screen),
        contextlib.redirect_stderr(screen),
        mock.patch.object(executor.Executor, "__exit__", leave),
        mock.patch.object(terminal.ProgressBar, "_DELAY", 0),
    ):
        sys.settrace(trace)
        status = invoke(arguments)
    return status, screen, list(reached)


def sweep(entry, *arguments):
    """`entry` is part of the line that is printed for each result."""
    importlib.import_module("smtsem.checks.refinement")
    _, whole, places = run(arguments)
    assert "\r\x1b[K[" in whole.getvalue() and len(places) > 100
    for place in places:
        status, screen, reached = run(arguments, place)
        if place not in reached:  # Which lines run depends a little on when a worker answers.
            continue
        lines = screen.lines()
        shown, summary = sum(entry in line for line in lines), [line for line in lines if line[:1].isdigit()]
        context = place, lines
        assert status == 130 and "smtsem: interrupted; these are the results so far" in lines, context
        assert not any(line.startswith("[") or "error" in line for line in lines), context
        assert [line.split()[0] for line in summary[:1]] == [str(shown)] * (shown > 0), context
        assert not children(os.getpid()) and signal.getsignal(signal.SIGINT) is signal.default_int_handler, context


def in_a_process(function, *arguments):
    """One without threads, in which workers start by a quick fork."""
    program = f"import sys, {__name__} as tests; tests.{function.__name__}(*sys.argv[1:])"
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "1"}
    command = [sys.executable, "-c", program, *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr


def test_wherever_an_interrupt_lands_the_screen_is_whole_and_no_worker_is_left(tmp_path):
    (spec := tmp_path / "a.spec").write_text(RIGHT)
    in_a_process(sweep, "proved:", "check", spec, "--lanes", "1,2", "-j", 1)


def interrupt_when(done):
    """Raises the signal once that many tasks are done."""
    wait = executor.Executor._wait

    def interrupting(self):
        wait(self)
        if self._done >= done:
            signal.raise_signal(signal.SIGINT)

    return mock.patch.object(executor.Executor, "_wait", interrupting)


def test_an_interrupted_search_for_the_pass_at_fault_keeps_the_verdict_and_blames_none(tmp_path):
    tool = scripted(tmp_path, SHIFT, WRONG)
    with interrupt_when(done=2):
        done = smtsem("opt", "-", "--passes", "p", "--tool", tool, "--lanes", 2, "-j", 2, stdin=DOUBLE)
    assert done.status == 130 and "refuted: f" in done.out and "at fault" not in done.out


def test_interrupted_uniformity_prints_what_it_has():
    with interrupt_when(done=1):
        done = smtsem("uniformity", "-", "--lanes", 2, "-j", 1, "--json", stdin=BEFORE)
    assert (done.status, done.json["interrupted"]) == (130, True)
    assert [function["name"] for function in done.json["functions"]] == ["same"]
