"""Provenance, address spaces, globals and undef: what the target may not change, in LLVM IR and in its MLIR import."""

import shutil
import subprocess

import pytest

from tests.support.cli import results

AMDGPU, NVPTX, SPIRV = "amdgcn-amd-amdhsa", "nvptx64-nvidia-cuda", "spirv64-unknown-unknown"
HEADER = """
declare void @take(ptr)
define internal i32 @twice(i32 %x) {
  %r = add i32 %x, %x
  ret i32 %r
}
define internal ptr @same(ptr %p) {
  %local = alloca i32
  ret ptr %p
}
"""


def expand(text):
    """Instructions are separated by semicolons. `ptr1` abbreviates `ptr addrspace(1)`."""
    for space in range(1, 6):
        text = text.replace(f"ptr{space}", f"ptr addrspace({space})")
    return text.replace("gep", "getelementptr").replace("; ", "\n")


def module(triple, signature, source, target):
    text = f'target triple = "{triple}"\n{HEADER}'
    for name, body in (("src", source), ("tgt", target)):
        text += expand(f"define {signature.replace('(', f' @{name}(', 1)} {{; {body}; }}; ")
    return text.replace("alloca i32\n", "alloca i32, addrspace(5)\n") if triple == AMDGPU else text


MOVED = "%i = ptrtoint ptr %p to i64; %j = ptrtoint ptr %q to i64; %d = sub i64 %j, %i; %m = gep i8, ptr %p, i64 %d"
TWO = "(ptr noundef %p, ptr noundef %q)"
IF_EQUAL = "%c = icmp eq ptr %p, %q; br i1 %c, label %a, label %b; a:; {}; b:; ret i32 0"
TO_FLAT = "%f = addrspacecast ptr3 %p to ptr"
MEMSET = "call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %m, i1 false); ret void"
UNDEF = "%a = xor i32 undef, 5"

CASES = {
    "a returned pointer changes its object": ("refuted", NVPTX, f"ptr{TWO}", f"{MOVED}; ret ptr %m", "ret ptr %q"),
    "a returned pointer keeps its object": (
        "proved",
        NVPTX,
        "ptr(ptr %p)",
        "%a = gep i8, ptr %p, i64 3; %b = gep i8, ptr %a, i64 -3; ret ptr %b",
        "ret ptr %p",
    ),
    "any pointer refines poison": (
        "proved",
        NVPTX,
        "ptr(ptr %p, i1 %c)",
        "%r = select i1 %c, ptr %p, ptr poison; ret ptr %r",
        "ret ptr %p",
    ),
    "null has no object": (
        "proved",
        NVPTX,
        "ptr(ptr %p)",
        "%c = icmp eq ptr %p, null; %r = select i1 %c, ptr null, ptr %p; ret ptr %r",
        "ret ptr %p",
    ),
    "a passed pointer changes its object": (
        "refuted",
        NVPTX,
        f"void{TWO}",
        f"{MOVED}; call void @take(ptr %q); call void @take(ptr %m); ret void",
        "call void @take(ptr %q); call void @take(ptr %q); ret void",
    ),
    "a stored pointer changes its object": (
        "unknown",
        NVPTX,
        "void(ptr noundef %p, ptr noundef %q, ptr1 %o)",
        f"{MOVED}; store ptr %m, ptr1 %o; ret void",
        "store ptr %q, ptr1 %o; ret void",
    ),
    "a stored pointer becomes an integer": (
        "unknown",
        NVPTX,
        "void(ptr noundef %p, ptr1 %o)",
        "store ptr %p, ptr1 %o; ret void",
        "%i = ptrtoint ptr %p to i64; store i64 %i, ptr1 %o; ret void",
    ),
    "a stored null is a zero": (
        "proved",
        NVPTX,
        "void(ptr1 %o)",
        "store ptr null, ptr1 %o; ret void",
        "store i64 0, ptr1 %o; ret void",
    ),
    "a stored pointer is forwarded": (
        "proved",
        NVPTX,
        "ptr(ptr noundef %p, ptr1 %o)",
        "store ptr %p, ptr1 %o; %r = load ptr, ptr1 %o; ret ptr %r",
        "store ptr %p, ptr1 %o; ret ptr %p",
    ),
    "equal addresses may be of two objects": (
        "refuted",
        NVPTX,
        f"i32{TWO}",
        *(IF_EQUAL.format(f"%v = load i32, ptr {name}; ret i32 %v") for name in ("%p", "%q")),
    ),
    "an argument may lie outside its object": (
        "refuted",
        NVPTX,
        "i32(ptr %p)",
        *(f"%e = gep {flag} i32, ptr %p, i64 4; %v = load i32, ptr %e; ret i32 %v" for flag in ("", "inbounds")),
    ),
    "a callee hands back its caller's alloca": (
        "proved",
        NVPTX,
        "i32(i32 %x)",
        "ret i32 %x",
        "%s = alloca i32; store i32 %x, ptr %s; %t = call ptr @same(ptr %s); %v = load i32, ptr %t; ret i32 %v",
    ),
    "shared memory is inferred on NVPTX": (
        "proved",
        NVPTX,
        "i32(ptr3 %p)",
        f"{TO_FLAT}; %v = load i32, ptr %f; ret i32 %v",
        "%v = load i32, ptr3 %p; ret i32 %v",
    ),
    "global memory is read as shared": (
        "refuted",
        NVPTX,
        "i32(ptr1 %p)",
        "%v = load i32, ptr1 %p; ret i32 %v",
        "%f = addrspacecast ptr1 %p to ptr; %s = addrspacecast ptr %f to ptr3; %v = load i32, ptr3 %s; ret i32 %v",
    ),
    "a generic pointer is taken to be global on SPIR-V": (
        "refuted",
        SPIRV,
        "i32(ptr4 %p)",
        "%v = load i32, ptr4 %p; ret i32 %v",
        "%g = addrspacecast ptr4 %p to ptr1; %v = load i32, ptr1 %g; ret i32 %v",
    ),
    "global memory is taken to be constant": (
        "unknown",
        AMDGPU,
        "i32(ptr1 %p)",
        "%v = load i32, ptr1 %p; ret i32 %v",
        "%c = addrspacecast ptr1 %p to ptr4; %v = load i32, ptr4 %c; ret i32 %v",
    ),
    "the aperture may lie anywhere": (
        "refuted",
        AMDGPU,
        "i1(ptr3 %p)",
        f"{TO_FLAT}; %i = ptrtoint ptr %f to i64; %c = icmp slt i64 %i, 0; ret i1 %c",
        "ret i1 false",
    ),
    "a cast into shared memory and back is added": (
        "refuted",
        AMDGPU,
        "ptr(ptr noundef %p)",
        "ret ptr %p",
        "%s = addrspacecast ptr %p to ptr3; %f = addrspacecast ptr3 %s to ptr; ret ptr %f",
    ),
    "private memory of the caller is accessed": (
        "proved",
        AMDGPU,
        "i32(ptr5 inreg %p, i32 %x)",
        "store i32 %x, ptr5 %p; %v = load i32, ptr5 %p; ret i32 %v",
        "store i32 %x, ptr5 %p; ret i32 %x",
    ),
    "a CPU's address spaces may overlap": (
        "refuted",
        "x86_64-unknown-linux",
        "i32(ptr1 %p, ptr3 %q)",
        "store i32 1, ptr1 %p; store i32 2, ptr3 %q; %v = load i32, ptr1 %p; ret i32 %v",
        "store i32 1, ptr1 %p; store i32 2, ptr3 %q; ret i32 1",
    ),
    "a load becomes invariant": (
        "refuted",
        NVPTX,
        "i32(ptr %p)",
        *(f"%v = load i32, ptr %p{mark}; ret i32 %v" for mark in ("", ", !invariant.load !{}")),
    ),
    "an invariant load is narrowed": (
        "proved",
        NVPTX,
        "i8(ptr %p)",
        "%v = load i32, ptr %p, !invariant.load !{}; %r = trunc i32 %v to i8; ret i8 %r",
        "%r = load i8, ptr %p, !invariant.load !{}; ret i8 %r",
    ),
    "a global pointer is not shared": (
        "proved",
        AMDGPU,
        "i1(ptr1 %p)",
        "%f = addrspacecast ptr1 %p to ptr; %r = call i1 @llvm.amdgcn.is.shared(ptr %f); ret i1 %r",
        "ret i1 false",
    ),
    "a generic pointer may be private": (
        "refuted",
        AMDGPU,
        "i1(ptr %p)",
        "%r = call i1 @llvm.amdgcn.is.private(ptr %p); ret i1 %r",
        "ret i1 false",
    ),
    "a memset of variable size is kept": (
        "proved",
        NVPTX,
        "void(ptr %p, i64 %n)",
        f"%m = add i64 %n, %n; {MEMSET}",
        f"%m = shl i64 %n, 1; {MEMSET}",
    ),
    "a memset of variable size grows": (
        "unknown",
        NVPTX,
        "void(ptr %p, i64 %n)",
        f"%m = add i64 %n, %n; {MEMSET}",
        f"%m = shl i64 %n, 2; {MEMSET}",
    ),
    "the last of two stored pointers counts": (
        "unknown",
        NVPTX,
        "void(ptr noundef %p, ptr noundef %q, ptr1 %o)",
        f"{MOVED}; store ptr %q, ptr1 %o; store ptr %m, ptr1 %o; ret void",
        "store ptr %q, ptr1 %o; ret void",
    ),
    "noalias memory is read through an equal pointer": (
        "unknown",
        NVPTX,
        "i32(ptr noalias %p, ptr align 4 dereferenceable(4) %q)",
        *(IF_EQUAL.format(f"%v = load i32, ptr {name}; store i32 0, ptr %p; ret i32 %v") for name in ("%p", "%q")),
    ),
    "an undef is reused in a callee": (
        "unknown",
        NVPTX,
        "i32()",
        f"{UNDEF}; %r = mul i32 %a, 2; ret i32 %r",
        f"{UNDEF}; %r = call i32 @twice(i32 %a); ret i32 %r",
    ),
    "an undef is reused through an alloca": (
        "unknown",
        NVPTX,
        "i32()",
        f"{UNDEF}; %r = mul i32 %a, 2; ret i32 %r",
        f"%s = alloca i32; {UNDEF}; store i32 %a, ptr %s; %b = load i32, ptr %s; %c = load i32, ptr %s; "
        "%r = add i32 %b, %c; ret i32 %r",
    ),
    "an undef is reused alike": (
        "proved",
        NVPTX,
        "i32(i32 %x)",
        *(f"{UNDEF}; %r = call i32 @twice(i32 %a); {more}ret i32 %r" for more in ("%y = add i32 %x, 1; ", "")),
    ),
}


def imported(text):
    if not shutil.which("mlir-translate-22"):
        pytest.skip("mlir-translate-22 is not installed")
    command = ["mlir-translate-22", "--import-llvm"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


@pytest.fixture(params=["ll", "mlir"])
def write(request, tmp_path):
    def write(name, text):
        path = tmp_path / f"{name}.{request.param}"
        path.write_text(text if request.param == "ll" else imported(text))
        return path

    return write


@pytest.mark.parametrize("name", CASES)
def test_rewrite(name, write):
    verdict, *rewrite = CASES[name]
    lanes = 2 if "private" in name else 1
    (result,) = results("check", write("pair", module(*rewrite)), "--brief", "--lanes", lanes)
    assert result["verdict"] == verdict, result["reason"]
    assert "out of time" not in result["reason"]


@pytest.mark.parametrize(
    ("before", "after", "change"),
    [
        ("global i32 0, align 4", "global i32 0, align 16", None),
        ("global i32 0, align 16", "global i32 0, align 4", "alignment"),
        ("external global i32, align 4", "external global i32, align 16", "alignment"),
        ("global i32 0", "internal global i32 0", "linkage"),
        ("global i32 0", "constant i32 0", "constness"),
        ("internal global i32 0", "internal global i32 1", "initialiser"),
        ("internal global i32 0", "internal global i64 0", "size"),
        ("internal constant {i32, i32} {i32 1, i32 undef}", "internal constant {i32, i32} {i32 2, i32 undef}", "init"),
    ],
)
def test_a_change_to_a_global(before, after, change, write):
    function = "define i32 @f() {\n  %v = load i32, ptr @g\n  ret i32 %v\n}\n"
    files = [write(name, f"@g = {text}\n{function}") for name, text in (("before", before), ("after", after))]
    (result,) = (each for each in results("compare", *files, "--brief", "--lanes", 1) if each["name"] == "f")
    assert result["verdict"] == ("unsupported" if change else "proved"), result["reason"]
    assert (change or "") in result["reason"]


@pytest.mark.parametrize(("linkage", "verdict"), [("internal", "proved"), ("weak", "unknown")])
def test_only_a_final_constant_folds(linkage, verdict, write):
    load = "%v = load i16, ptr getelementptr (i8, ptr @c, i64 4); ret i16 %v"
    text = module(NVPTX, "i16()", load, "ret i16 7") + f"@c = {linkage} constant {{i32, i16}} {{i32 1, i16 7}}\n"
    (result,) = results("check", write("pair", text), "--brief", "--lanes", 1)
    assert result["verdict"] == verdict, result["reason"]


SCOPES = """
!0 = !{!1}
!1 = distinct !{!1, !2, !"copy: %to"}
!2 = distinct !{!2, !"copy"}
define internal void @copy(ptr NOALIAS %to, ptr %from) {
  %v = load i32, ptr %from
  store i32 %v, ptr %to
  ret void
}
"""


@pytest.mark.parametrize(("attribute", "verdict"), [("noalias", "proved"), ("", "unknown")])
def test_scopes_come_from_inlining_a_noalias_parameter(attribute, verdict):
    inlined = "%v = load i32, ptr %q, !noalias !0; store i32 %v, ptr %p, !alias.scope !0; ret void"
    text = module(NVPTX, f"void{TWO}", "call void @copy(ptr %p, ptr %q); ret void", inlined)
    (result,) = results("check", "-", "--brief", "--lanes", 1, stdin=text + SCOPES.replace("NOALIAS", attribute))
    assert result["verdict"] == verdict, result["reason"]


@pytest.mark.parametrize(("store_first", "verdict"), [(False, "proved"), (True, "unknown")])
def test_noclobber_holds_until_a_store(store_first, verdict):
    steps = ["%v = load i32, ptr1 %p{}", "store i32 1, ptr1 %q"]
    body = "; ".join([*(reversed(steps) if store_first else steps), "store i32 %v, ptr1 %q; ret void"])
    sides = body.format(""), body.format(", !amdgpu.noclobber !{}")
    text = module(AMDGPU, "amdgpu_kernel void(ptr1 %p, ptr1 %q)", *sides)
    (result,) = results("check", "-", "--brief", "--lanes", 1, stdin=text)
    assert result["verdict"] == verdict, result["reason"]


def test_a_load_from_a_variable_in_constant_memory_may_be_hoisted():
    load = "%v = load i32, ptr4 @c"
    guarded = f"br i1 %c, label %a, label %b; a:; {load}; ret i32 %v; b:; ret i32 0"
    text = module(AMDGPU, "i32(i1 %c)", guarded, f"{load}; %r = select i1 %c, i32 %v, i32 0; ret i32 %r")
    variable = "@c = addrspace(4) externally_initialized global i32 0"
    (result,) = results("check", "-", "--brief", "--lanes", 1, stdin=text + variable)
    assert result["verdict"] == "proved", result["reason"]
