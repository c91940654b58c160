"""`recheck` believes nothing because a manifest names other versions, and reads nothing through a folder's links."""

import hashlib
import shutil
from pathlib import Path

import pytest

from tests.artifacts.folders import edit, edit_json, mend_hashes, prove, recheck
from tests.support.cli import needs_module, smtsem

pytestmark = needs_module("bitwuzla")

SPEC = 'import "ops.spec"\ntransform t(x: i8) { lanes 2; source { return hint(x) + 1 } target { return x + 1 } }\n'
OUTSIDE = "first_word_of_outside_file"
other_versions = pytest.mark.parametrize("tool", ["smtsem", "z3"])


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.spec").write_text(SPEC)
    Path("ops.spec").write_text("op hint(x: i8) -> i8 { return x }\n")
    Path("outside.txt").write_text(OUTSIDE)
    prove("a.spec")


def claim_another(tool):
    mend_hashes()
    edit_json("proofs/manifest.json", lambda manifest: manifest.update({tool: "0.0.1"}))


@other_versions
def test_a_page_that_shows_other_code_is_edited(tool):
    edit("proofs/a/README.md", "target { return x + 1 }", "target { return x }")
    claim_another(tool)
    status, found = recheck()
    assert (status, found["a/README.md"]) == (1, "edited: the page shows code that is not in its input")


@other_versions
@pytest.mark.parametrize(
    ("path", "old", "new"),
    [("a/README.md", "a wave of 2 lanes", "a wave of any size"), ("README.md", "1 proved", "9 proved")],
)
def test_words_that_cannot_be_compared_are_not_good(tool, path, old, new):
    edit(f"proofs/{path}", old, new)
    claim_another(tool)
    status, found = recheck("--strict")
    assert status == 1 and found[path].startswith("unverified")


@other_versions
def test_the_manifest_cannot_hide_an_import(tool):
    Path("ops.spec").write_text("op hint(x: i8) -> i8 { return readfirstlane(x) }\n")
    edit_json("proofs/manifest.json", lambda manifest: manifest["inputs"][0].update(imports=[]))
    claim_another(tool)
    assert recheck() == (1, {"t": "stale: ops.spec has changed"})


@pytest.mark.parametrize("path", ["{}/outside.txt", "../../outside.txt", "outside.txt"])
def test_an_import_finds_only_the_copies_that_the_manifest_lists(tmp_path, path):
    text = f'import "{path.format(tmp_path)}"\n{SPEC}'
    for file in ("a.spec", "proofs/inputs/a.spec"):
        Path(file).write_text(text)
    shutil.copy("outside.txt", "proofs/inputs")
    edit("proofs/manifest.json", *(hashlib.sha256(each.encode()).hexdigest() for each in (SPEC, text)))
    status, found = recheck()
    assert status == 1 and "cannot import" in found["t"] and OUTSIDE not in str(found)


@pytest.mark.parametrize("link", ["inputs/ops.spec", "inputs"])
def test_a_link_out_of_the_folder_is_not_followed(tmp_path, link):
    Path("proofs", link).rename("moved")
    Path("proofs", link).symlink_to(tmp_path / "moved")
    status, found = recheck()
    assert (status, found["inputs/ops.spec"]) == (
        1,
        "edited: the file is a link out of the folder, which was not followed",
    )


def test_an_absolute_import_is_checked_from_its_copy(tmp_path):
    Path("a.spec").write_text(SPEC.replace("ops.spec", str(tmp_path / "ops.spec")))
    prove("a.spec")
    Path("ops.spec").unlink()
    assert recheck("--strict") == (0, {})


def test_the_copies_do_not_pass_for_the_originals():
    Path("a.spec").write_text(SPEC.replace("x + 1", "x + 2"))
    edit("proofs/manifest.json", '"root": "."', '"root": "proofs/inputs"')
    assert "the originals were taken from within the folder" in smtsem("recheck", "proofs").out
