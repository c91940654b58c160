"""The campaign's quick mode: its first seeds, and tests of its own judges."""

from collections import Counter
from functools import cache
from unittest import mock

import pytest
from click.testing import CliRunner

from smtsem.search.outcome import Outcome
from tests.campaign import checks, enumeration, native, pairs
from tests.campaign.__main__ import main
from tests.support.cli import needs
from tests.support.specs import build

SEEDS = range(100)
LANGUAGES = sorted({family.partition(",")[0] for family in pairs.FAMILIES})


@cache
def examined(seed):
    return checks.examine(pairs.pair(seed), timeout=0.5)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_verdict_is_wrong(seed):
    assert not examined(seed).wrong, str(pairs.pair(seed))


def answers(language, examine):
    seeds = [seed for seed in SEEDS if pairs.family_of(seed).startswith(language)]
    return [answer for seed in seeds for answer in examine(seed).answers]


@pytest.mark.parametrize("language", LANGUAGES)
def test_most_pairs_are_decided(language):
    assert not checks.shortfalls(answers(language, examined))


@pytest.mark.parametrize("verdict", ["unknown", "bounded", "unsupported"])
def test_a_checker_that_never_decides_is_found_out(verdict):
    with mock.patch.object(checks, "decide", return_value=Outcome(verdict, proof=mock.sentinel.proof)):
        assert len(checks.shortfalls(answers("MLIR", examined.__wrapped__))) == 3
        result = CliRunner().invoke(main, ["--seeds", "0:2"])
    assert result.exit_code == 1 and "No pair was decided" in result.output


def test_the_seeds_reach_every_family():
    assert {pairs.family_of(seed) for seed in SEEDS} == set(pairs.FAMILIES)


def test_the_two_interpreters_enumerate_alike():
    found = Counter()
    for seed in range(40):
        text = pairs.pair(seed, "spec, loops" if seed % 2 else "spec, branches").text
        verdicts = enumeration.of_spec(text, 2), enumeration.of_problem(build(text, 2))
        if None not in verdicts:
            assert verdicts[0] == verdicts[1], text
            found[verdicts[0]] += 1
    assert min(found["proved"], found["refuted"]) >= 5


@pytest.mark.parametrize(
    ("family", "verdict"),
    [(name, "proved") for name in pairs.FAMILIES] + [(name, "refuted") for name in ("spec, loops", "LLVM, tiny")],
)
def test_a_checker_that_always_says_the_same_is_found_out(family, verdict):
    with mock.patch.object(checks, "decide", return_value=Outcome(verdict, proof=mock.sentinel.proof)):
        found = (checks.examine(pairs.pair(seed, family), timeout=1) for seed in range(60))
        assert any(f"{verdict} by" in message for each in found for message in each.wrong)


def test_a_run_resumes_from_its_log(tmp_path):
    log = tmp_path / "log"
    for seeds in ("0:2", "0:3"):
        result = CliRunner().invoke(main, ["--seeds", seeds, "--log", log])
    assert result.exit_code == 0 and "3 pairs in" in result.output
    assert len(log.read_text().splitlines()) == 3


@pytest.mark.parametrize(
    "language", [pytest.param(language, marks=list(map(needs, tools))) for language, tools in native.TOOLS.items()]
)
def test_generated_functions_run_as_in_lli(language):
    compared, differences = native.compare(language, range(60))
    assert len(compared) > 200 and not differences, differences[:1]
