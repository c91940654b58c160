"""A check that runs out of time names the open obligation, and only the options that bear on its code."""

import pytest

from smtsem.checks.refinement import decide
from smtsem.search.outcome import Options
from tests.support.specs import rewrites


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ("return x * x", "a longer --timeout, or narrower types"),
        ("return reduce(add, x)", "a longer --timeout, --active prefix or full, or fewer --lanes"),
        ("while (x != 0) { x -= 1 }; return x", "a longer --timeout, --unroll K, which follows only K iterations, or"),
    ],
)
def test_the_advice_fits_the_code(body, advice):
    (rewrite,) = rewrites(f"transform t(x: i32) {{ source {{ return x }} target {{ {body} }} }}")
    outcome = decide(rewrite.build(64), Options(timeout=0))
    assert outcome.verdict == "unknown"
    assert outcome.reason.startswith(f"out of time on showing that the target refines the source; try {advice}")
