"""Right rewrites that change which atomic accesses are made must not be refuted, and their wrong twins still are."""

import pytest

from tests.support import llvm
from tests.support.cli import verdicts

UPDATE = "atomicrmw {} ptr %p, i32 {} monotonic"


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (UPDATE.format("sub", "%x"), "%y = sub i32 0, %x | " + UPDATE.format("add", "%y"), "unknown"),
        (UPDATE.format("sub", 3), UPDATE.format("add", -3), "unknown"),
        (UPDATE.format("sub", 3), UPDATE.format("add", 3), "refuted"),
        (f"{UPDATE.format('add', 1)} | {UPDATE.format('add', 2)}", UPDATE.format("add", 3), "unknown"),
        ("load i32, ptr %p", "load atomic i32, ptr %p monotonic, align 4", "unknown"),
    ],
)
def test_verdict(source, target, expected):
    text = llvm.pair("void @(ptr noundef %p, i32 noundef %x)", f"{source} | ret void", f"{target} | ret void")
    assert verdicts(llvm.source(text).text, "--lanes", 1) == [expected]
