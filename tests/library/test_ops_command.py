"""`smtsem ops`, and the reference that is made from it. Run as a module, this file rewrites the reference."""

import pytest

from smtsem.ir.problem import Settings
from smtsem.lowering.speclang.catalog import operations
from smtsem.report import operations as views
from tests.support.cli import ROOT, smtsem

PAGE = ROOT / "docs/operations.md"
MARK = "python -m tests.library.test_ops_command -->\n"


def lane_operations():
    return [op for op in operations(Settings()) if views.family(op) not in ("llvm", "arith", "prelude")]


def current_page():
    return f"{PAGE.read_text().partition(MARK)[0]}{MARK}\n{views.markdown(lane_operations())}"


def test_the_reference_is_current():
    assert PAGE.read_text() == current_page(), "run: python -m tests.library.test_ops_command"


def test_every_op_has_a_meaning_and_names_its_document():
    for op in views.data(lane_operations())["operations"]:
        assert op["meaning"].endswith("."), op["name"]
        assert op["follows"], op["name"]


def test_the_list_has_each_op_but_no_private_helper():
    out = smtsem("ops").out
    assert {op.name for op in operations(Settings())} <= set(out.split())
    assert "dpp_source" not in out


def test_a_definition_comes_with_its_variants_open_points_and_helpers():
    out = smtsem("ops", "amdgcn.ds.bpermute").out
    for part in ("DS_BPERMUTE_B32", "poison | zero", "zero (checked by default)", "no chip is", "op check_wave("):
        assert part in out
    assert "poison (default)" in smtsem("ops", "assume.uniform").out


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("llvm.amdgcn.readlane.v2i16", ["amdgcn.readlane"]),
        ("OpGroupNonUniformShuffle", ["spirv.GroupNonUniformShuffle"]),
        ("llvm.abs.i32", ["llvm.abs"]),
        (
            "memref",
            [
                "memref.assume_alignment",
                "memref.assume_alignment.no_result",
                "memref.dynamic_strides",
                "memref.subview_bounds",
            ],
        ),
        ("MBCNT", ["amdgcn.mbcnt.lo", "amdgcn.mbcnt.hi"]),
    ],
)
def test_names(name, expected):
    assert [op["name"] for op in smtsem("ops", name, "--json").json["operations"]] == expected


def test_a_misspelt_name_gets_a_suggestion():
    status, out, err = smtsem("ops", "amdgcn.raedlane")
    assert (status, out) == (2, "")
    assert "amdgcn.readlane" in err


def test_a_library_replaces_an_op_and_its_text_stays_text(tmp_path):
    mine = tmp_path / "mine.spec"
    mine.write_text("# Mine <b>\x1b[2J.\nop amdgcn.wavefrontsize() -> i32 { return 7 }\n")
    text = smtsem("ops", "amdgcn.wavefrontsize", "--library", mine).out
    assert "return 7" in text
    assert "\x1b" not in text
    assert r"Mine \<b\>" in smtsem("ops", "amdgcn.wavefrontsize", "--library", mine, "--format", "markdown").out


if __name__ == "__main__":
    PAGE.write_text(current_page())
