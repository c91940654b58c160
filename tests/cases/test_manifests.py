"""The cases that the manifests in this folder list. Those of llvm/ and mlir/ have tests of their own.

A `[[case]]` names a `file`, its `args`, and the verdict to `expect` of each result. `command` replaces `check`. An
argument that names a file beside the case stands for that file, and `needs` lists programs without which it is skipped.
"""

import tomllib
from pathlib import Path

import pytest

from tests.support.cli import needs, results

CASES = [
    pytest.param(
        manifest.parent, case, id=f"{manifest.parent.name}/{case['file']}", marks=needs(*case.get("needs", ()))
    )
    for manifest in sorted(Path(__file__).parent.glob("*/*.toml"))
    if manifest.parent.name not in ("llvm", "mlir")
    for case in tomllib.loads(manifest.read_text())["case"]
]


@pytest.mark.parametrize(("folder", "case"), CASES)
def test_verdict(folder, case):
    arguments = [folder / word if (folder / word).is_file() else word for word in case["args"]]
    found = results(case.get("command", "check"), folder / case["file"], *arguments, "--brief", "--timeout", 200)
    assert {result["verdict"] for result in found} == {case["expect"]}
