"""Against a real scheduler and real workers on this machine."""

import os
import signal

import pytest

from smtsem.errors import InputError
from smtsem.workers.executor import Executor, Workers
from tests.support.cli import needs_module, results
from tests.support.cluster import cluster_of_two
from tests.support.tasks import is_running, noted, script, wait_until

pytestmark = needs_module("distributed")

SPEC = """
transform right(x: i32) { source { return x + 0 } target { return x } }
transform wrong(x: i32) { source { return x } target { return readfirstlane(x) } }
"""


def test_a_cluster_gives_the_answers_of_local_workers_though_one_of_its_two_is_killed(tmp_path):
    with cluster_of_two(tmp_path) as (address, workers):
        host, child, flag = tmp_path / "host", tmp_path / "child", tmp_path / "flag"
        held = script(("note", child), ("note_parent", host), ("wait_for", flag), ("say", "held"))
        killed = []

        def kill_its_host(_done, _added):
            if host.exists() and not killed:
                killed.extend([noted(host), noted(child)])
                assert killed[0] in [worker.pid for worker in workers]
                os.kill(killed[0], signal.SIGKILL)
                wait_until(lambda: not is_running(killed[1]))
                flag.touch()

        tasks = [script(("say", 1)), held, script(("split", script(("say", 2)))), script("hang", seconds=0.2)]
        with Executor(Workers(scheduler=address), kill_its_host) as executor:
            *answers, lost = executor.map(tasks)
            with pytest.raises(InputError, match="bad input"):
                list(executor.map([script("refuse")]))
        assert answers == [1, "held", 2]
        assert noted(host) != killed[0]
        assert lost[1].startswith("out of time")

        def timeless(*options):
            return [{**result, "seconds": 0} for result in results("check", "-", *options, stdin=SPEC)]

        remote = timeless("--scheduler", address)
        assert [result["verdict"] for result in remote] == ["proved", "refuted", "refuted"]
        assert [(r["name"], r["lanes"]) for r in remote] == [(r["name"], r["lanes"]) for r in timeless()]


def test_an_address_that_is_none_is_an_error():
    with pytest.raises(InputError, match="cannot reach a Dask scheduler"):
        Executor(Workers(scheduler="nonsense://"))
