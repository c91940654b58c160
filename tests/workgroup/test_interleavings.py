"""The checker runs a workgroup in lock step. Its verdicts must be those of enumerating every interleaving."""

from collections import Counter
from random import Random

import pytest

from smtsem.checks.kernels import decide
from smtsem.errors import Source
from smtsem.frontends.reading import Reading
from smtsem.ir.problem import Settings
from smtsem.search.outcome import Options
from tests.workgroup.programs import INPUTS, ITEMS, WAVE, generate, module, outputs

# The library's own id exists only in waves of 32 and 64.
ID = (
    "op amdgcn.workitem.id.x(const X: i32, const Y: i32, const Z: i32) -> i32 { return workgroup.local_id(x, X, Y, Z) }"
)
SETTINGS = Settings(libraries=(Source("id.spec", ID),), block=(ITEMS, 1, 1))


def verdict(text, alone, without):
    (rewrite,) = Reading(Source("generated.ll", text), SETTINGS, alone=alone).rewrites
    return decide(rewrite.build(WAVE), Options(timeout=120, without=frozenset(without)))[1].verdict


# Without sampling, it is the formulas that have to find each fault.
@pytest.mark.parametrize(("seed", "without"), [(1, ()), (2, ("sampling",))])
def test_verify(seed, without):
    random, tally = Random(seed), Counter()
    for _ in range(40):
        program = generate(random)
        expected = "refuted" if any(outputs(program, n) is None for n in INPUTS) else "proved"
        assert verdict(module(kernel=program), True, without) == expected, program
        tally[expected] += 1
    assert min(tally["proved"], tally["refuted"]) >= 10


def test_a_sound_program_against_itself_with_one_statement_changed():
    random, tally = Random(3), Counter()
    while tally.total() < 24:
        before, other = generate(random), generate(random)
        place = random.randrange(len(before))
        after = [*before[:place], *random.choice([[], [random.choice(other)]]), *before[place + 1 :]]
        old, new = ([outputs(program, n) for n in INPUTS] for program in (before, after))
        if None not in old + new:
            expected = "proved" if old == new else "refuted"
            assert verdict(module(src=before, tgt=after), False, ("sampling",)) == expected, (before, after)
            tally[expected] += 1
    assert min(tally["proved"], tally["refuted"]) >= 6
