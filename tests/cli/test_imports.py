"""The check that CI runs on the order of imports."""

import subprocess
import sys

import pytest

from tests.support.cli import ROOT


def check(folder):
    return subprocess.run([sys.executable, ROOT / ".ci/check_imports.py", folder], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("file", "text", "status", "message"),
    [
        ("search/a.py", "from smtsem.ir import names", 0, "one way"),
        ("kernel/solver/a.py", "import z3", 0, "The kernel has 1 lines"),
        ("ir/a.py", "def f():\n    from smtsem.search.decide import decide", 1, "a.py:2: ir may not import search"),
        ("kernel/a.py", "from smtsem import search", 1, "kernel may not import search"),
        ("kernel/a.py", "from smtsem.interpreter import machine", 1, "kernel may not import interpreter"),
        ("interpreter/a.py", "from smtsem.kernel import terms", 1, "interpreter may not import kernel"),
        ("frontends/mlir/a.py", "from ..llvm import reader", 1, "frontends.mlir may not import frontends.llvm"),
        ("frontends/novel/a.py", "", 1, "has no place"),
        ("search/a.py", "import z3", 1, "only the solver folder"),
        ("novel/a.py", "", 1, "has no place"),
    ],
)
def test_it_finds_imports_that_run_the_wrong_way(tmp_path, file, text, status, message):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(text)
    done = check(tmp_path)
    assert done.returncode == status
    assert message in done.stdout
