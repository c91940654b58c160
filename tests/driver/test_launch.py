"""Targets and launches, which mean the same in LLVM IR and in MLIR."""

import pytest

from smtsem.lowering.target import Target
from tests.support.cli import results, smtsem, verdicts

BALLOT = "%m = call i64 @llvm.amdgcn.ballot.i64(i1 true)"


def llvm(before, after, attributes=("", ""), convention="amdgpu_kernel", triple="amdgpu9.42-amd-amdhsa"):
    """Two functions that store the i64 %r."""
    return f'target triple = "{triple}"\n' + "\n".join(
        f"define {convention} void @{name}(ptr addrspace(1) noundef %p) {stated} {{\n{body}\n"
        "store i64 %r, ptr addrspace(1) %p\nret void\n}"
        for name, body, stated in zip(("src", "tgt"), (before, after), attributes, strict=True)
    )


def mlir(before, after):
    return "\n".join(
        f"llvm.func @{name}() attributes {{rocdl.kernel, {stated}}} {{ llvm.return }}"
        for name, stated in (("src", before), ("tgt", after))
    )


def constant(number):
    return f"%r = add i64 {number}, 0"


@pytest.mark.parametrize(
    ("triple", "architecture", "chip", "lanes", "lds_bits"),
    [
        ("amdgpu9.0a-amd-amdhsa", "amdgpu", "gfx90a", 64, 32),
        ("amdgpu12.50--", "amdgpu", "gfx1250", 32, 32),
        ("amdgpu9.4-amd-amdhsa", "amdgpu", "gfx9-4-generic", 64, 32),
        ("amdgpu11-amd-amdpal", "amdgpu", "gfx11-generic", 32, 32),
        ("amdgpu--", "amdgpu", None, None, 32),
        ("nvptx64-nvidia-cuda", "nvptx", None, 32, 64),
        ("spirv32v1.5-unknown-unknown", "spirv", None, None, 32),
        ("amdgcn2-amd-amdhsa", "unknown", None, None, 64),
    ],
)
def test_what_a_triple_says(triple, architecture, chip, lanes, lds_bits):
    found = Target.of(triple)
    assert (found.architecture, found.chip, found.wave_size, found.pointer_widths[3]) == (
        architecture,
        chip,
        lanes,
        lds_bits,
    )


def test_an_unknown_triple_gives_no_pointer_width():
    text = llvm(constant(1), constant(1), convention="", triple="newgpu-amd-amdhsa")
    (result,) = results("check", "-", "--lanes", 2, stdin=text)
    assert result["verdict"] == "unsupported" and "newgpu-amd-amdhsa" in result["reason"]
    assert verdicts('target datalayout = "e-p1:32:32"\n' + text, "--lanes", 2) == ["proved"]


@pytest.mark.parametrize(
    ("items", "mask", "verdict", "active"),
    [
        ("128,128", -1, "proved", "full"),
        ("40,40", (1 << 40) - 1, "proved", "prefix"),
        ("96,96", -1, "refuted", "prefix"),
        ("1,1024", -1, "refuted", "prefix"),
    ],
)
def test_a_kernel_starts_with_its_work_items(items, mask, verdict, active):
    stated = f'"amdgpu-flat-work-group-size"="{items}"'
    text = llvm(f"{BALLOT}\n%r = add i64 %m, 0", constant(mask), (stated, stated))
    (result,) = results("check", "-", "--brief", stdin=text)
    assert (result["verdict"], result["active"]) == (verdict, active)


def test_lane_0_starts_every_kernel_but_not_every_function():
    sides = f"{BALLOT}\n%r = and i64 %m, 1", constant(1)
    assert verdicts(llvm(*sides)) == ["proved"]
    assert verdicts(llvm(*sides), "--active", "any") == ["refuted"]
    assert verdicts(llvm(*sides, convention="")) == ["refuted"]


@pytest.mark.parametrize("language", ["llvm", "mlir"])
def test_a_target_that_narrows_its_workgroup_is_refuted(language):
    def pair(before, after):
        if language == "mlir":
            return mlir(*(f'rocdl.flat_work_group_size = "1,{most}"' for most in (before, after)))
        stated = [f'"amdgpu-flat-work-group-size"="1,{most}"' for most in (before, after)]
        return llvm(constant(0), constant(0), stated)

    (result,) = results("check", "-", "--lanes", 64, stdin=pair(256, 64))
    name = "rocdl.flat_work_group_size" if language == "mlir" else "amdgpu-flat-work-group-size"
    assert result["verdict"] == "refuted"
    assert f"the target narrows {name} from 256 to 64" in result["counterexample"]["summary"]
    assert verdicts(pair(64, 256), "--lanes", 64) == ["proved"]


def test_a_callee_of_the_target_may_not_narrow_the_workgroup_either():
    callee = '\ndefine void @f() "amdgpu-flat-work-group-size"="1,64" { ret void }'
    sides = constant(0), f"call void @f()\n{constant(0)}"
    assert verdicts(llvm(*sides) + callee) == ["refuted"]
    assert verdicts(llvm(*sides, ['"amdgpu-flat-work-group-size"="1,64"'] * 2) + callee) == ["proved"]


@pytest.mark.parametrize("chip", ["sm_60", "sm_90"])
def test_only_the_source_may_count_on_lanes_outside_a_function(chip):
    def vote(mask):
        return f"%v = call i32 @llvm.nvvm.vote.ballot.sync(i32 {mask}, i1 true)\n%r = zext i32 %v to i64"

    everyone, present = vote(-1), "%a = call i32 @llvm.nvvm.activemask()\n" + vote("%a")
    for sides, convention, verdict in (
        ((everyone, present), "", "proved"),
        ((present, everyone), "", "refuted"),
        ((present, everyone), "ptx_kernel", "proved"),
    ):
        assert verdicts(llvm(*sides, convention=convention, triple="nvptx64"), "--chip", chip) == [verdict]


def test_a_target_must_be_right_for_every_set_of_lanes_that_an_anchor_gathers():
    def ballot(token, more=0):
        made = f"%t = call token @llvm.experimental.convergence.{token}()"
        return f'{made}\n{BALLOT} ["convergencectrl"(token %t)]\n%r = add i64 %m, {more}'

    for sides, convention, verdict in (
        ((ballot("anchor"), ballot("entry")), "", "proved"),
        ((ballot("anchor"), ballot("anchor")), "", "proved"),
        ((ballot("anchor"), ballot("entry", 1)), "", "unknown"),
        ((ballot("entry"), ballot("anchor")), "", "unsupported"),
        ((ballot("anchor"), ballot("anchor")), "amdgpu_kernel", "unsupported"),
    ):
        assert verdicts(llvm(*sides, ["convergent"] * 2, convention)) == [verdict]


def test_a_counterexample_shrinks_with_its_workgroup(tmp_path):
    (file := tmp_path / "k.ll").write_text(
        llvm("%i = call i32 @llvm.amdgcn.workitem.id.x()\n%r = zext i32 %i to i64", constant(0)).replace(
            "store i64 %r, ptr addrspace(1) %p", "call void @use(i64 %r)"
        )
        + "\ndeclare void @use(i64)"
    )
    (result,) = results("check", file)
    assert result["counterexample"]["active"] == [0, 1]
    assert "lanes 1-2 are wrong" in smtsem("run", file, "--mask", "0-2").out
