"""OpenCL's built-ins in LLVM IR, as clang leaves them for SPIR."""

import pytest

from tests.support.cli import verdicts

DECLARED = """target triple = "spir64"
declare i32 @_Z20sub_group_reduce_addi(i32) convergent
declare i32 @_Z20sub_group_reduce_maxi(i32) convergent
declare i32 @_Z20sub_group_reduce_maxj(i32) convergent
declare i32 @_Z28sub_group_scan_inclusive_addi(i32) convergent
declare i32 @_Z28sub_group_scan_exclusive_addi(i32) convergent
declare i32 @_Z32sub_group_non_uniform_reduce_addi(i32) convergent
"""


def call(name, result="%r"):
    return f"{result} = call i32 @_Z{len(name) + 9}sub_group_{name}(i32 %x)"


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (call("scan_inclusive_addi"), call("scan_exclusive_addi", "%s") + "\n%r = add i32 %s, %x", "proved"),
        (call("reduce_maxi"), call("reduce_maxj"), "refuted"),
        (call("reduce_addi"), call("non_uniform_reduce_addi"), "proved"),
        (call("non_uniform_reduce_addi"), call("reduce_addi"), "refuted"),
    ],
)
def test_sub_group_functions(source, target, expected):
    sides = (
        f"define i32 @{n}(i32 %x) convergent {{\n{body}\nret i32 %r\n}}\n"
        for n, body in (("src", source), ("tgt", target))
    )
    assert verdicts(DECLARED + "".join(sides), "--lanes", 4, "--timeout", 200) == [expected]
