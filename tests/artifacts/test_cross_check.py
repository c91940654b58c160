"""`--cross-check`, and the solvers behind it."""

import pytest

from smtsem.tools.proofs.solver import second
from tests.artifacts.folders import SPEC
from tests.support.cli import needs_module, results, smtsem

pytestmark = [needs_module("bitwuzla"), needs_module("cvc5")]

SCRIPT = "(set-logic QF_BV)\n(declare-fun |a ) ; b| () (_ BitVec 4))\n(assert (bvult |a ) ; b| {}))\n(check-sat)\n"


@pytest.mark.parametrize("solver", second.NAMES)
def test_each_solver_tells_sat_from_unsat_from_nonsense(solver):
    opinions = [second.ask(SCRIPT.format(limit), [solver], 300) for limit in ("#x0", "#x1", "nonsense")]
    assert [opinion.status for opinion in opinions] == ["unsat", "sat", "unknown"]
    assert "nonsense" in opinions[2].remark


@pytest.mark.parametrize(
    "script",
    [
        "",
        "(assert false)",
        '(echo "unsat")(check-sat)',
        "(check-sat)(assert false)(check-sat)",
        "(push 1)(assert false)(check-sat)",
        "(assert |x)(check-sat)",
        "(assert false))(check-sat)",
        "; a comment\r(exit)\n(check-sat)",
    ],
)
def test_only_plain_scripts_are_run(script):
    assert not second.is_plain(script)
    assert second.ask(script, second.NAMES, 300).status == "unknown"


def test_each_proof_gets_a_second_opinion():
    drop, commute, insert = (each["cross_check"] for each in results("check", "-", "--cross-check", stdin=SPEC))
    assert drop.startswith("Bitwuzla") and drop.endswith("confirmed 1 obligation")
    assert commute.endswith("confirmed the unsimplified obligation at 2 lanes")
    assert not insert


def test_a_disagreement_is_an_error_and_no_proof(monkeypatch):
    monkeypatch.setattr(second, "ask", lambda *_: second.Opinion("sat", "Other 1.0"))
    finished = smtsem("check", "-", "--cross-check", stdin=SPEC)
    assert finished.status == 2
    assert "the solvers disagree on drop, every wave size" in finished.err
    assert "proved" not in finished.out and "refuted: insert" in finished.out


def test_no_opinion_is_not_called_agreement(monkeypatch):
    monkeypatch.setattr(second, "ask", lambda *_: second.Opinion("unknown", "Other 1.0"))
    (result,) = results("check", "-", "--cross-check", "--only", "drop", stdin=SPEC)
    assert (result["verdict"], result["cross_check"]) == ("proved", "not confirmed: Other 1.0 left 1 obligation open")
