from collections import Counter

import pytest

from smtsem.checks.refinement import decide
from smtsem.search.outcome import Options
from tests.support.cli import ROOT
from tests.support.specs import rewrites

COUNTS = {
    "assume-alignment": {"proved": 6, "refuted": 4},
    "assume-uniform-masked": {"proved": 2, "refuted": 3},
    "assume-uniform": {"proved": 32, "refuted": 16},
    "monotone": {"proved": 1, "refuted": 1},
    "readfirstlane": {"proved": 5, "refuted": 4, "vacuous": 1},
}


@pytest.mark.parametrize("lanes", [4, 64])
@pytest.mark.parametrize("name", COUNTS)
def test_the_teaching_specs_get_the_verdicts_that_they_expect(name, lanes):
    found = rewrites((ROOT / f"specs/{name}.spec").read_text())
    verdicts = [decide(rewrite.build(lanes), Options()).verdict for rewrite in found]
    assert verdicts == [rewrite.expected for rewrite in found]
    assert Counter(verdicts) == COUNTS[name]
