"""Code that device libraries and lit tests have beside a rewrite: float modes, other chips' operations, odd cycles."""

import pytest

from smtsem.errors import Unsupported
from smtsem.frontends.llvm import reader
from smtsem.ir.problem import Settings
from tests.support.llvm import AMDGPU, assert_verdicts, outcome, pair, source

NVPTX = 'target triple = "nvptx64-nvidia-cuda"'


@pytest.mark.parametrize(("condition", "verdict"), [("false", "proved"), ("%c", "unsupported: gfx10 and later")])
def test_another_chips_operation_matters_only_if_it_is_reached(condition, verdict):
    before = (
        f"br i1 {condition}, label %a, label %b | a: | "
        "%r = call i32 @llvm.amdgcn.permlanex16.i32(i32 0, i32 0, i32 0, i32 0, i1 false, i1 false) | "
        "ret i32 0 | b: | ret i32 0"
    )
    assert_verdicts("i32 @(i1 %c)", before, {"ret i32 0": verdict}, AMDGPU, 64, chip="gfx900")
    assert_verdicts("i32 @(i1 noundef %c)", "ret i32 0", {before: verdict}, AMDGPU, 64, chip="gfx900")


def test_every_blocker_is_listed():
    body = (
        "%a = call i32 @llvm.amdgcn.wqm.i32(i32 %x) | br label %next | next: | %p = alloca i8, i32 %a | "
        "store i8 0, ptr %p | %b = call i32 @llvm.amdgcn.wqm.i32(i32 %a) | "
        "call void @llvm.amdgcn.kill(i1 true) | ret i32 %b"
    )
    (rewrite,) = reader.read(source(pair("i32 @(i32 %x)", body, body)), Settings())
    with pytest.raises(Unsupported, match="wqm") as raised:
        rewrite.build(64)
    assert raised.value.hint.endswith(
        "also an alloca of variable size (line 5); also the intrinsic @llvm.amdgcn.kill (line 8)"
    )


def test_an_unsupported_callee_is_lowered_once():
    calls = (
        f"define void @f{n}() {{ | call void @f{n + 1}() | call void @f{n + 1}() | ret void | }}" for n in range(30)
    )
    extra = " | ".join(calls) + " | define void @f30() { | call void @llvm.amdgcn.kill(i1 true) | ret void | }"
    assert_verdicts("void @()", "call void @f0() | ret void", {"ret void": "unsupported: kill"}, extra)


def under(mode, header="half @(half %x)"):
    return f'{header} "denormal-fp-math"="{mode}"'


@pytest.mark.parametrize(
    ("mode", "verdict"), [("ieee", "refuted"), ("preserve-sign", "proved"), ("dynamic", "unknown")]
)
def test_a_comparison_takes_a_denormal_for_zero(mode, verdict):
    test = "%r = call i1 @llvm.is.fpclass.f16(half %x, i32 240) | ret i1 %r"
    assert_verdicts(under(mode, "i1 @(half %x)"), "%r = fcmp oeq half %x, 0.0 | ret i1 %r", {test: verdict}, lanes=1)


def test_arithmetic_may_flush_denormals():
    one, flush = "%r = fmul nnan half %x, 1.0 | ret half %r", under("preserve-sign")
    assert_verdicts(flush, "ret half %x", {one: "refuted"}, lanes=1)  # for a NaN
    flush = under("preserve-sign", "half @(half nofpclass(nan) %x)")
    assert_verdicts(flush, "ret half %x", {one: "unknown: denormal"}, lanes=1)
    assert_verdicts(flush, one, {one: "proved", "ret half %x": "unknown", "ret half 1.0": "refuted"}, lanes=1)


def test_a_callee_has_the_mode_of_its_caller():
    test, header = "%r = fcmp oeq half %x, 0.0 | ret i1 %r", under("preserve-sign", "i1 @(half %x)")
    for mode, verdict in (("dynamic", "proved"), ("positive-zero", "unsupported: not its caller's")):
        callee = f"define {under(mode, 'i1 @f(half %x)')} {{ | {test} | }}"
        assert_verdicts(header, "%r = call i1 @f(half %x) | ret i1 %r", {test: verdict}, callee, lanes=1)


def test_contract_excuses_only_what_fusing_could_change():
    before = "%p = fmul contract half %x, %y | %r = fadd contract half %p, %z | ret half %r"
    assert_verdicts("half @(half %x, half %y, half %z)", before, {before.replace("fadd", "fsub"): "refuted"}, lanes=1)
    rounded = before.replace("%x, %y", "0xH3C01, 0xH3C01").replace("%z", "0xHBC02")
    fused = "%r = call half @llvm.fma.f16(half 0xH3C01, half 0xH3C01, half 0xHBC02) | ret half %r"
    assert_verdicts("half @()", rounded, {fused: "unknown: contract"}, lanes=1)


@pytest.mark.parametrize(
    ("x", "fraction", "exponent"),
    [("0xH4A00", "0xH3A00", 4), ("0xH8003", "0xHBA00", -22), ("0xH8000", "0xH8000", 0), ("0xH0400", "0xH3800", -13)],
)
def test_frexp(x, fraction, exponent):
    call = f"%r = call {{ half, i16 }} @llvm.frexp.f16.i16(half {x}) | ret {{ half, i16 }} %r"
    results = {
        f"ret {{ half, i16 }} {{ half {fraction}, i16 {exponent + error} }}": verdict
        for error, verdict in enumerate(("proved", "refuted"))
    }
    assert_verdicts("{ half, i16 } @()", call, results, lanes=1)


def test_masked_accesses():
    operands = "ptr %p, {}<2 x i1> <i1 1, i1 0>, <2 x i8> zeroinitializer"
    load = f"%v = call <2 x i8> @llvm.masked.load.v2i8.p0({operands}) | ret <2 x i8> %v"
    targets = {
        "%x = load i8, ptr %p | %v = insertelement <2 x i8> zeroinitializer, i8 %x, i32 0 | ret <2 x i8> %v": "proved",
        load.format("i32 1, "): "proved",
        load.format("i32 2, "): "refuted",
        load.format("").replace("i1 0", "i1 1"): "refuted",
    }
    assert_verdicts("<2 x i8> @(ptr %p)", load.format(""), targets)
    store = "call void @llvm.masked.store.v2i8.p0(<2 x i8> <i8 1, i8 2>, ptr %p, <2 x i1> <i1 1, i1 0>) | ret void"
    targets = {"store i8 1, ptr %p | ret void": "proved", f"void @(ptr readonly %p) => {store}": "refuted"}
    assert_verdicts("void @(ptr %p)", store, targets | {f"void @(ptr %p) memory(read) => {store}": "unsupported"})


def test_a_cycle_with_two_entries():
    def cycle(step="add i8 %y, 1", mark=""):
        return (
            "e: | br i1 %c, label %a, label %b | a: | %x = phi i8 [ %n, %e ], [ %z, %b ] | %more = icmp ult i8 %x, 3 | "
            f"br i1 %more, label %b, label %out | b: | %y = phi i8 [ 1, %e ], [ %x, %a ] | %z = {step} | "
            f"br label %a{mark} | out: | ret i8 %x"
        )

    header, extra = "i8 @(i1 noundef %c, i8 noundef %n)", '!0 = distinct !{!0, !1} | !1 = !{!"llvm.loop.mustprogress"}'
    targets = {
        "%m = call i8 @llvm.umax.i8(i8 %n, i8 3) | %r = select i1 %c, i8 %m, i8 3 | ret i8 %r": "proved",
        cycle("add i8 %y, 2"): "refuted",
        cycle("call i8 @llvm.amdgcn.readfirstlane.i8(i8 3)"): "unsupported: irreducible control flow with lane",
    }
    assert_verdicts(header, cycle(), targets, extra)


@pytest.mark.parametrize(
    ("key", "answer", "verdict"),
    [
        ("__CUDA_FTZ", 1, "proved"),
        ("__CUDA_FTZ", 0, "refuted"),
        ("__CUDA_ARCH", 800, "proved"),
        ("OTHER", 0, "unknown"),
    ],
)
def test_nvvm_reflect(key, answer, verdict):
    extra = (
        f'{NVPTX} | @key = private constant [{len(key) + 1} x i8] c"{key}\\00" | declare i32 @__nvvm_reflect(ptr) | '
        '!llvm.module.flags = !{!0} | !0 = !{i32 4, !"nvvm-reflect-ftz", i32 1}'
    )
    before = "%r = call i32 @__nvvm_reflect(ptr @key) | ret i32 %r"
    assert_verdicts("i32 @()", before, {f"ret i32 {answer}": verdict}, extra, 32, chip="sm_80")


@pytest.mark.parametrize(
    ("declared", "verdict"),
    [('"nvvm.cluster_dim"="2"', "proved"), ('"nvvm.maxclusterrank"="2"', "proved"), ("", "refuted")],
)
def test_a_declared_cluster_bounds_its_ids(declared, verdict):
    call = "%r = call {} i32 @llvm.nvvm.read.ptx.sreg.cluster.ctaid.x() | ret i32 %r"
    targets = {call.format("range(i32 0, 2)"): verdict}
    assert_verdicts(f"i32 @() {declared}", call.format(""), targets, NVPTX, 32, chip="sm_90")


def test_nosync_follows_where_convergent_is_dropped_from_a_library_routine():
    header = "weak_odr i8 @(i8 %x) {} memory(none)"
    targets = {f"{header.format('nosync')} => ret i8 %x": "proved"}
    assert_verdicts(header.format("convergent"), "ret i8 %x", targets)


@pytest.mark.parametrize(("space", "test"), [(1, "global"), (3, "shared"), (4, "const"), (5, "local")])
def test_the_space_of_an_argument_that_is_cast(space, test):
    header = f"i1 @(ptr addrspace({space}) %p)"
    cast = f"%g = addrspacecast ptr addrspace({space}) %p to ptr"
    before = f"{cast} | %r = call i1 @llvm.nvvm.isspacep.{test}(ptr %g) | ret i1 %r"
    assert outcome(pair(header, before, "ret i1 true", NVPTX), 32).verdict != "refuted"
    assert_verdicts(header, before, {"ret i1 false": "refuted"}, NVPTX, 32)
