"""The search finds how a loop was peeled, unswitched, unrolled or replaced by a closed form."""

from pathlib import Path

import pytest

from tests.support.proving import by_induction
from tests.support.specs import rewrites

REWRITES = rewrites(Path(__file__).with_name("regrouped.spec").read_text())


@pytest.mark.parametrize("rewrite", REWRITES, ids=lambda rewrite: rewrite.name)
def test_induction_proves_the_rewrite_and_not_its_near_miss(rewrite):
    assert bool(by_induction(rewrite.build(2))) == (not rewrite.name.endswith("_wrong"))
