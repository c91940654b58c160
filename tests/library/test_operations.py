"""Every lane operation against its document, in both executors."""

from dataclasses import replace
from itertools import islice

import pytest

from smtsem.checks.monotone import monotonicity
from smtsem.checks.refinement import decide
from smtsem.interpreter.replay import replay
from smtsem.interpreter.sampling import worlds
from smtsem.interpreter.world import World
from smtsem.ir import flow, names
from smtsem.ir import nodes as n
from smtsem.ir.problem import Settings
from smtsem.lowering.speclang.catalog import operations
from smtsem.search.outcome import Options
from tests.support import lane_examples_amdgpu, lane_examples_nvvm, lane_examples_portable
from tests.support.agreement import assert_executors_agree
from tests.support.lane_examples import Example, encode
from tests.support.specs import build

EXAMPLES = [*lane_examples_amdgpu.EXAMPLES, *lane_examples_nvvm.EXAMPLES, *lane_examples_portable.EXAMPLES]
FAMILIES = ("amdgcn.", "amdgpu.", "assume.", "gpu.", "memref.", "nvvm.", "spirv.", "workgroup.")

FIRST_EXAMPLES = list({(each.op, each.variant): each for each in reversed(EXAMPLES)}.values())[::-1]
"""One for each variant of each op. All its run-time operands are inputs."""


def _name(example):
    return f"{example.call} {example.variant or ''}".strip()


@pytest.mark.parametrize("example", EXAMPLES, ids=_name)
def test_both_executors_give_the_documented_result(example):
    problem = example.problem()
    run = assert_executors_agree(problem, example.world(problem))
    if isinstance(example.expected, str):
        assert run.status == example.expected
    else:
        assert run.status == "returned", run.why
        expected = {lane: encode(r, problem.target.result) for lane, r in example.per_lane(example.expected).items()}
        assert {lane: run.returned[lane] for lane in expected} == expected


@pytest.mark.parametrize("example", FIRST_EXAMPLES, ids=_name)
def test_the_executors_agree_on_random_lanes(example):
    problem = example.problem()
    for world in islice(worlds(problem, example.lanes, seed=1), 3):
        assert_executors_agree(problem, world)


@pytest.mark.parametrize("kind", ["fadd", "fmin", "fmax"])
def test_a_float_reduction_of_one_lane_may_quiet_its_nan(kind):
    text = f"""transform t(f: f32) {{
      source {{ return amdgcn.wave.reduce.{kind}(f) }}
      target {{ return bitcast(bitcast(f, i32) | 0x400000, f32) }}
    }}"""
    problem = build(text, 32)
    for bits, status in ((0x7F800001, "matched"), (0x3F800000, "refuted")):
        assert replay(problem, World(32, {names.ACTIVE: {(3,): 1}, "f": {(3,): bits}})).status == status


def _can_see_poison(function):
    """Every instruction is monotone but these, and so is whatever is built from the others."""
    return any(
        isinstance(instr, n.Require)
        or (isinstance(instr, n.Choose) and instr.where != n.TRUE)
        or (isinstance(instr, n.Op) and instr.op == "is_poison")
        for instr in flow.walk(flow.instructions(function.body))
    )


def _is_beyond_the_solver(example):
    """A member mask can leave the model, and a float fold over a whole wave has too many orders."""
    return (example.op.startswith("nvvm.") and "m" in example.inputs) or example.op.startswith("amdgcn.wave.reduce.f")


@pytest.mark.parametrize("example", [each for each in FIRST_EXAMPLES if each.inputs], ids=_name)
def test_monotone_in_poison(example):
    function = example.problem().source
    if _is_beyond_the_solver(example):
        assert not _can_see_poison(function)
        return
    if example.op.endswith(("FMin", "FMax")):
        # By construction at any size. The solver, which is slow on eight lanes of floats, confirms it for three.
        assert not _can_see_poison(function)
        example = replace(example, lanes=3)
        function = example.problem().source
    outcome = decide(monotonicity(function, example.lanes), Options(timeout=120))
    assert outcome.verdict == "proved", outcome


def test_both_proofs_of_monotonicity_can_fail():
    function = Example("uniform(x) ? 0 : x", None, lanes=2).problem().source
    assert _can_see_poison(function)
    assert decide(monotonicity(function, 2), Options(timeout=120)).verdict == "refuted"


def test_every_variant_of_every_op_has_examples():
    ops = [op for op in operations(Settings()) if op.name.startswith(FAMILIES)]
    wanted = {(op.name, variant) for op in ops for variant in (None, *op.variants[1:])}
    assert wanted == {(each.op, each.variant) for each in EXAMPLES}
