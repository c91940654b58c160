"""Wrong verdicts that the checker once gave. Those that fit the pattern are in near_misses.spec."""

from unittest import mock

import pytest

from smtsem.checks.refinement import decide
from smtsem.errors import InputError
from smtsem.search import bounded
from smtsem.search.outcome import Options
from tests.campaign.checks import HOLDS, attack
from tests.support import llvm
from tests.support.proving import by_induction
from tests.support.specs import build


def test_a_sum_in_another_format_is_no_order_of_the_sum():
    text = """transform t(noundef x: f16) {
      active full
      source { return reduce(fadd, x) }
      target { y = bitcast(x, bf16); return bitcast(y[0] + y[1] + y[2] + y[3], f16) }
    }"""
    assert decide(build(text, 4), Options(timeout=120)).verdict == "refuted"


def test_one_sum_has_one_order_in_a_loop_and_after_it():
    text = """transform t(noundef x: f16, uniform noundef n: i32) {
      active full
      source { r = reduce(fadd, x); i = 0; while (ult(i, n)) { use(r); i += 1 }; return r }
      target {
        r = readfirstlane(x[0] + x[1] + x[2]); s = readfirstlane(x[0] + x[2] + x[1])
        i = 0; while (ult(i, n)) { use(r); i += 1 }; return s
      }
    }"""
    assert any(attack(build(text, 3), seed).objection for seed in range(1, 20))
    assert not by_induction(build(text, 3))


def test_one_choice_of_the_source_has_to_match_at_every_address():
    before = "%q = getelementptr i8, ptr %p, i64 2 | %f = freeze i16 poison | %g = freeze i16 poison | "
    sides = [f"{before}store i16 %f, ptr %p | store i16 {second}, ptr %q | ret void" for second in ("%f", "%g")]
    with mock.patch.object(bounded, "EFFORTS", bounded.EFFORTS[:2]):
        assert llvm.outcome(llvm.pair("void @(ptr inreg noundef %p)", *sides), lanes=1).verdict not in HOLDS


@pytest.mark.parametrize("lanes", [None, 2])
def test_a_guess_that_leaves_nothing_to_choose_is_no_proof(lanes):
    text = "transform t() { source { choose b: i1; choose k where !b; return 0 }; target { return 1 } }"
    with pytest.raises(InputError, match="nothing to choose"):
        decide(build(text, lanes), Options(timeout=120))


def test_sampling_does_not_decide_whether_a_load_may_meet_noalias_memory():
    pointer = "noundef align 4 dereferenceable(4)"
    header, store = f"void @(ptr noalias {pointer} %p, ptr {pointer} %q)", "store i32 1, ptr %p | ret void"
    (rewrite,) = llvm.reader.read(llvm.source(llvm.pair(header, store, f"load i32, ptr %q | {store}")), llvm.Settings())
    holds = decide(rewrite.build(2), Options(timeout=120)).verdict in HOLDS
    assert holds == all(attack(rewrite.build(2), seed).objection != "refuted" for seed in range(1, 6))
