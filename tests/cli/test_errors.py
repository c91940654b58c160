import pytest

from smtsem.errors import InputError, Location, Source
from smtsem.report.errors import render
from tests.support.cli import smtsem
from tests.support.samples import LLVM, MLIR, RIGHT, VARIANTS


def test_an_error_shows_the_place_the_line_a_caret_and_a_hint_once():
    finished = smtsem("check", "-", "--brief", stdin=VARIANTS.replace("return assume_uniform", "return assume_unifrom"))
    place, *rest = finished.err.splitlines()
    assert finished.status == 2
    assert finished.out.endswith("\n1 proved, 2 refuted; 1 error\n")
    assert place.startswith("<stdin>:7:19: error: ")
    assert rest == [
        "    source { return assume_unifrom(x) }",
        "                    ^",
        "hint: did you mean 'assume_uniform'?",
    ]


@pytest.mark.parametrize(
    ("line", "column", "shown", "caret"),
    [
        ("\tx = y", 6, "\tx = y", "\t    ^"),
        ("\u6ce2 y", 3, "\u6ce2 y", "   ^"),
        ("\x1b[2J y", 6, "\ufffd[2J y", "     ^"),
        ("a" * 500 + "y" + "b" * 500, 501, f"...{'a' * 70}y{'b' * 69}...", " " * 73 + "^"),
    ],
    ids=["tab", "wide", "escape", "long"],
)
def test_the_caret_stands_under_its_column(line, column, shown, caret):
    error = InputError("bad", Location(Source("f", line), 1, column))
    assert render(error).split("\n") == [f"f:1:{column}: error: bad", f"  {shown}", f"  {caret}"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Usage:"),
        ("chek -", "did you mean 'check'?"),
        ("check", "Missing argument"),
        ("check missing.spec", "no such file: missing.spec"),
        ("check - --lane 4", "--lanes"),
        ("check - --lanes 0", "from 1 to 128"),
        ("check - --lanes 129", "from 1 to 128"),
        ("check - --lanes 4,", "from 1 to 128"),
        ("check - --active some", "'any', 'full', 'prefix'"),
        ("check - --timeout nan", "above 0"),
        ("check - -j 0", "-j"),
        ("check - --variant ub", "OP=NAME"),
        ("check - --variant a=b --variant a=c", "both 'b' and 'c'"),
        ("check - --variant assume_uniform=posion", "did you mean 'poison'?"),
        ("check - --variant assume_unifrom=ub", "did you mean 'assume_uniform'?"),
        ("check - --only remvoe", "did you mean 'remove'?"),
        ("check - --only remove --only zzz", "there are: remove, replace_other_uses"),
        ("check - --json --format markdown", "exclude each other"),
        ("check - --library missing.spec", "no such file"),
        ("check - --html missing/page.html", "cannot write"),
        ("check .", "nothing to check"),
        ("compare - -", "Only one"),
    ],
)
def test_bad_usage_is_exit_2_and_names_the_cause(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    finished = smtsem(*arguments.split(), stdin=VARIANTS)
    assert (finished.status, finished.out) == (2, "")
    assert message in finished.err


@pytest.mark.parametrize(
    ("after", "message"),
    [(MLIR, "not in the same language"), (RIGHT, "smtsem check"), ("define void @f() {\n  ret void\n}", "in both")],
    ids=["mlir", "spec", "other functions"],
)
def test_files_that_cannot_be_compared(tmp_path, after, message):
    (tmp_path / "before.ll").write_text(LLVM)
    finished = smtsem("compare", tmp_path / "before.ll", "-", stdin=after)
    assert finished.status == 2
    assert message in finished.err


def test_a_fault_is_one_line_and_no_traceback(monkeypatch):
    monkeypatch.setattr("smtsem.driver.planning.load", lambda path: 1 // 0)
    finished = smtsem("check", "-")
    assert finished.status == 2
    assert finished.err.startswith("smtsem: error: internal error: ZeroDivisionError")
    assert "Traceback" not in finished.err


def test_every_command_has_help():
    commands = [line.split()[0] for line in smtsem("--help").out.partition("Commands:\n")[2].splitlines()]
    assert len(commands) == 12
    for command in commands:
        assert smtsem(command, "--help").out.startswith(f"Usage: smtsem {command} ")
