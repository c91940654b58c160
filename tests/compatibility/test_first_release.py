"""What version 0.1.0 stored still opens. It wrote the folder 0.1.0/, which is never regenerated:

smtsem prove pointers.ll hints.spec --lanes 32 --out proofs --max-size 2
smtsem check pointers.ll hints.spec --lanes 32 --json > results.json
smtsem hunt seed.ll --out hunt --passes wrong --passes none --library library.spec --lanes 32 --count 4 --tool ...
"""

import json
import shutil
from pathlib import Path

import pytest

from smtsem.tools.proofs import sources
from smtsem.tools.proofs.solver import second
from tests.artifacts.folders import contents, edit_json, prove, recheck
from tests.support.cli import needs_module, smtsem

HERE = Path(__file__).parent
VERDICTS = {
    "src_forward": "proved",
    "src_next": "refuted",
    "src_uniform": "proved",
    "src_divergent": "refuted",
    "drop": "proved",
    "insert": "refuted",
}


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE / "0.1.0", tmp_path / "stored"))


@pytest.fixture
def quick_solver(monkeypatch):
    """For tests that are not about the scripts, which take most of the time."""
    monkeypatch.setattr(second, "ask", lambda *_: second.Opinion("unsat", "Other"))


def findings():
    return smtsem("recheck", "proofs", "--json", "-j", 1).json["findings"]


@needs_module("bitwuzla")
def test_every_result_of_a_proof_folder_is_derived_again():
    found = findings()
    results = {each["name"]: each for each in found if "trusted" in each}
    assert {name: each["verdict"] for name, each in results.items()} == VERDICTS
    assert {each["state"] for each in found} <= {"good", "reworded", "unverified"}
    assert all(each["notes"] for each in found if each["state"] != "good")
    # Only the kernel's counterexample is lost on today's model, in which no launch starts two lanes of that workgroup.
    assert [name for name, each in results.items() if each["state"] == "unverified"] == ["src_divergent"]
    assert {each["state"] for each in found if each["subject"] == "README.md"} == {"unverified"}


@needs_module("bitwuzla")
def test_so_it_is_under_another_library(monkeypatch, quick_solver):
    monkeypatch.setattr(sources, "definition", lambda name: "another text")
    results = [each for each in findings() if "trusted" in each]
    assert {each["name"]: each["verdict"] for each in results} == VERDICTS
    assert all("the library's definition of" in each["notes"][0] and each["state"] != "good" for each in results)


@needs_module("bitwuzla")
def test_a_verdict_that_no_longer_holds_is_stale(quick_solver):
    edit_json("proofs/manifest.json", lambda manifest: manifest["results"][0].update(verdict="refuted"))
    said = recheck()[1]["src_forward"]
    assert said.startswith("stale") and said.endswith("it now comes out proved")


def test_a_proof_folder_can_be_brought_up_to_date():
    prove("pointers.ll", "hints.spec", "--lanes", 32, "--only", "drop")
    results = json.loads(Path("proofs/manifest.json").read_text())["results"]
    assert {each["name"]: each["verdict"] for each in results} == VERDICTS


@pytest.mark.parametrize("command", ["run", "explore"])
@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("results.json", "src_next"),
        ("results.json", "src_divergent"),
        ("results.json", "insert"),
        ("proofs/pointers/counterexamples.json", "src_next"),
        ("proofs/pointers/counterexamples.json", "src_divergent"),
    ],
)
def test_a_counterexample_replays(command, file, name):
    finished = smtsem(command, file, "--only", name, stdin="quit\n")
    assert finished.out.startswith(f"{name}, 32 lanes: target differs in value"), finished.err


def test_a_hunt_goes_on():
    edit_json("hunt/hunt.json", lambda hunt: hunt["setup"].update(tool=str(HERE / "faulty-opt")))
    before = contents("hunt")
    earlier = smtsem("hunt", "--out", "hunt", "--count", 4, "--json").json
    assert earlier["outcomes"] == {"refuted": 2, "unchanged": 2} and Path(earlier["groups"][0]["reproducer"]).exists()

    finished = smtsem("hunt", "--out", "hunt", "--count", 6, "--library", "library.spec", "--json", "-j", 1)
    assert (finished.status, finished.json["trials"]) == (1, 6)
    assert finished.json["outcomes"]["unchanged"] == 3
    assert all(contents("hunt")[path].startswith(data) for path, data in before.items())
