"""`smtsem recheck` tells a stale or edited folder from a good one."""

import contextlib
import json
import re
import shutil
from pathlib import Path

import pytest

from smtsem.tools.proofs import rechecking
from smtsem.tools.proofs.solver import second
from tests.artifacts.folders import SPEC, edit, edit_json, mend_hashes, prove, recheck
from tests.support.cli import ROOT, needs_module, smtsem, smtsem_process

pytestmark = needs_module("bitwuzla")

OBLIGATION = "proofs/a/drop.smt2"
TRIVIAL = "(set-logic QF_BV)\n(assert false)\n(check-sat)\n"
DISGUISED = "(set-logic QF_BV)\n(declare-fun x () Bool)\n(assert (and x (not x)))\n(check-sat)\n"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """The project, and the real answer to each script in its proofs, so that the tests solve only what they change."""
    project = tmp_path_factory.mktemp("original")
    (project / "a.spec").write_text(SPEC)
    with contextlib.chdir(project):
        prove("a.spec")
    scripts = [script for file in project.rglob("*.smt2") for script in file.read_text().split("(reset)\n")]
    return project, {script: second.ask(script, ["bitwuzla"], 300) for script in map(rechecking._bare, scripts)}


@pytest.fixture(autouse=True)
def project(original, tmp_path, monkeypatch):
    (folder, known), ask = original, second.ask
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "project"))
    monkeypatch.setattr(second, "ask", lambda script, *rest: known.get(script) or ask(script, *rest))


def claim_release(smtsem="0.0.1"):
    edit_json("proofs/manifest.json", lambda manifest: manifest.update(smtsem=smtsem))


def test_a_good_folder_passes_and_says_what_was_checked():
    finished = smtsem("recheck", "proofs")
    assert finished.status == 0
    assert re.search(r"good: drop, every wave size: proved \(obligation; unsimplified at \d lanes?\)", finished.out)
    assert "good: commute, 2 lanes: proved (simplifier; unsimplified at 2 lanes)" in finished.out
    assert "good: insert, 4 lanes: refuted, replayed" in finished.out
    assert finished.out.endswith("3 good (2 proved, 1 refuted; all as expected)\n")


@needs_module("cvc5")
def test_cvc5_agrees():
    finished = smtsem_process("recheck", "proofs", "--solver", "cvc5", "--json", "-j", 1)
    assert finished.status == 0
    assert [name.split()[0] for name in finished.json["unsat"]] == ["cvc5"]


@pytest.mark.parametrize("path", [OBLIGATION, "proofs/a/counterexamples.json", "proofs/a/README.md"])
def test_a_hash_finds_a_careless_edit(path):
    Path(path).write_text(Path(path).read_text() + " ")
    status, found = recheck()
    assert (status, found[path.removeprefix("proofs/")][:6]) == (1, "edited")


@pytest.mark.parametrize("path", [OBLIGATION, "proofs/a/commute.unsimplified.smt2", "proofs/lemmas/eq-same.smt2"])
@pytest.mark.parametrize("other_release", [False, True])
def test_an_obligation_made_satisfiable(path, other_release):
    Path(path).write_text(re.sub(r"\(assert (.*)\)", r"(assert (not \1))", Path(path).read_text()))
    mend_hashes()
    if other_release:
        claim_release()
    status, found = recheck()
    (note,) = found.values()
    assert status == 1 and re.fullmatch("edited: .* finds the stored .* satisfiable", note)


@pytest.mark.parametrize(
    ("script", "note"),
    [
        (TRIVIAL, "is trivial"),
        (DISGUISED, "is not the one that this smtsem derives"),
        ('(set-option :regular-output-channel "written")\n' + DISGUISED, "is not a script of declarations"),
        ("", "is missing"),
        (None, "is missing"),
    ],
)
def test_an_obligation_replaced_or_deleted(script, note):
    Path(OBLIGATION).unlink() if script is None else Path(OBLIGATION).write_text(script)
    mend_hashes()
    status, found = recheck()
    assert (status, list(found)) == (1, ["drop"])
    assert found["drop"].startswith(f"edited: the stored obligation {note}")
    assert not list(Path().rglob("written"))


def test_an_obligation_struck_from_the_manifest():
    edit_json("proofs/manifest.json", lambda manifest: manifest["results"][0].update(obligations=[]))
    assert recheck() == (1, {"drop": "edited: the stored obligation is not the one that this smtsem derives"})


def test_a_result_struck_from_the_manifest():
    edit_json("proofs/manifest.json", lambda manifest: manifest["results"].pop(0))
    status, found = recheck()
    assert (status, found["a.spec"]) == (1, "edited: a result for drop is missing")


def test_a_lemma_struck_from_the_manifest():
    edit_json("proofs/manifest.json", lambda manifest: manifest["lemmas"].pop("eq-same"))
    assert list(recheck()[1]) == ["lemma eq-same"]


@pytest.mark.parametrize("other_release", [False, True])
def test_a_refutation_turned_into_a_proof(other_release):
    edit_json("proofs/manifest.json", lambda manifest: manifest["results"][2].update(verdict="proved"))
    if other_release:
        claim_release()
    status, found = recheck()
    assert status == 1 and "it now comes out refuted" in found["insert"]


@pytest.mark.parametrize(
    ("change", "note"),
    [
        ({"inputs": {"x": 5}}, "does not refute it: the target does what the source allows"),
        ({"inputs": {"x": 1000}}, "does not refute it"),
        ({"inputs": {}, "unknowns": {"x": [[0, 256]]}}, "has more than 8 bits"),
        ({"lanes": 2, "inputs": {"x": [0, 1]}}, "not for the wave size of the claim"),
        ({"active": None}, "no entry mask"),
    ],
)
def test_a_changed_counterexample(change, note):
    edit_json("proofs/a/counterexamples.json", lambda saved: saved["results"][0]["counterexample"].update(change))
    mend_hashes()
    status, found = recheck()
    assert status == 1 and found["insert"].startswith("edited: ") and note in found["insert"]


def test_another_true_counterexample_does_not_fit_the_page():
    path = Path("proofs/a/counterexamples.json")
    path.write_text(re.sub(r'"x": \[\d+, \d+,', '"x": [77, 78,', path.read_text()))
    mend_hashes()
    status, found = recheck()
    assert (status, found["a/README.md"]) == (1, "edited: the file is not the one that this smtsem derives")


def test_a_witness_that_misses_the_precondition():
    edit("proofs/a/witnesses.json", '"inputs": {"x": 0}', '"inputs": {"x": [0, 1, 2, 3]}')
    mend_hashes()
    status, found = recheck()
    assert status == 1 and found["drop"].startswith("edited: its witness is none")


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a/README.md", " that meets the precondition", ""),
        ("manifest.json", '"simplifier", "weakening", ', ""),
        ("library.txt", "first(active)", "0"),
    ],
)
def test_a_statement_that_says_more_than_was_proved(path, old, new):
    edit(f"proofs/{path}", old, new)
    mend_hashes()
    status, found = recheck()
    assert (status, found[path]) == (1, "edited: the file is not the one that this smtsem derives")


def test_a_changed_spec_is_stale():
    edit("a.spec", "  require uniform(x)\n", "")
    assert recheck() == (1, dict.fromkeys(["drop", "commute", "insert"], "stale: a.spec has changed"))


def test_a_spec_changed_together_with_its_copy_and_hashes():
    for path in ("a.spec", "proofs/inputs/a.spec"):
        edit(path, "require uniform(x)", "require true")
    mend_hashes()
    status, found = recheck()
    assert status == 1 and "it now comes out refuted" in found["drop"]


def test_a_changed_library_definition_is_stale_but_a_changed_comment_is_not():
    shutil.copytree(ROOT / "smtsem", "smtsem")  # which `python -m` finds first
    prelude = "smtsem/library/prelude.spec"
    edit(prelude, "op uniform<T>(x: T) -> i1 {\n", "# More words.\nop uniform<T>(x: T) -> i1 {  # and more\n")
    edit(prelude, "op shuffle<T>(x: T, i: i32) -> T { return x[i] }", "op shuffle<T>(x: T, i: i32) -> T { return x }")
    assert smtsem_process("recheck", "proofs", "-j", 1).status == 0
    edit(prelude, "{ return x[first(active)] }", "{ return x[0] }")
    finished = smtsem_process("recheck", "proofs", "-j", 1, "--timeout", 300)
    assert finished.status == 1
    assert "stale: drop, every wave size\n    the library's definition of readfirstlane has changed" in finished.out


def test_a_folder_stands_alone_and_can_be_pointed_at_its_sources(tmp_path, monkeypatch):
    shutil.copytree("proofs", tmp_path / "away/proofs")
    edit("a.spec", "y + x", "y - x")
    monkeypatch.chdir(tmp_path / "away")
    alone = smtsem("recheck", "proofs", "--brief")
    assert alone.status == 0 and alone.out.startswith("note: a.spec was not found, so only its copy was checked")
    assert recheck("--sources", tmp_path / "project")[0] == 1


def test_converted_line_ends_are_no_edit():
    for file in [Path("a.spec"), *filter(Path.is_file, Path("proofs").rglob("*"))]:
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert recheck() == (0, {})


def test_another_release_alone_is_only_a_note():
    claim_release()
    assert recheck("--strict") == (0, {})
    assert "note: written by smtsem 0.0.1 with Z3" in smtsem("recheck", "proofs").out


def test_another_release_may_word_an_obligation_differently():
    edit(OBLIGATION, "|$x|", "|the input x|")
    mend_hashes()
    claim_release()
    note = "reworded: this smtsem derives another obligation; both were put to the solver"
    status, found = recheck()
    assert (status, found.pop("drop")) == (0, note)
    assert {path: said.partition(":")[0] for path, said in found.items()} == dict.fromkeys(
        ["a/drop.smt2", "manifest.json"], "unverified"
    )
    assert recheck("--strict")[0] == 1


def test_another_release_is_no_excuse_for_a_trivial_obligation():
    Path(OBLIGATION).write_text(TRIVIAL)
    mend_hashes()
    claim_release()
    assert recheck() == (1, {"drop": "edited: the stored obligation is trivial"})


def test_the_first_release_s_folder_still_opens():
    finished = smtsem("recheck", ROOT / "tests/artifacts/version-1", "--json", "-j", 1)
    assert finished.status == 0
    assert [each["verdict"] for each in finished.json["findings"] if "verdict" in each] == ["proved", "refuted"]


@pytest.mark.parametrize(("answer", "state", "status"), [("sat", "wrong", 1), ("unknown", "open", 3)])
def test_a_solver_that_does_not_agree(monkeypatch, answer, state, status):
    monkeypatch.setattr(second, "ask", lambda *_: second.Opinion(answer, "Other"))
    found = recheck()
    assert (found[0], found[1]["drop"].partition(":")[0]) == (status, state)
    assert "insert" not in found[1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "has version 2, but this smtsem reads version 1"),
        ({"format": "something else"}, "is not a manifest of proofs"),
        ({"results": []}, "is damaged"),
        ({"results": [{"name": 3}]}, "is damaged: 'results'"),
        ({"settings": None}, "is damaged: 'settings'"),
        ({"files": {"../a.spec": "0"}}, "is damaged: 'files'"),
        ({"sources": {"/etc/passwd": "0"}}, "is damaged: 'sources'"),
        ({"sources": {}}, "is damaged"),
    ],
)
def test_a_bad_manifest_is_refused(change, message):
    edit_json("proofs/manifest.json", lambda manifest: manifest.update(change))
    finished = smtsem("recheck", "proofs")
    assert finished.status == 2 and message in finished.err


@pytest.mark.parametrize(
    ("folder", "message"), [("nowhere", "no such folder"), ("a.spec", "not a folder"), (".", "has no manifest.json")]
)
def test_what_is_no_proof_folder(folder, message):
    finished = smtsem("recheck", folder)
    assert finished.status == 2 and message in finished.err


def test_without_a_second_solver(monkeypatch):
    monkeypatch.setattr(second.importlib.util, "find_spec", lambda name: None)
    for command in (["recheck", "proofs"], ["check", "a.spec", "--cross-check"]):
        finished = smtsem(*command)
        assert finished.status == 2 and 'pip install ".[all]"' in finished.err


def test_the_manifest_says_what_is_trusted():
    drop, commute, insert = json.loads(Path("proofs/manifest.json").read_text())["results"]
    assert drop["independent"] == ["obligations", "lemmas", "unsimplified at one size"]
    assert {"simplifier", "weakening"} <= set(drop["trusted"])
    assert commute["independent"] == ["lemmas", "unsimplified in full"]
    assert commute["trusted"] == ["reading", "encoding", "interpreter"]
    assert "normal form of add" in commute["lemmas"]
    assert (insert["independent"], insert["trusted"]) == ([], ["reading", "interpreter"])
