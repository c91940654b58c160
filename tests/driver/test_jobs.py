"""What becomes of a verdict when the work after it fails."""

import os
import signal
from unittest import mock

import pytest

from smtsem.driver.jobs import Job
from smtsem.errors import Source, Unsupported
from smtsem.frontends.reading import Reading
from smtsem.ir.problem import Settings
from smtsem.records import dataclass
from smtsem.search.outcome import Options
from smtsem.workers.executor import Executor, Workers
from tests.support.samples import RIGHT, WRONG


def crash(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def fault(*_):
    raise KeyError


def decline(*_):
    raise Unsupported("something made up")


@dataclass(frozen=True)
class Sabotaged(Job):
    victim: str = ""
    replacement: object = None

    def run(self):
        with mock.patch(self.victim, self.replacement):
            yield from super().run()


def answers(text, lanes, victim, replacement):
    reading = Reading(Source("a.spec", text), Settings())
    with Executor(Workers(1)) as executor:
        job = Sabotaged(reading, 0, lanes, Options(), holds_if=True, victim=victim, replacement=replacement)
        return list(executor.map([job]))


@pytest.mark.parametrize("failure", [crash, fault, decline])
def test_a_counterexample_survives_its_shrinking(failure):
    (result,) = answers(WRONG, 4, "smtsem.explain.shrink.Shrinker.shrink", failure)
    assert result.verdict == "refuted"
    assert len(result.counterexample.active) > 1
    assert result.warnings[0].startswith("this report is incomplete")


def test_a_verdict_survives_without_any_explanation():
    (result,) = answers(WRONG, 4, "smtsem.driver.enriching.explanations", crash)
    assert (result.verdict, result.counterexample) == ("refuted", None)


def test_a_crash_without_a_size_falls_back_on_the_usual_sizes():
    found = answers(RIGHT, None, "smtsem.driver.jobs.Job._without_a_size", crash)
    assert [(result.lanes, result.verdict) for result in found] == [(32, "proved"), (64, "proved")]
