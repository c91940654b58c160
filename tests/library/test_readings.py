"""Operations on which the sources disagree, or whose documents allow more than one result."""

import pytest

from tests.support.cli import ROOT, results, smtsem, verdicts


def transform(source, target, inputs="x: i32", settings="lanes 32"):
    return f"transform t({inputs}) {{ {settings}\n source {{ return {source} }}\n target {{ return {target} }} }}"


SHUFFLE = "amdgcn.ds.bpermute((lane ^ 1) << 2, x)"


def test_readings_that_differ_give_unknown_with_each_verdict_and_a_counterexample():
    text = transform("amdgcn.ds.bpermute(0, 7)", "7")
    (result,) = results("check", "-", stdin=text)
    assert result["verdict"] == "unknown" and result["counterexample"] and result["variants"] == {}
    assert result["readings"] == [
        {"variants": {"amdgcn.ds.bpermute": "poison"}, "verdict": "proved"},
        {"variants": {"amdgcn.ds.bpermute": "zero"}, "verdict": "refuted"},
    ]
    finished = smtsem("check", "-", stdin=text)
    assert finished.status == 3 and "refuted with --variant amdgcn.ds.bpermute=zero" in finished.out
    assert verdicts(text, "--variant", "amdgcn.ds.bpermute=poison") == ["proved"]


@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [
        (SHUFFLE, "amdgcn.ds.swizzle(x, 0x041f)", "proved"),
        (SHUFFLE, "x", "refuted"),
        # Each reading needs a counterexample of its own.
        (f"active[lane ^ 1] ? {SHUFFLE} : 1", f"active[lane ^ 1] ? {SHUFFLE} : {SHUFFLE} * 3", "refuted"),
    ],
)
def test_readings_that_agree_give_their_verdict(source, target, verdict):
    (result,) = results("check", "-", "--brief", stdin=transform(source, target))
    assert (result["verdict"], result["readings"]) == (verdict, [])


@pytest.mark.parametrize(
    ("source", "target", "settings", "op"),
    [
        ("amdgcn.readlane(x, 40)", "amdgcn.ds.bpermute(160, x)", "lanes 64; active full", "amdgcn.ds.addressed_lane"),
        ("x[lane ^ 32]", "amdgcn.ds.permute((lane ^ 32) << 2, x)", "lanes 64; active full", "amdgcn.ds.addressed_lane"),
        ("active[lane ^ 1] ? x[lane ^ 1] : x", "amdgcn.update.dpp(x, x, 0xb1)", "lanes 32", "amdgcn.dpp.from_inactive"),
    ],
)
def test_with_no_chip_named_a_rewrite_must_hold_on_gfx10_too(source, target, settings, op):
    (result,) = results("check", "-", "--brief", stdin=transform(source, target, settings=settings))
    assert result["verdict"] == "unknown" and op in result["readings"][0]["variants"]
    assert verdicts(transform(source, target, settings=f"{settings}; chip gfx1200")) == ["proved"]


def test_only_the_readings_that_matter_are_listed():
    moved = "amdgcn.update.dpp(0, x, 0x111)"
    text = transform(f"amdgcn.ds.bpermute(0, 7) + {moved}", f"7 + {moved}", settings="chip gfx1030")
    (result,) = results("check", "-", "--brief", stdin=text)
    assert [list(each["variants"]) for each in result["readings"]] == [["amdgcn.ds.bpermute"]] * 2


def test_a_spec_checks_its_own_readings_one_by_one():
    text = "op f() -> i32 { disputed two: one | two; return two ? 2 : 1 }\n" + transform("f()", "1")
    assert verdicts(text) == ["proved", "refuted"]


def test_prove_stores_no_refutation_where_the_readings_differ(tmp_path):
    (spec := tmp_path / "t.spec").write_text(transform("amdgcn.ds.bpermute(0, 7)", "7"))
    assert smtsem("prove", spec, "--out", tmp_path / "proofs").status == 3
    assert not list((tmp_path / "proofs").rglob("*counterexample*"))


@pytest.mark.parametrize(
    ("statement", "message"),
    [("disputed d: a | a", "the reading"), ("disputed d: a | b; disputed e: c | d", "one `disputed`")],
)
def test_a_malformed_dispute_is_an_error(statement, message):
    finished = smtsem("check", "-", stdin=f"op f() -> i32 {{ {statement}; return 1 }}\n" + transform("f()", "1"))
    assert finished.status == 2 and message in finished.err


FLOATS = "noundef a: f16, noundef b: f16"


@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [
        ("arith.maxnumf(a, b)", "arith.maxnumf(b, a)", "proved"),
        ("arith.minnumf(a, b)", "minimumnum(a, b)", "proved"),
        ("minimumnum(a, b)", "arith.minnumf(a, b)", "refuted"),
        ("arith.maxnumf(a, a)", "a == 0.0 ? fneg(a) : a", "refuted"),
        ("1.0 / maximumnum(a, b)", "1.0 / arith.maxnumf(a, b)", "refuted"),
        ("gpu.subgroup_reduce(maxnumf, a)", "reduce(maximumnum, a)", "proved"),
        ("reduce(maximumnum, a)", "gpu.subgroup_reduce(maxnumf, a)", "refuted"),
        ("llvm.maxnum(llvm.nnan(a), llvm.nnan(b))", "maximumnum(a, b)", "proved"),
        ("maximum(llvm.nnan(a), llvm.nnan(b))", "llvm.maxnum(a, b)", "unknown"),
        ("spirv.GroupNonUniformShuffle(lane, 9) & 0", "1", "unknown"),
    ],
)
def test_either_zero_and_undefined_values(source, target, verdict):
    assert verdicts(transform(source, target, FLOATS, "lanes 2")) == [verdict]


@pytest.mark.parametrize(
    ("source", "target", "chip", "verdict"),
    [
        ("0.0 - reduce(fadd, a)", "amdgcn.wave.reduce.fsub(a)", "gfx1100", "refuted"),
        ("amdgcn.wave.reduce.fsub(a)", "amdgcn.wave.reduce.fsub(a, 1)", "gfx1100", "proved"),
        ("minimumnum(nan, reduce(minimumnum, a))", "amdgcn.wave.reduce.fmin(a)", "gfx1100", "refuted"),
        ("amdgcn.wave.reduce.fmax(a)", "amdgcn.wave.reduce.fmax(a, 1)", "gfx1100", "proved"),
    ],
)
def test_float_wave_reductions_follow_llc(source, target, chip, verdict):
    assert verdicts(transform(source, target, "noundef a: f32", f"chip {chip}")) == [verdict]


@pytest.mark.parametrize(("chip", "verdict"), [("gfx1100", "proved"), ("sm_90", "refuted")])
def test_nvidia_may_give_any_nan(chip, verdict):
    payload = "bitcast(a - a, i16) & 0xff"
    settings = f"chip {chip}; require !is_nan(a)"
    assert verdicts(transform("trunc(0, i16)", payload, FLOATS, settings)) == [verdict]
    assert verdicts(transform("a * b + a", "a + b * a", FLOATS, settings)) == ["proved"]
    assert verdicts(transform("fneg(a * b)", "fneg(a) * b", FLOATS, settings)) == ["proved"]


@pytest.mark.parametrize(
    ("capabilities", "verdict"), [("Shader", "refuted"), ("Kernel", "proved"), ("Int64", "unknown")]
)
def test_a_module_settles_the_reading_of_srem(capabilities, verdict):
    text = (ROOT / "tests/cases/soundness/srem-negative.mlir").read_text()
    assert verdicts(text.replace("[Shader]", f"[{capabilities}]").replace("api=Vulkan, ", "")) == [verdict]
