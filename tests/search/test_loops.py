from pathlib import Path

import pytest

from smtsem.checks.refinement import decide
from smtsem.search.outcome import Options
from tests.support.proving import by_induction
from tests.support.specs import build, rewrites

LOOPS = rewrites(Path(__file__).with_name("loops.spec").read_text())
RIGHT = [pytest.param(rewrite, id=rewrite.name) for rewrite in LOOPS if rewrite.expected == "proved"]
WRONG = [pytest.param(rewrite, id=rewrite.name) for rewrite in LOOPS if rewrite.expected != "proved"]
COUNTS_TO = """transform t(uniform noundef n: i32) {{
  require ule(n, {limit})
  source {{ return n }}
  target {{ i = 0; while (i != n) {{ i += 1 }}; return i == {bad} ? 0 : i }}
}}"""


@pytest.mark.parametrize("rewrite", RIGHT)
def test_induction_proves(rewrite):
    outcome = decide(rewrite.build(64), Options(timeout=120))
    assert (outcome.verdict, outcome.method.partition(";")[0]) == ("proved", "induction")


@pytest.mark.parametrize("lanes", [2, 8])
@pytest.mark.parametrize("rewrite", WRONG)
def test_induction_alone_proves_no_near_miss(rewrite, lanes):
    assert not by_induction(rewrite.build(lanes))


@pytest.mark.parametrize("rewrite", WRONG)
def test_near_misses_get_their_verdicts(rewrite):
    assert decide(rewrite.build(4), Options(timeout=120, unroll=4)).verdict == rewrite.expected


def test_a_waterfall_is_proved_for_every_size():
    (waterfall,) = [rewrite for rewrite in LOOPS if rewrite.name == "waterfall"]
    assert decide(waterfall.build(None), Options(every_size=False)).verdict == "proved"


@pytest.mark.parametrize(
    ("limit", "bad", "unroll", "verdict"),
    [(20, 21, None, "proved"), (20, 19, None, "refuted"), (20, 21, 8, "bounded"), (20, 21, 21, "proved")],
)
def test_the_bound_rises_until_it_is_enough(limit, bad, unroll, verdict):
    options = Options(timeout=120, unroll=unroll, without=frozenset({"sampling", "induction"}))
    assert decide(build(COUNTS_TO.format(limit=limit, bad=bad)), options).verdict == verdict
