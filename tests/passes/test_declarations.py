"""Intrinsics that a hand-written test declares loosely, or not at all, get their attributes from opt."""

from tests.support.cli import needs, results

TEST = """; RUN: opt -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -passes=instcombine -S < %s | FileCheck %s
declare i32 @llvm.amdgcn.lerp(i32,
                              i32, i32)

define i32 @loose(i32 %x) {
  %y = add i32 %x, 0
  %r = call i32 @llvm.amdgcn.lerp(i32 %y, i32 1, i32 2)
  ret i32 %r
}

define float @undeclared(float %x) {
  %y = fneg float %x
  %z = fneg float %y
  %r = call float @llvm.amdgcn.frexp.mant(float %z)
  ret float %r
}
"""
pytestmark = needs("opt-22")


def test_opt_supplies_the_declarations(tmp_path):
    (path := tmp_path / "loose.ll").write_text(TEST)
    found = results("opt", path, "--run-lines", "--brief", "-j", 1)
    assert [(each["name"], each["line"], each["verdict"]) for each in found] == [
        ("loose", 5, "proved"),
        ("undeclared", 11, "proved"),
    ]
