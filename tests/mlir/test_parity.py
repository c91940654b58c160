"""A pair in LLVM IR gets the same verdict once mlir-translate has imported it into the llvm dialect."""

import subprocess
import tomllib

import pytest

from tests.support import llvm, mlir
from tests.support.cli import ROOT, needs, results

TOOL = "mlir-translate-22"
pytestmark = needs(TOOL)

FOLDER = ROOT / "tests/cases/llvm"
CASES = tomllib.loads((FOLDER / "cases.toml").read_text())["case"]


def imported(text):
    return subprocess.run([TOOL, "--import-llvm"], input=text, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_imported_case(case, tmp_path):
    path = tmp_path / "imported.mlir"
    path.write_text(imported((FOLDER / case["file"]).read_text()))
    found = results("check", path, *case["args"], "--brief", "--timeout", 200)
    assert [result["verdict"] for result in found] == [case["expect"]]


PURE = "memory(none) willreturn nounwind"
STORE, LOAD, CALL = "store i32 1, ptr %p", "%v = load i32, ptr %p", "call void @f()"
BARRIER, DIVIDE = "call void @llvm.amdgcn.s.barrier()", "%v = udiv i32 1, %x"
MEMSET = "call void @llvm.memset.p0.i64(ptr align 4 %p, i8 {}, i64 4, i1 false)"
ATOMIC = '%v = atomicrmw add ptr %p, i32 {} syncscope("agent") {}'
BALLOT = "%v = call i32 @llvm.amdgcn.ballot.i32(i1 true)"
ASSEMBLY = '%v = call i32 asm sideeffect "{}", "=v,v"(i32 %x)'
HEADER = "i32 @(ptr inreg noundef %p, i32 noundef %x)"
ZERO = "%v = add i32 0, 0"
ONE = "%v = add i32 1, 0"

# Each body defines %v, which is returned. A body may start with the attributes of its function, before ` => `.
PAIRS = {
    "barrier kept": (f"{BARRIER} | {LOAD}", f"{BARRIER} | {LOAD}", "", "proved"),
    "barrier dropped": (f"{BARRIER} | {ZERO}", ZERO, "", "refuted"),
    "atomic kept": (ATOMIC.format(1, "acq_rel"), ATOMIC.format(1, "acq_rel"), "", "proved"),
    "atomic changed": (ATOMIC.format(1, "acq_rel"), ATOMIC.format(2, "acq_rel"), "", "refuted"),
    "memset to store": (f"{MEMSET.format(0)} | {ZERO}", f"store i32 0, ptr %p | {ZERO}", "", "proved"),
    "memset to wrong store": (f"{MEMSET.format(1)} | {ZERO}", f"{STORE} | {ZERO}", "", "refuted"),
    "forwarded past a reader": (f"{STORE} | {CALL} | {LOAD}", f"{STORE} | {CALL} | {ONE}", "memory(read)", "proved"),
    "forwarded past a writer": (f"{STORE} | {CALL} | {LOAD}", f"{STORE} | {CALL} | {ONE}", "", "refuted"),
    "pure call removed": (f"{CALL} | {ZERO}", ZERO, PURE, "proved"),
    "call that may hang removed": (f"{CALL} | {ZERO}", ZERO, "memory(none) nounwind", "refuted"),
    "division hoisted": (f"{CALL} | {DIVIDE}", f"{DIVIDE} | {CALL}", "willreturn nounwind", "proved"),
    "division hoisted too far": (f"{CALL} | {DIVIDE}", f"{DIVIDE} | {CALL}", "", "refuted"),
    "call promises more": (f"{CALL} | {ZERO}", f"{CALL} memory(read) | {ZERO}", "", "refuted"),
    "nofree inferred": (f"{CALL} | {ZERO}", f"nofree => {CALL} | {ZERO}", "nofree", "proved"),
    "nofree invented": (f"{CALL} | {ZERO}", f"nofree => {CALL} | {ZERO}", "", "refuted"),
    "memory inferred": (f"{STORE} | {ZERO}", f"memory(argmem: write) nosync => {STORE} | {ZERO}", "", "proved"),
    "memory invented": (f"{STORE} | {ZERO}", f"memory(read) => {STORE} | {ZERO}", "", "refuted"),
    "nosync invented": (ATOMIC.format(1, "acq_rel"), "nosync => " + ATOMIC.format(1, "acq_rel"), "", "refuted"),
    "convergent dropped": (f"convergent => {BALLOT}", BALLOT, "", "refuted"),
    "trap removed": (f"call void @llvm.trap() | {ZERO}", ZERO, "", "refuted"),
    "workgroup narrowed": (ZERO, f'"amdgpu-flat-work-group-size"="1,64" => {ZERO}', "", "refuted"),
    "assembly kept": (ASSEMBLY.format("a"), ASSEMBLY.format("a"), "", "proved"),
    "assembly changed": (ASSEMBLY.format("a"), ASSEMBLY.format("b"), "", "refuted"),
    "indirect call kept": ("%v = tail call i32 %p(i32 %x)", "%v = call i32 %p(i32 %x)", "", "proved"),
    "reserved function folded": ("%v = call i32 @ffs(i32 1)", ONE, "", "unknown"),
}


@pytest.mark.parametrize("name", PAIRS)
def test_imported_pair(name):
    *bodies, callee, verdict = PAIRS[name]
    parts = (body.rpartition(" => ") for body in bodies)
    before, after = (f"{HEADER} {attributes} => {body} | ret i32 %v" for attributes, _, body in parts)
    text = llvm.pair(HEADER, before, after, f"declare void @f() {callee} | declare i32 @ffs(i32)")
    assert llvm.outcome(text, lanes=32).verdict == verdict
    assert mlir.verdicts(imported(llvm.source(text).text), lanes=32) == {"src": verdict}
