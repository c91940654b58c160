"""What each chip has, and what a verdict says when the chip matters."""

import subprocess

import pytest

from smtsem.errors import Unsupported
from tests.support.cli import needs
from tests.support.lane_examples import example

WAVE64 = ["gfx803", "gfx900", "gfx90a", "gfx90c", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1200"]
TARGETS = [*((chip, 64) for chip in WAVE64), ("gfx1030", 32), ("gfx1250", 32)]
TRIED_WITH_LLC = {"gfx900", "gfx90a", "gfx950", "gfx1030", "gfx1100"}


def is_supported(call, lanes, chip=None):
    try:
        example(call, None, lanes=lanes, chip=chip).problem()
    except Unsupported:
        return False
    return True


def dpp(ctrl):
    return f"amdgcn.mov.dpp(x, {ctrl})", f"i32 @llvm.amdgcn.mov.dpp(i32 %x, i32 {ctrl}, i32 15, i32 15, i1 true)"


def swap(n):
    name = f"amdgcn.permlane{n}.swap"
    return f"{name}(x, x, false, false)", f"{{i32, i32}} @llvm.{name}(i32 %x, i32 %x, i1 false, i1 false)"


GFX8_9 = "gfx803 gfx900 gfx90a gfx90c gfx942 gfx950"
GFX10_UP = "gfx1030 gfx1100 gfx1200 gfx1250"
AVAILABILITY = [
    (*dpp(0x111), f"{GFX8_9} {GFX10_UP}"),
    (*dpp(0x130), GFX8_9),
    (*dpp(0x143), GFX8_9),
    (*dpp(0x151), f"gfx90a gfx942 gfx950 {GFX10_UP}"),
    (*dpp(0x161), GFX10_UP),
    ("amdgcn.mov.dpp8(x, 1)", "i32 @llvm.amdgcn.mov.dpp8(i32 %x, i32 1)", GFX10_UP),
    (
        "amdgcn.permlanex16(x, x, 1, 1, false, false)",
        "i32 @llvm.amdgcn.permlanex16(i32 %x, i32 %x, i32 1, i32 1, i1 false, i1 false)",
        GFX10_UP,
    ),
    ("amdgcn.permlane64(x)", "i32 @llvm.amdgcn.permlane64(i32 %x)", "gfx1100 gfx1200 gfx1250"),
    (*swap(16), "gfx950 gfx1250"),
    (*swap(32), "gfx950"),
]


@pytest.mark.parametrize(("call", "chips"), [(call, chips) for call, _, chips in AVAILABILITY])
def test_amdgpu_chips(call, chips):
    assert {chip for chip, lanes in TARGETS if is_supported(call, lanes, chip)} == set(chips.split())
    for size in (32, 64):
        assert is_supported(call, size) == any(chip in chips.split() for chip, lanes in TARGETS if lanes == size)


@needs("llc-22")
@pytest.mark.parametrize(("call", "chips"), [(call, chips) for _, call, chips in AVAILABILITY])
def test_llc_has_the_same_table(call, chips):
    result = call.partition(" @")[0]
    text = f"define {result} @f(i32 %x) {{\n  %r = call {call}\n  ret {result} %r\n}}\n"

    def compiles(chip):
        command = ["llc-22", "-mtriple=amdgcn", f"-mcpu={chip}", "-verify-machineinstrs", "--disable-symbolication"]
        return subprocess.run(command, input=text, text=True, capture_output=True, timeout=120).returncode == 0

    assert set(filter(compiles, TRIED_WITH_LLC)) == set(chips.split()) & TRIED_WITH_LLC


@pytest.mark.parametrize(
    ("call", "lacks", "has"),
    [
        ("nvvm.vote.any.sync(m, p)", "sm_20", "sm_30"),
        ("nvvm.match.any.sync(m, x)", "sm_62", "sm_70"),
        ("nvvm.redux.sync.add(x, m)", "sm_75", "sm_80"),
        ("nvvm.elect.sync(m)", "sm_89", "sm_90"),
        ("nvvm.redux.sync.fmin(f, m)", "sm_120a", "sm_100a"),
        ("nvvm.activemask()", "gfx1100", "sm_50"),
        ("amdgcn.readfirstlane(x)", "sm_90", "gfx1100"),
        ("amdgcn.readlane(x, i)", "gfx942", "gfx1100"),
    ],
)
def test_chips_with_32_lanes(call, lacks, has):
    assert [is_supported(call, 32, chip) for chip in (lacks, has, None)] == [False, True, True]


@pytest.mark.parametrize(
    ("call", "lanes", "chip"),
    [
        *((dpp(ctrl)[0], 64, None) for ctrl in (-1, 0x100, 0x110, 0x120, 0x131, 0x144, 0x170)),
        ("amdgcn.mov.dpp(x, 0, 16)", 64, None),
        ("amdgcn.mov.dpp8(x, 0x1000000)", 32, None),
        ("amdgcn.ds.swizzle(x, 0x10000)", 64, None),
        ("amdgcn.ds.swizzle(x, 0xc020)", 64, "gfx803"),
        ("amdgcn.ballot<i32>(p)", 64, None),
        ("amdgcn.ballot<i16>(p)", 32, None),
        ("amdgcn.inverse.ballot(m)", 64, None),
        ("amdgcn.icmp<i64>(x, x, 31)", 64, None),
        ("amdgcn.fcmp<i64>(f, f, 16)", 64, None),
        ("amdgcn.wave.shuffle(address, i)", 64, None),
        ("amdgcn.wavefrontsize()", 16, None),
        ("amdgcn.wavefrontsize()", 64, "gfx1250"),
        ("amdgpu.dpp(x, x, row_shl, 16)", 64, None),
        ("amdgpu.swizzle_bitmode(x, 32, 0, 0)", 64, None),
        ("nvvm.read.ptx.sreg.laneid()", 64, None),
        ("gpu.subgroup_reduce(add, x, 3)", 32, None),
        ("gpu.subgroup_reduce(add, x, 16, 4)", 32, None),
        ("gpu.subgroup_reduce(add, x, 65536, 65536)", 32, None),
        ("gpu.rotate(x, 4, 4)", 32, None),
        ("gpu.ballot<i32>(p)", 64, None),
        ('gpu.thread_id("x", 64, 32, 1)', 64, None),
        ("memref.assume_alignment(address, 3)", 32, None),
        ("spirv.GroupNonUniformQuadSwap(x, 3)", 32, None),
        ("spirv.GroupNonUniformIAdd(ClusteredReduce, x)", 32, None),
    ],
)
def test_what_has_no_meaning_is_unsupported(call, lanes, chip):
    assert not is_supported(call, lanes, chip)


@pytest.mark.parametrize(
    ("call", "lanes", "chip", "phrase", "named"),
    [
        ("amdgcn.ds.bpermute(i, x)", 64, None, "no chip is named", True),
        ("amdgcn.ds.bpermute(i, x)", 32, None, "no chip is named", False),
        ("amdgcn.ds.bpermute(i, x)", 64, "gfx942", "no chip is named", False),
        ("amdgcn.update.dpp(old, x, 0x111)", 32, None, "(old, zero)", True),
        ("amdgcn.update.dpp(old, x, 0x138)", 64, None, "(old, zero)", False),
        ("amdgcn.update.dpp(old, x, 0x111)", 32, "gfx1030", "each reading", True),
        ("amdgcn.update.dpp(old, x, 0x111, bound_ctrl = true)", 32, "gfx1030", "each reading", False),
        ("amdgcn.update.dpp(old, x, 0x142)", 64, "gfx942", "own_lane", True),
        ("amdgcn.update.dpp(old, x, 0x142, 10)", 64, "gfx942", "own_lane", False),
        ("nvvm.vote.any.sync(m, p)", 32, None, "sm_90", True),
        ("gpu.subgroup_reduce(add, f)", 32, None, "unspecified order", True),
        ("gpu.subgroup_reduce(add, x)", 32, None, "unspecified order", False),
    ],
)
def test_the_assumptions_name_an_open_point_where_it_is_touched(call, lanes, chip, phrase, named):
    assumptions = example(call, None, lanes=lanes, chip=chip).problem().assumptions
    assert any(phrase in str(each) for each in assumptions) == named
