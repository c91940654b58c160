"""proofs/ is about today's specs, and the pages of docs/questions say what it does."""

import json
import re
import runpy
import subprocess

import pytest

from smtsem.tools.proofs.sources import digest
from tests.support.cli import ROOT, needs, results, smtsem

UPDATE = runpy.run_path(str(ROOT / "docs/questions/update.py"))
HINT = "run: python docs/questions/update.py"
DPP = (ROOT / "docs/questions/dpp-reduction.md").read_text()
FORMS = re.search(r"```llvm\n(.*?)```", DPP, re.DOTALL)[1]


def test_proofs_has_what_the_pages_cite_as_it_is_today():
    manifest = json.loads((ROOT / "proofs/manifest.json").read_text())
    files, names = map(set, zip(*UPDATE["cited"](), strict=True))
    assert {each["file"] for each in manifest["results"]} == files, HINT
    assert {each["name"].partition("[")[0] for each in manifest["results"]} == names, HINT
    assert manifest["sources"] == {name: digest((ROOT / name).read_text()) for name in manifest["sources"]}, HINT


@pytest.mark.parametrize("page", UPDATE["PAGES"], ids=lambda page: page.name)
def test_the_tables_are_current(page):
    text = page.read_text()
    assert len(UPDATE["TABLE"].findall(text)) == text.count("<!-- verdicts") > 0
    assert UPDATE["updated"](text) == text, HINT
    assert UPDATE["updated"](text.replace("[proved]", "[refuted]")) == text


@needs("llc-22")
def test_the_instructions_are_those_that_llc_emits():
    code = subprocess.run(["llc-22", "-mcpu=gfx942"], input=FORMS, capture_output=True, text=True, check=True).stdout
    bodies = re.findall(r"(?ms)^\w+: .*?\ts_waitcnt .*?\n(.*?)\ts_setpc", code)
    rows = [row.split("|")[1:3] for row in re.search(r"\| `@swizzle`.*\n.*\n((?:\|.*\n)+)", DPP)[1].splitlines()]
    shown = [[cell.strip(" `") for cell in column if cell.strip()] for column in zip(*rows, strict=True)]
    assert shown == [[line.strip() for line in body.splitlines()] for body in bodies]


@pytest.mark.parametrize(("first", "second"), [("src", "tgt"), ("tgt", "src")])
def test_the_compiled_forms_are_equivalent(first, second):
    text = FORMS.replace("@swizzle", f"@{first}").replace("@readlanes", f"@{second}")
    (result,) = results("check", "-", "--chip", "gfx942", "--active", "full", stdin=text)
    assert result["verdict"] == "proved"


@pytest.mark.parametrize("command", ["prove", "recheck"])
def test_every_option_is_described(command):
    described = (ROOT / "docs/proofs.md").read_text() + (ROOT / "docs/cli.md").read_text()
    options = set(re.findall(r"--[a-z-]+", smtsem(command, "--help").out))
    assert "--json" in options and options <= {"--help", *re.findall(r"--[a-z-]+", described)}
