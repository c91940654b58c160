"""`prove` loses no stored proof that it was not asked to replace, and hides no definition that a proof rests on."""

import json
from pathlib import Path

import pytest

from tests.artifacts.folders import contents, edit, prove, recheck
from tests.support.cli import needs, needs_module
from tests.support.samples import VARIANTS

SPEC = """\
transform good(x: i8) { lanes 2; source { return x + 0 } target { return x } }
transform bad(x: i8) { lanes 2; source { return readfirstlane(x) } target { return x } }
transform hard(x: i8, y: i8) { lanes 1; source { return x + y } target { return (x | y) + (x & y) } }
"""
LLVM = """\
define i32 @src(i32 %x) {
  %r = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)
  ret i32 %r
}
define i32 @tgt(i32 %x) {
  ret i32 %x
}
"""
OVERRIDE = "op amdgcn.readfirstlane<T>(x: T) -> T { return x }\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.spec").write_text(SPEC)


def stored():
    return {each["name"]: each["verdict"] for each in json.loads(Path("proofs/manifest.json").read_text())["results"]}


def test_only_keeps_the_other_proofs_and_reports_those_that_it_names():
    Path("b.spec").write_text(SPEC.partition("\n")[0].replace("good", "other"))
    prove("a.spec", "b.spec", status=1)
    before = contents("proofs")
    finished = prove("a.spec", "b.spec", "--only", "good")
    assert contents("proofs") == before
    assert "bad" not in finished.out and "keeps 3 other results" in finished.err


def test_only_adds_to_an_earlier_only():
    prove("a.spec", "--only", "good")
    prove("a.spec", "--only", "bad", status=1)
    assert stored() == {"good": "proved", "bad": "refuted"}
    assert "Only the rewrites that `--only` selected" in Path("proofs/README.md").read_text()
    prove("a.spec", "--only", "hard", "--force")
    assert stored() == {"hard": "proved"}


def test_a_kept_result_that_changes_is_named():
    prove("a.spec", status=1)
    edit("a.spec", "readfirstlane(x)", "x")
    assert "bad, 2 lanes is now proved" in prove("a.spec", "--only", "good").err


@pytest.mark.parametrize("options", [["--lanes", 4], ["--active", "full"], ["--timeout", 1e-9]])
def test_only_writes_nothing_if_another_proof_would_be_lost(options):
    prove("a.spec", status=1)
    before = contents("proofs")
    assert "would be lost" in prove("a.spec", "--only", "good", *options, status=2).err
    assert contents("proofs") == before


def test_other_sizes_and_variants_are_not_dropped_either():
    Path("a.spec").write_text(VARIANTS)
    prove("a.spec", "--lanes", 2)
    prove("a.spec", "--lanes", "2,4")
    before = contents("proofs")
    for options in (["--lanes", 4], ["--lanes", "2,4", "--variant", "assume_uniform=ub"]):
        assert "would be lost" in prove("a.spec", *options, status=2).err
    assert contents("proofs") == before


@needs_module("bitwuzla")
def test_the_shape_of_the_workgroup_is_part_of_the_proof():
    function = "define amdgpu_kernel void @{}(ptr %p) {{\n  %y = {}\n  store i32 %y, ptr %p\n  ret void\n}}\n"
    sides = {"src": "call i32 @llvm.amdgcn.workitem.id.y()", "tgt": "add i32 0, 0"}
    Path("a.ll").write_text("".join(function.format(*side) for side in sides.items()))
    prove("a.ll", "--lanes", 32, "--block", 32)
    assert stored() == {"src": "proved"} and "`--block 32,1,1`" in Path("proofs/README.md").read_text()
    assert recheck("--strict") == (0, {})


@needs_module("bitwuzla")
@pytest.mark.parametrize("library", [OVERRIDE, 'import "ops.spec"\n'])
def test_an_override_is_shown_in_place_of_the_built_in_definition(library):
    for name, text in {"a.ll": LLVM, "mine.spec": library, "ops.spec": OVERRIDE}.items():
        Path(name).write_text(text)
    prove("a.ll", "--library", "mine.spec", "--lanes", 32)
    file = "mine.spec" if library == OVERRIDE else "ops.spec"
    for page in ("README.md", "a/README.md"):
        assert f"amdgcn.readfirstlane from {file}, in place of the built-in" in Path("proofs", page).read_text()
    shown = Path("proofs/library.txt").read_text()
    assert OVERRIDE in shown and shown.count("op amdgcn.readfirstlane") == 1
    assert recheck("--strict") == (0, {})


def test_so_is_one_that_a_spec_makes_itself():
    Path("a.spec").write_text("op readfirstlane(x: i8) -> i8 {\nreturn x\n}\n" + SPEC)
    prove("a.spec", "--only", "bad")
    assert "readfirstlane from a.spec, in place of the built-in" in Path("proofs/a/README.md").read_text()
    assert Path("proofs/library.txt").read_text().endswith(":\nop readfirstlane(x: i8) -> i8 {\nreturn x\n}\n")


@needs("clang-22")
@needs_module("bitwuzla")
def test_a_proof_about_source_code_is_stale_only_when_that_changes():
    Path("k.cl").write_text("int src(int x) { return x + x; }\nint tgt(int x) { return x << 1; }\n")
    prove("k.cl")
    status, found = recheck()
    assert status == 0 and found["src"].startswith("unverified: no compiler was run")
    edit("k.cl", "x << 1", "x")
    status, found = recheck()
    assert status == 1 and found["src"].startswith("stale: k.cl has changed")
