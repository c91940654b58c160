import itertools
import os
import signal
import subprocess
import sys
import threading

import pytest

from smtsem.errors import InputError
from smtsem.workers.executor import Executor, Workers
from tests.support.cli import ROOT
from tests.support.tasks import is_running, noted, script, wait_until

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def answers(*tasks, processes=2, **options):
    with Executor(Workers(processes, **options)) as executor:
        return list(executor.map(tasks))


def test_answers_keep_their_order_when_a_later_task_finishes_first(tmp_path):
    first = script(("wait_for", tmp_path / "flag"), ("say", 1))
    assert answers(first, script(("say", 2)), script(("note", tmp_path / "flag"), ("say", 3))) == [1, 2, 3]


def test_answers_are_streamed(tmp_path):
    with Executor(Workers(2)) as executor:
        stream = executor.map([script(("say", 1)), script(("wait_for", tmp_path / "flag"), ("say", 2))])
        assert next(stream) == 1
        (tmp_path / "flag").touch()
        assert list(stream) == [2]


def test_a_worker_is_another_process_and_is_reused():
    (pid,) = set(answers(*[script("pid")] * 5, processes=1))
    assert pid != os.getpid()
    assert not is_running(pid)


def test_the_last_draft_counts():
    assert answers(script(("say", "rough"), ("say", "fine"))) == ["fine"]


def test_messages_may_be_larger_than_a_pipe():
    text = "x" * 3_000_000
    assert answers(script(("say", text))) == [text]


def test_a_split_takes_the_place_of_its_task():
    inner = script(("split", script(("say", 2)), script(("say", 3))))
    assert answers(script(("split", script(("say", 1)), inner)), script(("say", 4))) == [1, 2, 3, 4]


def test_progress_counts_what_splits_add():
    seen = []
    with Executor(Workers(1), lambda done, added: seen.append((done, added))) as executor:
        list(executor.map([script(("split", script(("say", 1)), script(("say", 2))))]))
    assert seen[-1] == (2, 1)


def test_tasks_may_be_endless_and_calls_may_nest():
    with Executor(Workers(2)) as executor:
        outer = executor.map(script(("say", number)) for number in itertools.count())
        pairs = [(number, *executor.map([script(("say", -number))])) for number in itertools.islice(outer, 3)]
    assert pairs == [(0, 0), (1, -1), (2, -2)]


@pytest.mark.parametrize(
    ("step", "why"), [("crash", "the worker process crashed (Killed"), ("fault", "internal error: KeyError: 'oops'")]
)
def test_a_crash_costs_one_task_and_keeps_its_draft(step, why):
    lost, kept, after = answers(script(step), script(("say", "verdict"), step), script(("say", 1)), processes=1)
    assert lost[1].startswith(why)
    assert (lost[2], kept[2], after) == (None, "verdict", 1)


def test_a_task_that_overruns_is_killed():
    lost, after = answers(script("hang", seconds=0.2), script(("say", 1)), processes=1)
    assert lost[1].startswith("out of time")
    assert after == 1


@on_linux
def test_a_task_that_takes_too_much_memory_is_killed():
    lost, after = answers(script(("hog", 150)), script(("say", 1)), processes=1, megabytes=100)
    assert lost[1].startswith("out of memory at 100 MB")
    assert after == 1


def test_an_error_is_raised_in_its_turn():
    with Executor(Workers(2)) as executor:
        stream = executor.map([script(("say", 1)), script("refuse")])
        assert next(stream) == 1
        with pytest.raises(InputError) as raised:
            next(stream)
    assert (raised.value.message, raised.value.hint) == ("bad input", "a hint")


def test_what_a_worker_prints_stays_off_standard_output(capfd):
    answers(script("noise", ("say", 1)))
    assert capfd.readouterr() == ("", "noise\n")


def test_it_works_beside_other_threads():
    found = []
    thread = threading.Thread(target=lambda: found.extend(answers(script(("say", 1)), script("crash"))))
    thread.start()
    thread.join()
    assert found[0] == 1
    assert found[1][0] == "lost"


@pytest.mark.parametrize(("salvage", "expected"), [(True, [2]), (False, [])])
def test_an_interrupt_yields_answers_out_of_turn_only_on_request(salvage, expected):
    def interrupt(done, _added):
        if done == 1:
            raise KeyboardInterrupt

    found = []
    with pytest.raises(KeyboardInterrupt), Executor(Workers(2), interrupt) as executor:
        for answer in executor.map([script("hang"), script(("say", 2))], salvage):
            found.append(answer)
    assert found == expected


@on_linux
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_the_parent(tmp_path, ending):
    program = """if True:
        import sys
        from smtsem.workers.executor import Executor, Workers
        from tests.support.tasks import script
        one, two, child = sys.argv[1:]
        with Executor(Workers(2)) as executor:
            list(executor.map([script(("note", one), ("start_child", child), "hang"), script(("note", two), "hang")]))
    """
    notes = [tmp_path / name for name in ("one", "two", "child")]
    with subprocess.Popen([sys.executable, "-c", program, *notes], cwd=ROOT, stderr=subprocess.DEVNULL) as parent:
        pids = [noted(note) for note in notes]
        assert all(map(is_running, pids))
        parent.send_signal(ending)
    wait_until(lambda: not any(map(is_running, pids)))


def test_an_interrupt_waits_for_the_executor_but_a_second_does_not():
    reached = []
    with pytest.raises(KeyboardInterrupt), Executor(Workers(1)):
        for count in (1, 2):
            signal.raise_signal(signal.SIGINT)
            reached.append(count)
    assert reached == [1]
    assert answers(script(("say", 1))) == [1]
