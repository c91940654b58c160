"""What only a real process shows: signals, pipes, terminals and imports."""

import contextlib
import json
import os
import pty
import signal
import subprocess
import sys

import pytest

from tests.support.cli import COMMAND, smtsem_process
from tests.support.samples import HARD, RIGHT, WRONG
from tests.support.tasks import children, is_running, wait_until

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture
def start(tmp_path):
    started = []

    def start(text, *options, **streams):
        (tmp_path / "a.spec").write_text(text)
        command = [*COMMAND, "check", "a.spec", "--lanes", "2", "--timeout", "600", "-j", "1", *options]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
        started.append(subprocess.Popen(command, cwd=tmp_path, text=True, **streams))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@on_linux
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_prints_the_results_so_far_and_leaves_no_process(start, ending):
    process = start(RIGHT + HARD)
    assert process.stdout.readline() == "a.spec\n"
    (worker,) = children(process.pid)
    process.send_signal(ending)
    assert process.wait() == 130
    assert process.stdout.read() == "  proved: right, 2 lanes\n\n1 proved\n"
    assert process.stderr.read() == "smtsem: interrupted; these are the results so far\n"
    assert not is_running(worker)


def test_an_interrupt_still_prints_json(start):
    # The error in the second transform tells when the first is done.
    process = start(RIGHT + WRONG.replace("return x", "return y") + HARD, "--json")
    assert "error" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    document = json.loads(process.stdout.read())
    assert [result["verdict"] for result in document["results"]] == ["proved"]
    assert document["interrupted"]


@on_linux
def test_a_killed_worker_is_one_unknown(start):
    process = start(HARD + RIGHT, "--json")
    (worker,) = wait_until(lambda: children(process.pid))
    os.kill(worker, signal.SIGKILL)
    lost, after = json.loads(process.stdout.read())["results"]
    assert (lost["verdict"], after["verdict"], process.wait()) == ("unknown", "proved", 3)
    assert "crashed" in lost["reason"] and lost["seconds"] > 0


def test_a_closed_pipe_ends_it_quietly(start):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(RIGHT + HARD, stdout=writer)
    os.close(writer)
    assert (process.stderr.read(), process.wait()) == ("", 141)


@on_linux
def test_a_full_disk_is_an_error(start):
    with open("/dev/full", "w") as full:
        process = start(RIGHT, stdout=full)
    assert (process.stderr.read(), process.wait()) == ("smtsem: error: No space left on device\n", 2)


def test_a_terminal_gets_colour_and_a_progress_bar(start, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    master, slave = pty.openpty()
    process = start(RIGHT + HARD, stdout=slave, stderr=slave)
    os.close(slave)
    shown = b""
    while b"] 1/2" not in shown:
        shown += os.read(master, 4096)
    process.send_signal(signal.SIGINT)
    with contextlib.suppress(OSError):
        while chunk := os.read(master, 4096):
            shown += chunk
    os.close(master)
    assert b"\x1b[1;32mproved:\x1b[0m" in shown
    assert b"\r\x1b[Ksmtsem: interrupted" in shown


def test_a_name_that_the_terminal_cannot_show_is_escaped(tmp_path):
    (tmp_path / "\u6ce2.spec").write_text(RIGHT)
    finished = smtsem_process("check", "\u6ce2.spec", cwd=tmp_path, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert (finished.status, finished.out.splitlines()[0]) == (0, "\\u6ce2.spec")


def test_the_parent_imports_nothing_heavy():
    program = "import sys, smtsem.cli; smtsem.cli.invoke(['check', '-', '--lanes', '4']); print(*sys.modules)"
    out = subprocess.run([sys.executable, "-c", program], input=WRONG, capture_output=True, text=True).stdout
    assert "refuted: wrong" in out
    heavy = {
        "z3",
        "jinja2",
        "multiprocessing",
        "distributed",
        "smtsem.checks.refinement",
        "smtsem.frontends.llvm",
        "smtsem.frontends.mlir",
    }
    assert not heavy & set(out.splitlines()[-1].split())
