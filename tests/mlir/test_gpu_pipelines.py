"""The passes before a GPU conversion: affine, views, transfers, warp distribution and outlining; and
the conversions of workgroup memory, bindings and OpenCL's built-ins.
"""

import runpy

import pytest

from smtsem.errors import InputError, Unsupported
from tests.support.cli import ROOT, results
from tests.support.mlir import PROGRAMS, TOOL, mlir_opt, needs_tool, pair, rewrites, verdicts

DISTRIBUTE = "--test-vector-warp-distribute=hoist-uniform distribute-transfer-write propagate-distribution"
TO_SCF_IF = "--test-vector-warp-distribute=rewrite-warp-ops-to-scf-if"
TO_OPENCL = "--pass-pipeline=builtin.module(gpu.module(convert-gpu-to-llvm-spv))"
TO_LLVM = ["--convert-vector-to-llvm", "--expand-strided-metadata", "--lower-affine", "--finalize-memref-to-llvm"]


@needs_tool
@pytest.mark.parametrize(
    ("program", "flags", "function", "old", "new"),
    [
        ("affine", ["--lower-affine"], "guarded", "arith.cmpi sge", "arith.cmpi sgt"),
        ("affine", ["--affine-expand-index-ops", "--mlir-print-op-generic"], "regroup", "arith.addi", "arith.subi"),
        ("transfers", ["--fold-memref-alias-ops"], "window", "s0 * 2", "s0"),
        ("transfers", TO_LLVM, "padded", "cmpi sgt", "cmpi sge"),
        ("transfers", ["--convert-vector-to-scf=full-unroll"], "transposed", "<add>", "<xor>"),
        ("warps", [DISTRIBUTE], "sum", "arith.constant 16 : i32", "arith.constant 15 : i32"),
        ("launch", ["--gpu-kernel-outlining"], "host", "arith.addi", "arith.subi"),
        ("workgroup", ["--convert-gpu-to-nvvm"], "reverse", "constant(63 :", "constant(62 :"),
        ("workgroup", ["--convert-gpu-to-rocdl=chipset=gfx942"], "reverse", "constant(63 :", "constant(62 :"),
        ("opencl", [TO_OPENCL], "neighbours", "_Z12get_group_idj", "_Z14get_num_groupsj"),
        ("bound", ["--convert-gpu-to-spirv", "--spirv-lower-abi-attrs"], "k", "bind(0, 1)", "bind(0, 2)"),
    ],
)
def test_a_pass_is_proved_and_a_change_to_its_output_is_refuted(program, flags, function, old, new):
    before = (PROGRAMS / f"{program}.mlir").read_text()
    after = mlir_opt(before, *flags)
    assert set(verdicts(before, after).values()) == {"proved"}
    assert old in after
    assert verdicts(before, after.replace(old, new), only=function) == {function: "refuted"}


@needs_tool
@pytest.mark.parametrize(
    ("program", "flags", "expected"),
    [
        ("warps", TO_SCF_IF, "proved"),
        # Several lanes store the total to the first word of the buffer, which lane 0 has loaded with no barrier since.
        ("all-reduce", "--test-gpu-rewrite", "refuted"),
    ],
)
def test_a_pass_that_adds_barriers_is_decided_for_the_whole_workgroup(program, flags, expected):
    found = results(
        "opt", PROGRAMS / f"{program}.mlir", f"--passes={flags}", "--lanes", 32, "--brief", "--timeout", 200
    )
    assert {result["verdict"] for result in found} == {expected}


@needs_tool
def test_an_argument_keeps_its_binding():
    before = mlir_opt((PROGRAMS / "bound.mlir").read_text(), "--convert-gpu-to-spirv")
    after = mlir_opt(before, "--spirv-lower-abi-attrs")
    assert set(verdicts(before, after).values()) == {"proved"}
    assert "refuted" in verdicts(after, after.replace("bind(0, 0)", "bind(1, 0)")).values()
    assert set(verdicts(after, after.replace("k_arg_0", "renamed")).values()) == {"proved"}
    with pytest.raises(Unsupported, match="binding of an argument"):
        verdicts(before, before.replace("abi<(0, 0)>", "abi<(0, 3)>"))


@needs_tool
def test_the_sweep_of_warp_distribution_finds_the_wrong_lane():
    found = runpy.run_path(str(ROOT / "benchmarks/warp_distribution.py"))["sweep"](32, TOOL)
    assert {case.pattern for case, verdict in found.items() if verdict != "proved"} == {"extract", "insert"}
    assert set(found.values()) == {"proved", "refuted"}


@pytest.mark.parametrize(
    ("expression", "x", "expected"),
    [
        ("s0 floordiv 4", -5, -2),
        ("s0 ceildiv 4", -5, -1),
        ("s0 ceildiv 4", 5, 2),
        ("s0 mod 4", -5, 3),
        ("-s0 * 2 -1 - (s0 - 3)", 10, -28),
    ],
)
def test_affine_arithmetic(expression, x, expected):
    source = f"%x = arith.constant {x} : index\n%r = affine.apply affine_map<()[s0] -> ({expression})>()[%x]"
    text = pair(
        "() -> index", f"{source}\nreturn %r : index", f"%r = arith.constant {expected} : index\nreturn %r : index"
    )
    assert verdicts(text) == {"src": "proved"}


def test_a_subview_out_of_bounds_is_ub():
    view = "%v = memref.subview %m[%i] [4] [2] : memref<8xi32> to memref<4xi32, strided<[2], offset: ?>>\nreturn"
    assert verdicts(pair("(%m: memref<8xi32>, %i: index)", "return", view)) == {"src": "refuted"}


def test_a_warp_needs_all_its_lanes():
    body = "%l = gpu.lane_id\ngpu.warp_execute_on_lane_0(%l)[4] {\n}\nreturn"
    assert verdicts(pair("()", body, "return")) == {"src": "unsupported"}
    assert verdicts(pair("()", body, "return"), active="full") == {"src": "proved"}


def test_another_launch_is_not_proved():
    before = (PROGRAMS / "launch.mlir").read_text()
    assert verdicts(before, before.replace("%gx = %n", "%gx = %c1")) == {"host": "unknown"}


def test_a_host_function_that_touches_memory_is_unsupported():
    text = (PROGRAMS / "launch.mlir").read_text()
    text = text.replace("  return", "  memref.store %k, %out[%c1] : memref<64xi32>\n  return")
    with pytest.raises(Unsupported, match=r"memref.store beside gpu.launch"):
        verdicts(text, text)


def test_a_form_that_cannot_be_read_costs_one_function():
    text = "func.func @good() {\nreturn\n}\nfunc.func @odd(%x: i32) {\n%y = arith.addi novel %x, %x : i32\nreturn\n}"
    assert verdicts(text, text, only="good") == {"good": "proved"}
    with pytest.raises(InputError, match="found 'novel'"):
        rewrites(text, text)[1].build(4)
