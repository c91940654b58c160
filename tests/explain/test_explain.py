"""Shrinking, the account of where the sides part, and "holds if"."""

import pickle
import random
import re
import time
from dataclasses import replace
from unittest import mock

import pytest

from smtsem.checks.refinement import decide
from smtsem.explain.conditions import conditions
from smtsem.explain.explain import explain
from smtsem.interpreter import compare
from smtsem.interpreter.replay import replay
from smtsem.report import counterexample
from smtsem.search.outcome import Options, Outcome
from tests.support import scenes
from tests.support.cli import ROOT, smtsem
from tests.support.scenes import transform, world

PATIENT = 120
HOIST = [
    r for r in scenes.rewrites((ROOT / "specs/assume-uniform.spec").read_text()) if r.name == "hoist_out_of_branch"
]


def noise(name, bits=32, seed=0):
    rng = random.Random(seed)
    return f"{name}=" + ",".join(str(rng.getrandbits(bits)) for _ in range(64))


def explained(problem, *assignments, mask="all"):
    given = world(problem, *assignments, mask=mask)
    assert replay(problem, given).status in ("refuted", "open")
    found = explain(problem, given, PATIENT, traces=True)
    assert replay(problem, found.world).reason == found.reason
    return found


def shown(explanation, name):
    return [cell for row in explanation.inputs if row.label == name for cell in row.cells if cell]


def test_the_hoist_is_shown_with_two_lanes_and_holds_if_the_branch_is_uniform():
    problem = HOIST[0].build(64)
    found = explained(problem, noise("x"), "c=0", "c[41]=1", mask="7-60")
    found = replace(found, conditions=conditions(HOIST[0], problem, found.world, HOIST, seconds=PATIENT))
    assert pickle.loads(pickle.dumps(found)) == found
    assert (found.active, set(shown(found, "x")), set(shown(found, "c"))) == ((0, 1), {"0", "1"}, {"0", "1"})
    assert [(point.side, point.lanes) for point in found.parting] == [("source", (found.lane,)), ("target", (0, 1))]
    assert (found.conditions.sets, found.conditions.complete) == ((("x is uniform",), ("c is uniform",)), True)
    assert "holds if c is uniform (--assume uniform=c)\n" in counterexample.text(found)


def test_a_faulty_reduction_is_traced_to_its_last_step():
    steps = ["quad_perm([1 : i32, 0 : i32, 3 : i32, 2 : i32])", "quad_perm([2 : i32, 3 : i32, 0 : i32, 1 : i32])"]
    steps += ["row_half_mirror(unit)", "row_mirror(unit)", "row_bcast_15(unit) {row_mask = 10 : i32}"]
    body = "".join(
        f"%d{i} = amdgpu.dpp %v{i} %v{i} {step} : i32\n%v{i + 1} = arith.addi %v{i}, %d{i} : i32\n"
        for i, step in enumerate(steps)
    )
    source = "%r = gpu.subgroup_reduce add %v0 cluster(size = 32) : (i32) -> i32\nreturn %r : i32"
    text = f"func.func @src(%v0: i32) -> i32 {{\n{source}\n}}\n"
    text += f"func.func @tgt(%v0: i32) -> i32 {{\n{body}return %v5 : i32\n}}"
    found = explained(scenes.problem(text, 64, active="full"), noise("v0"))
    assert shown(found, "v0") == ["1", *["0"] * 63] and found.wrong == tuple(range(16))
    report = counterexample.text(found)
    assert "lanes 0-15 are wrong" in report and "row_bcast_15" in report
    assert max(map(len, report.splitlines())) <= counterexample.WIDTH


def test_poison_stays_only_if_it_is_needed():
    found = explained(
        transform("x: i32, y: i32", "use(freeze(x)); use(y)", "use(x); use(y)", 64), "x=poison", "y=poison"
    )
    assert (found.active, shown(found, "x"), shown(found, "y")) == ((0,), ["poison"], ["0"])


@pytest.mark.parametrize(
    ("source", "target", "x"),
    [
        ("return freeze(x)", "return x * 3 == 0x77777775 ? 0 : x", "poison"),
        ("return x", "y = 1 / (x - 5); return x * 3 == 0x77777775 ? 0 : x", "5"),
        ("use(x)", "use(x == 5 ? poison : x * 2)", "5"),
    ],
)
def test_a_wrong_value_is_preferred_to_poison_and_ub(source, target, x):
    assert explained(transform("x: i32", source, target), f"x={x}").reason == compare.VALUE


def test_lanes_and_values_that_matter_are_kept():
    problem = transform("x: i32, y: i32", "return 0", "return (lane >= 37) & (x == y) & ugt(x, 7) ? 1 : 0", 64)
    found = explained(problem, noise("x"), noise("y"), mask="37-63")
    assert (found.active, shown(found, "x"), shown(found, "y")) == ((37,), ["-1"], ["-1"])


def test_values_that_cannot_be_zero_become_alike():
    problem = transform("x: i32", "assume x < 0; return x", "return shuffle(x, lane & 16)", 64, active="full")
    given = "x=" + ",".join(str(-1000 - 77 * lane) for lane in range(64))
    assert sorted(shown(explained(problem, given), "x")) == ["-1"] * 63 + ["-2"]


def test_a_prefix_stays_a_prefix():
    assert explained(transform("x: i32", "return 0", "return lane / 11", 64, active="prefix")).active == tuple(
        range(12)
    )


def test_floats_become_plain():
    assert shown(explained(transform("x: f32", "return x", "return fabs(x)"), "x=-123.456"), "x") == ["-1.0"]


def test_inputs_that_do_not_matter_are_marked():
    problem = transform("x: i32, c: i1, z: i32", "use(z); if (c) { use(x) }", "use(z); if (c) { use(x + 1) }")
    assert counterexample.data(explained(problem, "c=1", "z=9"))["irrelevant"] == ["z"]


def test_a_read_of_an_inactive_lane_is_named():
    found = explained(transform("x: i32", "return x", "y = shuffle(x, lane ^ 2); return x + (y & 0)"), mask="0-1")
    assert "y = poison in lane 0, reading inactive lane 2" in counterexample.text(found)


def test_the_trace_reaches_the_step_at_which_the_wrong_value_first_appears():
    steps = "; ".join(f"v{k + 1} = umin(v{k}, shuffle(v{k}, lane ^ {1 << k}))" for k in range(6))
    target = f"v0 = lane == 37 ? 0 : x | 1; {steps}; return v6"
    report = counterexample.text(
        explained(transform("x: i32", "return reduce(umin, x | 1)", target, 64, active="full"))
    )
    assert re.search(r"more steps\n  v0 = 1 in lanes 0-36, 38-63; 0 in lane 37\n", report)


def test_two_uses_of_an_operation_on_other_operands_are_not_where_the_sides_part():
    found = explained(
        transform("p: i1", "q = !p; r = ballot(q); return r", "m = ballot(p); n = ~m; return n"), mask="0"
    )
    assert [point.label for point in found.parting] == ["r", "n"]


def test_a_parting_in_another_lane_names_that_lane():
    problem = transform("x: i32", *(f"y = {y}; return lane ? 0 : shuffle(y, 1)" for y in ("x", "x + lane")))
    assert "target: y = 1 in lane 1, with lanes 0-1 active" in counterexample.text(explained(problem))


def test_lanes_that_repeat_a_pattern_share_a_column():
    report = counterexample.text(explained(transform("x: i32", "return 0", "return lane & 2", 64, active="full")))
    assert "lane    0-1,...  2-3,...\n" in report and "2-3,... stands for lanes 2-3, 6-7, ..., 62-63\n" in report


def test_only_the_wrong_element_of_a_result_is_followed():
    problem = transform("x: i32, y: i32", *(f"a = x * 3; b = y + {k}; return (a, b)" for k in (1, 2)))
    found = explained(problem)
    assert [point.label for point in found.origins] == ["b", "y"] and found.inputs[0].remark == "does not matter"


def test_memory_and_pointers_are_shrunk_together():
    functions = (
        "define i32 @src(ptr %p) {\n%v = load i32, ptr %p\nret i32 %v\n}\ndefine i32 @tgt(ptr %p) {\nret i32 0\n}"
    )
    problem = scenes.problem(functions, 1)
    given = world(problem, "p=0x7654321000", "[0x7654321000]=987654,77")
    found = explain(problem, given, PATIENT)
    assert shown(found, "p") == ["0x1000"] and found.facts == (
        "memory starts with 1 at 0x1000 (as i32), and 0 elsewhere",
    )


def test_memory_moves_with_its_lane_and_is_shown_as_the_floats_that_it_holds():
    load = "%id = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)\n%q = getelementptr float, ptr %p, i32 %id\n"
    load += "%v = load float, ptr %q\n"
    source = f"define float @src(ptr inreg %p) {{\n{load}ret float %v\n}}\n"
    target = f"define float @tgt(ptr inreg %p) {{\n{load}%r = fneg float %v\n%c = fcmp ogt float %v, 0.0\n"
    target += "%s = select i1 %c, float %r, float %v\nret float %s\n}"
    found = explained(scenes.problem(source + target, 32), "p=0x5000", "[0x5074]:f32=12.75", mask="20-30")
    assert (found.active, found.facts) == ((0,), ("memory starts with 1.0 at 0x1000 (as f32), and 0 elsewhere",))


def test_the_stores_of_a_kernel_fold_into_a_few_columns():
    def kernel(name, limit):
        return (
            f"define amdgpu_kernel void @{name}(ptr addrspace(1) %out) {{\n"
            "%id = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)\n"
            f"%low = icmp ult i32 %id, {limit}\n%v = zext i1 %low to i32\n"
            "%p = getelementptr i32, ptr addrspace(1) %out, i32 %id\nstore i32 %v, ptr addrspace(1) %p\nret void\n}\n"
        )

    found = explained(scenes.problem(kernel("src", 8) + kernel("tgt", 12), 32, active="full"))
    assert found.wrong == (8, 9, 10, 11)
    assert re.search(r"(?m)^  lane +0-7 +8-11 +12-31$(.|\n)*^  address +0x1000\+4\*lane ", counterexample.text(found))


def test_choices_and_unknowns_are_named():
    ops = "shared flips: i1\nop any_of(x: i32) -> i32 { choose i where active[i]; return x[i] }"
    problem = transform("x: i32", "return readfirstlane(x)", "return flips ? any_of(x) : readfirstlane(x)", ops=ops)
    facts = explain(problem, decide(problem, Options()).counterexample, PATIENT).facts
    assert facts == ("the unknown 'flips' is 1", "the target chooses lane 1 on line 2 for lanes 0-1")


def holds_if(text, lanes=4):
    rewrite, *others = scenes.rewrites(text)
    problem = rewrite.build(lanes)
    return conditions(rewrite, problem, decide(problem, Options()).counterexample, others, seconds=PATIENT).sets


@pytest.mark.parametrize(
    ("body", "lanes", "expected"),
    [
        ("source { return freeze(x) } target { return x }", 4, [("x is not poison",)]),
        ("source { return x } target { assume agreed(x); return x }", 4, [("x is uniform", "x is not poison")]),
        ("source { return reduce(add, 1) } target { return lanes }", 4, [("all lanes are active",)]),
        ("source { return lane } target { return lane & 31 }", 64, [("the wave has 32 lanes",)]),
        ("source { return x } target { return x + 1 }", 4, []),
        ("require !uniform(x); source { return x } target { return readfirstlane(x) }", 4, []),
    ],
)
def test_holds_if(body, lanes, expected):
    assert list(holds_if(f"transform t(x: i32) {{ {body} }}", lanes)) == expected


def test_holds_if_gives_the_checker_another_turn_when_the_machine_is_busy():
    turns = []

    def starved_at_first(problem, options):
        turns.append(options.timeout)
        if len(turns) > 1:
            return decide(problem, replace(options, timeout=PATIENT))
        time.sleep(options.timeout)
        return Outcome("unknown")

    (rewrite,) = scenes.rewrites(
        "transform t(noundef x: i32) { source { return x } target { return x[0] } }", active="full"
    )
    problem = rewrite.build(2)
    with mock.patch("smtsem.checks.refinement.decide", starved_at_first):
        found = conditions(rewrite, problem, world(problem, "x=0,1"), seconds=1.5)
    assert (found.sets, found.complete) == ((("x is uniform",),), True) and turns[1] > turns[0]


def test_holds_if_names_other_variants():
    op = "op f(x: i32) -> i32 { variant a { return x + 1 }; variant b { return x }; variant c { return x + 2 } }"
    assert holds_if(f"{op}\ntransform t(x: i32) {{ source {{ return f(x) }} target {{ return x }} }}") == (
        ("the variant is f=b",),
    )


def test_a_table_without_runs_wraps_at_the_width():
    problem = transform("x: i32", "return x", "return x + 1", 64)
    given = world(problem, noise("x"))
    lines = counterexample.text(explain(problem, given, seconds=0)).splitlines()
    assert max(map(len, lines)) <= counterexample.WIDTH
    assert [word for line in lines if line.startswith("  lane") for word in line.split()[1:]] == list(
        map(str, range(64))
    )


def test_names_stay_text_in_markdown_and_on_a_terminal():
    name = '%"a|`b<i>\\1b[2J"'
    problem = scenes.problem(
        f"define i32 @src(i32 {name}) {{\nret i32 {name}\n}}\n"
        f"define i32 @tgt(i32 {name}) {{\nret i32 1 ; \x1b[2J `x`\n}}"
    )
    found = explained(problem)
    assert "\x1b" not in counterexample.text(found) + counterexample.markdown(found)
    assert "\x1b[1;31m" in counterexample.text(found, colour=True)
    rows = [line for line in counterexample.markdown(found).splitlines() if line.startswith("|")]
    assert {row.replace("\\|", "").count("|") for row in rows} == {4} and "<i>" not in "".join(rows)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("assume agreed(x); return x", "has UB on line 2 of my.spec:"),
        ("choose k where active[k]; return x[k]", "on line 2 of my.spec for"),
        ("use(x); return x", "reaches use on line 2 of my.spec,"),
    ],
)
def test_a_line_of_another_file_is_cited_with_that_file(tmp_path, monkeypatch, body, said):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my.spec").write_text(f"op mine(x: i32) -> i32 {{\n{body}\n}}\n")
    text = 'import "my.spec"\ntransform t(x: i32) { source { return x } target { return mine(x) } }'
    assert said in " ".join(smtsem("check", "-", "--lanes", 2, "--no-holds-if", stdin=text).out.split())
