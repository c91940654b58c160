"""Where there is no fork, as on Windows and in Pyodide, tasks run in the calling process."""

import json
import os
import subprocess
import sys

import pytest

from smtsem.errors import InputError
from smtsem.workers.executor import Executor, Workers
from tests.support.cli import ROOT
from tests.support.tasks import script

WITHOUT_PROCESSES = """
import _thread, json, os, select, signal, subprocess, sys, threading

for module, names in {
    os: "fork forkpty posix_spawn posix_spawnp pipe killpg setpgid sched_getaffinity sysconf",
    select: "poll",
    signal: "signal getsignal SIGKILL SIGPIPE SIGTTOU",
    subprocess: "Popen",
    threading.Thread: "start",
}.items():
    for name in set(names.split()) & set(dir(module)):
        delattr(module, name)
sys.modules.update(resource=None, fcntl=None)

import smtsem

SPEC = '''
transform right(x: i8) { source { return x * 3 } target { return (x << 2) - x } }
transform wrong(x: i8) { source { return x } target { return readfirstlane(x) } }
'''
before, after = ("define i8 @f(i8 %x) {\\n  ret i8 " + value + "\\n}" for value in ("%x", "0"))
found = smtsem.check(smtsem.Source("a.spec", SPEC), holds_if=True)["results"]
found += smtsem.compare(smtsem.Source("a.ll", before), smtsem.Source("b.ll", after), lanes=2)["results"]
print(json.dumps([[each["name"], each["lanes"], each["verdict"], each["warnings"]] for each in found]))
"""


def test_the_api_needs_no_processes_threads_or_signals():
    done = subprocess.run([sys.executable, "-c", WITHOUT_PROCESSES], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [
        ["right", "all", "proved", []],
        ["wrong", 32, "refuted", []],
        ["wrong", 64, "refuted", []],
        ["f", 2, "refuted", []],
    ]


@pytest.fixture
def executor(monkeypatch):
    monkeypatch.delattr(os, "fork")
    with Executor(Workers()) as inline:
        yield inline


def test_answers_come_in_order_from_this_process(executor):
    tasks = [script(("say", 0), ("say", 1)), script(("split", script(("say", 2)), script(("say", 3)))), script("pid")]
    assert list(executor.map(tasks)) == [1, 2, 3, os.getpid()]


def test_a_fault_costs_one_answer_and_keeps_its_draft(executor):
    (_, why, draft), after = executor.map([script(("say", "draft"), "fault"), script(("say", 1))])
    assert why.startswith("internal error") and (draft, after) == ("draft", 1)


def test_bad_input_is_raised(executor):
    with pytest.raises(InputError, match="bad input"):
        list(executor.map([script("refuse")]))
