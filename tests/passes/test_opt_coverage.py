"""`smtsem opt` checks what it says it checks, blames the right pass, and names whatever it passes over."""

import re
from pathlib import Path

import pytest

from smtsem.errors import InputError, Source
from smtsem.frontends import programs
from smtsem.ir.problem import Settings
from smtsem.tools.opt.chain import Chains
from smtsem.tools.opt.pipeline import Pipeline
from tests.passes.test_opt import BROADCASTS, DOUBLE, SHIFT, WRONG, opt, scripted
from tests.support.cli import needs, results, smtsem

AMDGPU = 'target triple = "amdgcn-amd-amdhsa"\n'
GFX942 = 'attributes #0 = { "target-cpu"="gfx942" }\n'
SIZE = "define i32 @size() #0 {\n  %n = call i32 @llvm.amdgcn.wavefrontsize()\n  ret i32 %n\n}\n"
MISCOMPILED = "%s = call i32 @llvm.amdgcn.wave.reduce.add.i32(i32 7, i32 0)"
BUG = f"define i32 @bug() #0 {{\n  {MISCOMPILED}\n  ret i32 %s\n}}\n"


def run(text, passes, *options):
    return smtsem("opt", "-", "--passes", passes, "--json", "--brief", *options, stdin=text)


def verdicts(done):
    return [(result["name"], result["lanes"], result["verdict"]) for result in done.json["results"]]


def compared(tmp_path, before, after, extension="ll"):
    paths = [tmp_path / f"{name}.{extension}" for name in "ab"]
    for path, text in zip(paths, (before, after), strict=True):
        path.write_text(text)
    return {result["name"]: result for result in results("compare", *paths, "--lanes", 4, "--brief")}


@needs("opt-22")
@pytest.mark.parametrize(
    ("header", "passes", "options", "sizes"),
    [
        (AMDGPU, "instcombine", "--chip gfx1100 --lanes 64", [64]),
        (AMDGPU, "instcombine", "--chip gfx1100 --lanes 32,64", [32, 64]),
        (AMDGPU + GFX942, "instcombine", "--chip gfx1100", [32]),
        (
            AMDGPU + 'attributes #0 = { "target-cpu"="gfx1100" "target-features"="+dpp,+wavefrontsize32" }\n',
            "instcombine",
            "--lanes 64",
            [64],
        ),
        ("", "instcombine", "--chip gfx942", [64]),
        ("", "-passes=instcombine -mtriple amdgcn-- -mcpu=gfx1100 -mattr=+wavefrontsize64", "", [64]),
        (
            AMDGPU + 'attributes #0 = { "target-cpu"="gfx1100" }\n',
            "-passes=instcombine -mattr=+wavefrontsize64",
            "",
            [64],
        ),
    ],
)
def test_opt_runs_for_the_machine_that_is_checked(header, passes, options, sizes):
    done = run(header + SIZE, passes, *options.split())
    assert verdicts(done) == [("size", size, "proved") for size in sizes]


@needs("opt-22")
def test_a_fault_must_show_at_the_size_that_was_compiled_for():
    done = run(AMDGPU + SIZE + BUG, "-passes=instcombine -mcpu=gfx1100 -mattr=+wavefrontsize64", "--lanes", 32)
    assert verdicts(done) == [("size", 32, "unknown"), ("bug", 32, "refuted")]
    assert "compiled it for 64, where it is proved" in done.json["results"][0]["reason"]


@pytest.mark.parametrize(
    ("name", "passes"), [("a.ll", "-passes=gvn -mcpu=gfx900"), ("a.mlir", "convert-gpu-to-rocdl=chipset=gfx900")]
)
def test_two_chips_are_refused(tmp_path, name, passes):
    (tmp_path / name).write_text("")
    done = smtsem("opt", tmp_path / name, "--passes", passes, "--chip", "gfx942", "--tool", scripted(tmp_path, DOUBLE))
    assert done.status == 2 and "--chip is gfx942" in done.err


@pytest.mark.parametrize(
    ("passes", "flag"),
    [
        ("convert-gpu-to-rocdl", "--convert-gpu-to-rocdl=chipset=gfx1100"),
        ("convert-gpu-to-rocdl=index-bitwidth=32", "--convert-gpu-to-rocdl=chipset=gfx1100 index-bitwidth=32"),
        (
            "gpu.module(convert-gpu-to-rocdl{runtime=HIP})",
            "--pass-pipeline=builtin.module(gpu.module(convert-gpu-to-rocdl{chipset=gfx1100 runtime=HIP}))",
        ),
    ],
)
def test_mlir_passes_are_told_the_chip(tmp_path, passes, flag):
    tool = str(scripted(tmp_path, DOUBLE))
    assert Pipeline.of(Source("a.mlir", ""), passes, tool, "gfx1100").passes == (flag,)


@needs("opt-22")
@pytest.mark.parametrize("passes", ["loop(loop-deletion),instsimplify", "loop(loop-deletion),verify"])
def test_the_pass_that_deletes_its_loop_is_blamed(tmp_path, passes):
    (library := tmp_path / "checked.spec").write_text("op checked(x: i32) -> i32 { use(x); return x }")
    text = """
        declare i32 @checked(i32) memory(none) nounwind willreturn
        define i32 @f(i32 %x) {
        entry:
          br label %loop
        loop:
          %i = phi i32 [0, %entry], [%n, %loop]
          %u = call i32 @checked(i32 %x)
          %n = add nuw i32 %i, 1
          %c = icmp ult i32 %n, 3
          br i1 %c, label %loop, label %exit
        exit:
          %y = add i32 %x, 0
          ret i32 %y
        }"""
    (result,) = run(text, passes, "--library", library, "--lanes", 32).json["results"]
    assert (result["verdict"], result["pass"]) == ("refuted", "LoopDeletionPass")


def test_a_verdict_survives_dumps_that_are_too_large(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "MAX_OUTPUT", 2 * len(WRONG))
    done = opt(DOUBLE, scripted(tmp_path, SHIFT, DOUBLE, SHIFT, WRONG), "--json")
    (result,) = done.json["results"]
    assert (done.status, result["verdict"], result["pass"]) == (1, "refuted", None)
    assert "printed more than" in result["remark"]


def many(count):
    return "".join(f"define i32 @f{n}(i32 %x) #0 {{\n  %r = add i32 %x, 0\n  ret i32 %r\n}}\n" for n in range(count))


@needs("opt-22")
def test_blame_works_on_the_one_function(tmp_path, monkeypatch):
    text = AMDGPU + many(300) + BUG + GFX942
    monkeypatch.setattr(programs, "MAX_OUTPUT", 4 * len(text))
    (result,) = run(text, "default<O2>", "--only", "bug", "--save", tmp_path).json["results"]
    assert (result["verdict"], result["pass"]) == ("refuted", "EarlyCSEPass")
    (dump,) = tmp_path.glob("*EarlyCSEPass.ll")
    assert dump.read_text().count("define ") == 1


@needs("opt-22")
def test_a_slice_keeps_the_callers_that_a_pass_relies_on():
    text = """
        define internal i32 @g(i32 %x) #0 noinline {
          %r = mul i32 %x, 3
          ret i32 %r
        }
        define i32 @one() #0 {
          %r = call i32 @g(i32 1)
          ret i32 %r
        }
        define i32 @two() #0 {
          %r = call i32 @g(i32 2)
          %s = add i32 %r, 0
          ret i32 %s
        }"""
    pipeline = Pipeline.of(Source("a.ll", AMDGPU + many(100) + text + "\n" + GFX942), "ipsccp,instsimplify")
    links = Chains(pipeline, Settings()).of("two")
    assert [link.name for link in links] == ["IPSCCPPass", "InstSimplifyPass"]
    assert re.findall(r"define .*@(\w+)", links[-1].after.text) == ["g", "one", "two"]


def test_dumps_that_would_take_too_long_are_not_asked_for(tmp_path):
    text = f"; {'x' * 200_000}\n{DOUBLE}"
    chains = Chains(Pipeline.of(Source("a.ll", text), "p", str(scripted(tmp_path, SHIFT))), Settings())
    with pytest.raises(InputError, match="too large for this --timeout"):
        chains.of("f", seconds=0.1)
    assert [link.name for link in chains.of("f")] == ["P1"]


@needs("mlir-opt-22")
def test_blame_works_on_the_one_function_in_mlir(tmp_path):
    others = "".join(BROADCASTS.replace("@f", f"@g{n}") for n in range(30))
    done = run(
        others + BROADCASTS, "func.func(sccp,cse,convert-scf-to-cf)", "--lanes=32", "--only=f", "--save", tmp_path
    )
    assert [result["pass"] for result in done.json["results"]] == ["cse"]
    (dump,) = tmp_path.glob("*-cse.mlir")
    assert dump.read_text().count("func.func") == 1


@needs("mlir-opt-22")
def test_blame_follows_a_function_through_a_split_file():
    harmless = "func.func @f(%x: i32, %c: i1) -> i32 {\n  %0 = arith.constant 0 : i32\n  return %x : i32\n}\n"
    done = run("// -----\n".join([harmless, BROADCASTS, harmless]), "sccp,cse,convert-scf-to-cf", "--lanes", 32)
    assert [(result["verdict"], result["pass"]) for result in done.json["results"]] == [
        ("proved", None),
        ("refuted", "cse"),
        ("proved", None),
    ]


@needs("opt-22")
@pytest.mark.parametrize("passes", ["instcombine", "default<O2>"])
def test_input_that_is_all_optnone_is_no_success(passes):
    text = AMDGPU + many(2) + "attributes #0 = { noinline optnone }\n"
    done = smtsem("opt", "-", "--passes", passes, "--lanes", 32, stdin=text)
    assert done.status == 3 and "every function is optnone" in done.out


@needs("opt-22")
def test_some_optnone_functions_are_named():
    text = AMDGPU + many(1) + "attributes #0 = { noinline optnone }\n" + DOUBLE
    done = run(text, "instcombine", "--lanes", 32)
    assert (done.status, done.json["optnone"], done.json["unchanged"]) == (0, ["f0"], ["idle"])


LOCAL = f"""
define internal i32 @sum(i1 %c) #0 {{
  {MISCOMPILED}
  %r = select i1 %c, i32 %s, i32 0
  ret i32 %r
}}
define i32 @caller() #0 {{
  %r = call i32 @sum(i1 false)
  ret i32 %r
}}
"""


@needs("opt-22")
@pytest.mark.parametrize(
    "escape",
    [
        "@table = addrspace(4) constant [1 x ptr] [ptr @sum]",
        "@other = alias i32 (i1), ptr @sum",
        'define ptr @get() #0 {\n  ret ptr @"sum"\n}',
    ],
)
def test_a_local_function_whose_address_escapes_is_checked(escape):
    done = run(f"{AMDGPU}{escape}{LOCAL}{GFX942}", "instcombine")
    assert done.status == 1 and ("sum", 64, "refuted") in verdicts(done)


@needs("opt-22")
def test_a_local_function_is_checked_by_itself_if_its_callers_are_not():
    assert run(AMDGPU + LOCAL + GFX942, "instcombine").json["local"] == ["sum"]
    done = run(AMDGPU + LOCAL + GFX942, "instcombine", "--only", "sum")
    assert (done.status, verdicts(done)) == (3, [("sum", 64, "unknown")])


@needs("opt-22")
def test_only_must_select_a_function_that_is_left():
    done = run(AMDGPU + LOCAL + GFX942, "inline", "--only", "sum", "--only", "caller")
    assert done.status == 3 and "sum is removed" in done.json["passed_over"][-1]["reason"]


PRIVATE = """
func.func private @g(%x: i32) -> i32 {
  %one = arith.constant 1 : i32
  return RESULT : i32
}
func.func @f() -> i32 {
  %one = arith.constant 1 : i32
  %r = call @g(%one) : (i32) -> i32
  return %r : i32
}
"""
TAKES_ADDRESS = """
func.func @get() -> ((i32) -> i32) {
  %p = constant @g : (i32) -> i32
  return %p : (i32) -> i32
}
"""


@pytest.mark.parametrize(("rest", "verdict"), [("", "unknown"), (TAKES_ADDRESS, "refuted")])
def test_a_private_mlir_function_may_rely_on_its_callers_unless_it_escapes(tmp_path, rest, verdict):
    found = compared(tmp_path, *(PRIVATE.replace("RESULT", value) + rest for value in ("%x", "%one")), "mlir")
    assert (found["g"]["verdict"], found["f"]["verdict"]) == (verdict, "proved")


@needs("opt-22")
def test_functions_that_the_pipeline_would_drop_are_checked():
    done = run(AMDGPU + BUG.replace("define", "define linkonce_odr") + GFX942, "default<O2>")
    assert (verdicts(done), done.json["removed"]) == ([("bug", 64, "refuted")], [])


def test_compare_names_the_functions_that_are_gone(tmp_path):
    (tmp_path / "a.ll").write_text(DOUBLE.replace("define i8", "define linkonce_odr i8"))
    (tmp_path / "b.ll").write_text("define void @idle() {\n  ret void\n}\n")
    done = smtsem("compare", tmp_path / "a.ll", tmp_path / "b.ll", "--json")
    assert [each["name"] for each in done.json["passed_over"]] == ["f"]
    done = smtsem("compare", tmp_path / "a.ll", tmp_path / "b.ll", "--only", "f")
    assert done.status == 2 and "gets no verdict" in done.err


def test_renumbered_functions_do_not_refute(tmp_path):
    first, second = (f"define internal i8 @{n}() {{\n  ret i8 {n}\n}}\n" for n in range(2))
    assert compared(tmp_path, first + second, second.replace("@1", "@0"))["0"]["verdict"] == "unknown"


KERNEL = "define void @f(ptr %p) {\n  store i32 1, ptr %p\n  ret void\n}\n"
MODULE = f"""{KERNEL}
target datalayout = "e-p3:32:32"
target triple = "nvptx64-nvidia-cuda"
define void @g() {{
  ret void
}}
!nvvm.annotations = !{{!0, !1}}
!llvm.module.flags = !{{!2}}
!0 = !{{ptr @f, !"maxntidx", i32 256}}
!1 = !{{ptr @g, !"maxntidx", i32 128}}
!2 = !{{i32 4, !"nvvm-reflect-ftz", i32 0}}
"""


@pytest.mark.parametrize(
    ("old", "new", "unchanged"),
    [
        ("!2", "!7", {"f", "g"}),
        ("p3:32:32", "p3:64:64", set()),
        ("nvptx64-nvidia-cuda", "nvptx64-nvidia-nvcl", set()),
        ("i32 256", "i32 64", {"g"}),
        ("!{!0, !1}", "!{!0}", {"f"}),
        ('ftz", i32 0', 'ftz", i32 1', set()),
    ],
)
def test_unchanged_takes_in_the_module(tmp_path, old, new, unchanged):
    found = compared(tmp_path, MODULE, MODULE.replace(old, new))
    assert {name for name, result in found.items() if result["unchanged"]} == unchanged


@pytest.mark.parametrize(
    ("old", "new", "is_reported"),
    [
        ("global [2 x i32] [i32 0, i32 0]", "global [2 x i32] zeroinitializer, align 8", False),
        ("global [2 x i32] [i32 0, i32 1]", "global [2 x i32] [i32 1, i32 0]", True),
        ("internal global i32 0", "internal global i32 1", False),
        ("global ptr @f", "global ptr null", True),
        ("global ptr @w\n@w = private constant i8 1", "global ptr @w\n@w = private constant i8 2", True),
    ],
)
def test_a_change_to_an_exported_variable_is_reported(tmp_path, old, new, is_reported):
    found = compared(tmp_path, f"@v = {old}\n{KERNEL}", f"@v = {new}\n{KERNEL}")
    assert {name: result["verdict"] for name, result in found.items()} == {"f": "proved"} | (
        {"v": "unsupported"} if is_reported else {}
    )


@pytest.mark.parametrize(("visibility", "names"), [("", {"f", "v"}), ('"private"', {"f"})])
def test_so_is_one_in_mlir(tmp_path, visibility, names):
    text = f"memref.global {visibility} @v : memref<2xi32> = dense<[1, 2]>\nfunc.func @f() {{\n  return\n}}\n"
    assert compared(tmp_path, text, text.replace("[1, 2]", "[2, 1]"), "mlir").keys() == names


def test_a_file_that_fails_does_not_cost_the_others(tmp_path):
    (folder := Path(tmp_path, "in")).mkdir()
    for name, text in {"a.ll": DOUBLE, "b.ll": "define nonsense", "c.spec": ""}.items():
        (folder / name).write_text(text)
    done = smtsem("opt", folder, "--passes", "p", "--tool", scripted(tmp_path, SHIFT), "--lanes", 4, "--json")
    assert (done.status, verdicts(done), len(done.json["errors"])) == (2, [("f", 4, "proved")], 1)
    assert [Path(each["file"]).name for each in done.json["passed_over"]] == ["c.spec"]
