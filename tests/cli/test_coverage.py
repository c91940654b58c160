"""Exit status 0 means that everything asked for was checked, and whatever is passed over is named."""

from pathlib import Path

import pytest

import smtsem as api
from smtsem.tools.uniformity import audit
from tests.support.cli import needs, smtsem

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


@pytest.fixture
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def llvm(name, wrong=False, calls=None):
    body = f"%r = call i32 @{calls}(i32 %x)" if calls else f"%r = add i32 %x, {int(wrong)}"
    return f"define i32 @{name}(i32 %x) {{\n  {body}\n  ret i32 %r\n}}\n"


def mlir(name, wrong=False, calls=None):
    body = f"func.call @{calls}(%x) : (i32) -> i32" if calls else f"arith.{'addi' if wrong else 'andi'} %x, %x : i32"
    return f"func.func @{name}(%x: i32) -> i32 {{\n  %r = {body}\n  return %r : i32\n}}\n"


def check(text, *options):
    return smtsem("check", "-", "--lanes", 1, "--brief", "--json", "-j", 1, *options, stdin=text)


def verdicts(finished):
    return {result["name"].strip('"'): result["verdict"] for result in finished.json["results"]}


def write(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text)


both_languages = pytest.mark.parametrize("function", [llvm, mlir])
PAIRS = {
    "fold_src": "fold_tgt",
    "srcAdd": "tgtAdd",
    '"src-a"': '"tgt-a"',
    '"src b"': '"tgt b"',
    "foldSrc": "foldTgt",
    "a_src_1": "a_tgt_1",
    "SRC": "TGT",
    "source": "target",
    "_Z3srci": "_Z3tgti",
}


@both_languages
def test_a_pair_is_found_however_its_names_say_src_and_tgt(function):
    text = "".join(function(source) + function(target, wrong=True) for source, target in PAIRS.items())
    finished = check(function("src") + function("tgt") + text)
    assert verdicts(finished) == {"src": "proved", **{name.strip('"'): "refuted" for name in PAIRS}}
    assert (finished.status, finished.err) == (1, "")


@both_languages
@pytest.mark.parametrize("name", ["src2", "fold_src", "srcAdd", "tgtAdd", "foldTgt", '"src-a"'])
def test_a_side_without_its_partner_is_an_error(function, name):
    finished = check(function("src") + function("tgt") + function(name))
    assert finished.status == 2 and f"{name.strip(chr(34))}" in finished.err and "has no @" in finished.err


@both_languages
def test_the_helpers_of_a_pair_need_not_refine_each_other(function):
    helpers = function("loadSrc") + function("loadTgt", wrong=True) + function("srcPart")
    callers = function("src", calls="loadTgt") + function("tgt", calls="loadTgt")
    callers += function("src1", calls="loadSrc") + function("tgt1", calls="srcPart")
    finished = check(helpers + callers)
    assert (finished.status, verdicts(finished), finished.err) == (0, {"src": "proved", "src1": "proved"}, "")


@both_languages
def test_a_pair_that_only_other_code_calls_is_checked(function):
    harness = function("main", calls="srcAdd") + function("other", calls="tgtAdd")
    assert verdicts(check(function("srcAdd") + function("tgtAdd", wrong=True) + harness)) == {"srcAdd": "refuted"}


@both_languages
def test_functions_that_no_pair_covers_are_named(function):
    text = function("src") + function("tgt") + function("before") + function("after", wrong=True)
    finished = check(text)
    assert finished.status == 0 and "passed over before, after in <stdin>: not named as src or tgt" in finished.err
    assert [each["name"] for each in finished.json["passed_over"]] == ["before", "after"]
    assert [each["name"] for each in api.check(api.Source("a", text), lanes=1)["passed_over"]] == ["before", "after"]

    selected = check(text, "--only", "src", "--only", "before")
    assert selected.status == 2 and "'before' in <stdin> gets no verdict" in selected.err
    assert check(text, "--only", "src").err == ""


@pytest.mark.parametrize("command", [["check"], ["matrix"], ["prove", "--out", "proofs"]])
def test_a_file_with_nothing_to_check_is_named_unless_it_is_imported(command):
    write("d/a.spec", 'import "ops.spec"\ntransform t(x: i8) { source { return h(x) } target { return x } }')
    write("d/ops.spec", "op h(x: i8) -> i8 { return x }")
    write("d/other.ll", llvm("before") + llvm("after"))
    finished = smtsem(*command, "d", "--lanes", 1, "-j", 1)
    assert finished.status == 0
    assert finished.err == "smtsem: passed over d/other.ll: it has no functions named as src and tgt\n"


def test_linked_folders_are_followed_once():
    write("d/right.ll", llvm("src") + llvm("tgt"))
    write("elsewhere/wrong.ll", llvm("src") + llvm("tgt", wrong=True))
    for link, target in {"d/linked": "../elsewhere", "d/more": "../elsewhere", "elsewhere/back": "../d"}.items():
        Path(link).symlink_to(target)
    found = [(each["file"], each["verdict"]) for each in api.check("d", lanes=1)["results"]]
    assert found == [("d/right.ll", "proved"), ("d/linked/wrong.ll", "refuted")]


def test_the_matrix_shows_the_sizes_that_got_no_verdict():
    text = """
        transform half(x: i32) { lanes 32, 64; source { return x } target { y: i32 = ballot(true); return x } }
        transform none(x: i32) { lanes 32; source { return x } target { return nowhere } }
    """
    finished = smtsem("matrix", "-", "--html", "page.html", stdin=text)
    assert finished.status == 2
    assert "half     proved at 32, no verdict at 64\nnone     no verdict\n" in finished.out
    assert "no verdict at 64" in Path("page.html").read_text()
    assert "proved at 32, no verdict at 64" in smtsem("matrix", "-", "--format", "markdown", stdin=text).out
    (table,) = smtsem("matrix", "-", "--json", stdin=text).json["matrix"]
    assert [row["missing"] for row in table["rows"]] == [[[64]], [[32]]]


@needs("opt-22")
def test_a_function_that_llvm_did_not_analyse_is_not_taken_for_audited(monkeypatch):
    monkeypatch.setattr(audit, "parse", lambda _printed: {})
    text = 'target triple = "amdgcn-amd-amdhsa"\ndefine i32 @f(i32 %x) {\n  ret i32 %x\n}\n'
    finished = smtsem("uniformity", "-", "--audit", "--tool", "opt-22", "--lanes", 32, stdin=text)
    assert finished.status == 3 and "not audited" in finished.out


@needs("opt-22")
@pytest.mark.parametrize("limit", [["--timeout", 1e-9], ["--time", 1e-9]])
def test_a_hunt_that_decided_nothing(limit):
    finished = smtsem("hunt", "--out", "hunt", "--tool", "opt-22", "--passes", "instcombine", "--count", 2, *limit)
    assert finished.status == 3 and "no trial was proved or refuted" in finished.err


@needs("opt-22")
def test_a_seed_that_the_passes_skip_is_refused():
    write("seed.ll", llvm("f").replace(") {", ") noinline optnone {"))
    finished = smtsem("hunt", "seed.ll", "--out", "hunt", "--tool", "opt-22", "--passes", "instcombine", "--count", 2)
    assert finished.status == 2 and "optnone" in finished.err
