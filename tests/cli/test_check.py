import codecs
import subprocess

import pytest

from tests.support.cli import needs, needs_module, results, smtsem, verdicts
from tests.support.samples import AFTER, BEFORE, HARD, LLVM, MLIR, RIGHT, VARIANTS, WRONG, expecting

VACUOUS = RIGHT.replace("uniform(x)", "false")
UNSUPPORTED = RIGHT.replace("target { ", 'target { unsupported "a mystery"; ')


def sized(text, *options):
    return [(result["lanes"], result["verdict"]) for result in results("check", "-", *options, stdin=text)]


def test_json_keeps_the_contract(tmp_path):
    (tmp_path / "a.spec").write_text(VARIANTS)
    document = smtsem("check", tmp_path / "a.spec", "--lanes", 4, "--json").json
    assert document["version"] == 1
    assert [(r["name"], r["variants"], r["lanes"], r["verdict"], r["expected"]) for r in document["results"]] == [
        ("remove", {"assume_uniform": "poison"}, 4, "proved", "proved"),
        ("remove", {"assume_uniform": "ub"}, 4, "proved", "proved"),
        ("replace_other_uses", {"assume_uniform": "poison"}, 4, "refuted", "refuted"),
        ("replace_other_uses", {"assume_uniform": "ub"}, 4, "proved", "proved"),
    ]
    refuted = document["results"][2]
    assert (refuted["file"], refuted["reason"]) == (str(tmp_path / "a.spec"), "target is more poisonous")
    example = refuted["counterexample"]
    assert (example["active"], example["lane"]) == ([0, 1], 0)
    assert example["inputs"]["x"] in ([0, 1, None, None], [1, 0, None, None])


def test_a_brief_counterexample_keeps_the_contract_too():
    (result,) = results("check", "-", "--lanes", 4, "--brief", stdin=WRONG)
    example = result["counterexample"]
    assert [lane for lane, value in enumerate(example["inputs"]["x"]) if value is not None] == example["active"]
    assert example["inputs"]["x"][example["lane"]] != example["inputs"]["x"][example["active"][0]]


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (RIGHT, 0),
        (expecting("refuted", WRONG), 0),
        (expecting("vacuous", VACUOUS), 0),
        (WRONG, 1),
        (expecting("refuted", RIGHT), 1),
        (expecting("vacuous", RIGHT), 1),
        (expecting("refuted", VACUOUS), 1),
        (UNSUPPORTED + WRONG, 1),
        ("# nothing here\n", 2),
        (WRONG + RIGHT.replace("return x", "return y"), 2),
        (VACUOUS, 3),
        (UNSUPPORTED, 3),
        (expecting("refuted", UNSUPPORTED), 3),
    ],
    ids=range(13),
)
def test_exit_status(tmp_path, text, status):
    (tmp_path / "a.spec").write_text(text)
    assert smtsem("check", tmp_path / "a.spec", "--lanes", 4, "--brief").status == status


def test_without_a_size_a_proof_covers_all_and_a_refutation_the_usual_two():
    assert sized(RIGHT + WRONG) == [("all", "proved"), (32, "refuted"), (64, "refuted")]


def test_the_file_decides_the_sizes_unless_the_command_line_does():
    assert sized("lanes 2, 8\n" + RIGHT) == [(2, "proved"), (8, "proved")]
    assert sized("lanes 2, 8\n" + WRONG, "--lanes", "4,1") == [(4, "refuted"), (1, "proved")]


def test_a_refutation_of_every_size_names_its_own():
    (result,) = results("check", "-", "--lanes", "all", stdin=WRONG)
    assert result["verdict"] == "refuted"
    assert result["lanes"] == len(result["counterexample"]["inputs"]["x"]) > 1


def test_code_that_needs_a_size_is_never_proved_for_all():
    text = "transform t(x: i32) { source { return x } target { for i in 0..<lanes { x = x + STEP }; return x } }"
    right, wrong = text.replace("STEP", "0"), text.replace("STEP", "(i == 40 ? 1 : 0)")
    assert sized(right) == [(32, "proved"), (64, "proved")]
    assert sized(wrong, "--lanes", "all") == [(64, "refuted")]
    (result,) = results("check", "-", "--lanes", "all", stdin=right)
    assert (result["lanes"], result["verdict"]) == ("all", "unknown")
    assert "(proved at 32 lanes, proved at 64 lanes)" in result["reason"]


def test_unsupported_names_the_construct_and_its_line():
    (result,) = results("check", "-", "--lanes", 4, stdin=UNSUPPORTED)
    assert result["verdict"] == "unsupported"
    assert "a mystery" in result["reason"]
    assert "line 4" in result["reason"]


def test_the_entry_mask_can_be_narrowed():
    text = "transform t(x: i32) { source { return readfirstlane(x) } target { return x[0] } }"
    assert [verdicts(text, "--lanes", 4, "--active", mask) for mask in ("any", "prefix", "full")] == [
        ["refuted"],
        ["proved"],
        ["proved"],
    ]


def test_a_check_that_runs_out_of_time_is_unknown():
    assert verdicts(HARD, "--lanes", 1, "--timeout", 0.3) == ["unknown"]


@pytest.mark.parametrize(
    ("patterns", "names"),
    [(["wrong"], ["wrong"]), (["r*t"], ["right"]), (["wrong", "right"], ["right", "wrong"])],
)
def test_only_selects(patterns, names):
    options = [word for pattern in patterns for word in ("--only", pattern)]
    assert [r["name"] for r in results("check", "-", "--lanes", 2, *options, stdin=RIGHT + WRONG)] == names


def test_only_takes_a_whole_sweep_or_one_member():
    text = "transform t(x: T) for T in (i8, i16) { source { return x } target { return x } }"
    assert len(results("check", "-", "--only", "t", stdin=text)) == 2
    assert [r["name"] for r in results("check", "-", "--only", "t[T=i16]", stdin=text)] == ["t[T=i16]"]


def test_a_variant_can_be_selected():
    found = results("check", "-", "--variant", "assume_uniform=ub", stdin=VARIANTS)
    assert [result["variants"] for result in found] == [{"assume_uniform": "ub"}] * 2


def test_a_library_gives_an_operation_its_meaning(tmp_path):
    (tmp_path / "mine.spec").write_text("op twice(x: i32) -> i32 { return x + x }\n")
    text = "transform t(x: i32) { source { return twice(x) } target { return x << 1 } }"
    assert verdicts(text, "--library", tmp_path / "mine.spec", "--lanes", 2) == ["proved"]


def test_the_number_of_workers_changes_nothing():
    one, many = (smtsem("check", "-", "--lanes", "2,4", "--no-holds-if", "-j", jobs, stdin=VARIANTS) for jobs in (1, 3))
    assert one == many
    assert one.out.endswith("6 proved, 2 refuted; all as expected\n")


def test_a_folder_is_checked_in_order_past_a_broken_file(tmp_path):
    files = {"a.spec": RIGHT, "b.spec": "transform (", "c.ll": LLVM, "d.mlir": MLIR, "ops.spec": "const A = 1\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    finished = smtsem("check", tmp_path, "--lanes", 2, "--json")
    assert finished.status == 2
    assert [r["file"] for r in finished.json["results"]] == [str(tmp_path / n) for n in ("a.spec", "c.ll", "d.mlir")]
    assert [(e["file"], e["line"]) for e in finished.json["errors"]] == [(str(tmp_path / "b.spec"), 1)]


@pytest.mark.parametrize(("text", "comment"), [(RIGHT, "#"), (LLVM, ";"), (MLIR, "//")], ids=["spec", "llvm", "mlir"])
def test_a_file_saved_on_windows_without_an_extension(tmp_path, text, comment):
    saved = f"{comment} RUN: touch {tmp_path}/ran \u2014 gr\u00f6\u00dfe\n{text}".replace("  ", "\t").rstrip()
    path = tmp_path / "\u6ce2 1"
    path.write_bytes(codecs.BOM_UTF16_LE + saved.replace("\n", "\r\n").encode("utf-16-le"))
    assert [result["verdict"] for result in results("check", path, "--lanes", 2)] == ["proved"]
    assert not (tmp_path / "ran").exists()


@needs("opt-22")
@needs_module("llvmlite")
def test_bitcode_on_standard_input():
    bitcode = subprocess.run(["opt-22", "-f"], input=LLVM.encode(), capture_output=True, check=True).stdout
    assert verdicts(bitcode, "--lanes", 2) == ["proved"]


def test_compare_pairs_functions_by_name(tmp_path):
    (tmp_path / "before.ll").write_text(BEFORE)
    found = results("compare", tmp_path / "before.ll", "-", "--lanes", 2, stdin=AFTER)
    assert [(r["name"].lstrip("@"), r["verdict"], r["unchanged"]) for r in found] == [
        ("same", "proved", True),
        ("broken", "refuted", False),
    ]


def test_text_explains_a_refutation_once_for_both_sizes():
    out = smtsem("check", "-", stdin=WRONG).out
    assert out.startswith("<stdin>\n  refuted: wrong, 32 lanes\n    target differs in value\n")
    assert out.count("holds if x is uniform") == 1
    assert out.endswith("wrong, 64 lanes\n    target differs in value\n    by the same counterexample\n\n2 refuted\n")
    assert "\x1b" not in out


def test_brief_prints_verdicts_alone():
    lines = smtsem("check", "-", "--lanes", 2, "--brief", stdin=VARIANTS).out.splitlines()
    assert lines[3:] == [
        "  refuted: replace_other_uses (assume_uniform=poison), 2 lanes (as expected)",
        "    target is more poisonous",
        "  proved: replace_other_uses (assume_uniform=ub), 2 lanes",
        "",
        "3 proved, 1 refuted; all as expected",
    ]


def test_markdown_nests_the_lane_table_under_its_verdict():
    out = smtsem("check", "-", "--lanes", 4, "--format", "markdown", stdin=WRONG).out
    assert "- **refuted** wrong, 4 lanes: target differs in value\n" in out
    assert "\n  | active | yes | yes | no |\n" in out


def test_holds_if_is_off_under_json_unless_asked_for_and_may_name_another_variant():
    options = ["check", "-", "--lanes", 2, "--only", "replace_other_uses", "--variant", "assume_uniform=poison"]
    (plain,), (asked,) = results(*options, stdin=VARIANTS), results(*options, "--holds-if", stdin=VARIANTS)
    assert "holds_if" not in plain["counterexample"]
    assert asked["counterexample"]["holds_if"] == [["x is uniform"], ["the variant is assume_uniform=ub"]]


def test_an_operation_that_is_not_monotone_gets_a_warning():
    (result, _) = results("check", "-", "--only", "remove", "--lanes", 2, stdin=VARIANTS.replace("agreed", "uniform"))[
        ::-1
    ]
    assert "not monotone" in result["warnings"][0]


def test_a_page_holds_each_counterexample(tmp_path):
    assert smtsem("check", "-", "--lanes", 4, "--html", tmp_path / "a.html", stdin=RIGHT + WRONG).status == 1
    page = (tmp_path / "a.html").read_text()
    assert 'href="#result-1"' in page
    assert "#result-0" not in page


def test_holds_if_may_name_a_variant_of_the_library():
    text = """transform t() {
      source { return 0 }
      target { return amdgcn.ds.bpermute(0, 0) }
    }"""
    options = "--lanes", 64, "--chip", "gfx942", "--variant", "amdgcn.ds.bpermute=poison"
    (result,) = results("check", "-", *options, "--holds-if", stdin=text)
    assert ["the variant is amdgcn.ds.bpermute=zero"] in result["counterexample"]["holds_if"]
