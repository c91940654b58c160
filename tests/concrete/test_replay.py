"""The judge of counterexamples."""

import random
from itertools import islice

import pytest

from smtsem.interpreter import compare
from smtsem.interpreter.interpreter import run
from smtsem.interpreter.replay import replay
from smtsem.interpreter.sampling import worlds
from smtsem.ir import names
from tests.support import scenes
from tests.support.scenes import transform, world


def judged(params, source, target, *assignments, mask="all", **options):
    problem = transform(params, source, target, **options)
    return replay(problem, world(problem, *assignments, mask=mask), fuel=20_000)


@pytest.mark.parametrize(
    ("source", "target", "status", "reason"),
    [
        ("return x", "return x + 1", "refuted", compare.VALUE),
        ("return x", "return x << 32", "refuted", compare.POISON),
        ("return x << 32", "return x", "matched", ""),
        ("return x", "return x / x", "refuted", compare.UB),
        ("return x / x", "return 7", "matched", "division by zero"),
        ("use(x)", "use(x); use(x)", "refuted", compare.OBSERVATIONS),
        ("use(x)", "use(zext(x, i64))", "refuted", compare.OBSERVATIONS),
        ("use(x)", "if (x & 1) { use(x) } else { use(x) }", "matched", ""),
        ("use(x)", "while (x == 1) { }", "refuted", compare.HANG),
        ("while (x == 2) { }", "while (x == 1) { }", "matched", "both sides hang"),
        ("while (x == 2) { }", "use(x)", "doubtful", "the source hangs and the target does not"),
        ('doubt x == 1, "a guess"; return x', "return 0", "doubtful", "a guess"),
        ('doubt x == 9, "a guess"; return x', "return 0", "refuted", compare.VALUE),
        ("use(x)", 'if (x == 1) { unsupported "one" }', "declined", "one"),
        ("assume x != 1", 'if (x == 1) { unsupported "one" }', "matched", None),
        ("use(x)", "while (x != 0) { x += 1 }", "doubtful", None),
    ],
)
def test_outcomes(source, target, status, reason):
    found = judged("x: i32", source, target, "x=lane")
    assert found.status == status and reason in (None, found.reason)


def test_a_world_outside_the_precondition_or_the_allowed_masks_refutes_nothing():
    problem = scenes.problem(
        "transform t(x: i32) { require x > 0; source { return x } target { return 0 } }", active="prefix"
    )
    assert replay(problem, world(problem, "x=1,1,1,0")).status == "matched"
    given = world(problem, "x=1,1,1,0", mask="0-2")
    assert replay(problem, given).status == "refuted"
    del given.tables[names.ACTIVE][(1,)]
    assert replay(problem, given).status == "matched"


def test_choices_in_each_of_64_lanes_do_not_multiply():
    source = "a = freeze(x); b = freeze(x); use(a ^ b); use(a + 1)"
    found = judged("x: i2", source, "use(trunc(lane, i2)); use(trunc(lane >> 2, i2))", "x=poison", lanes=64)
    assert found.status == "matched"
    found = judged("x: i2", "return freeze(x) & freeze(x) & 1", "return lane == 63 ? 2 : 0", "x=poison", lanes=64)
    assert (found.status, found.mismatch.lane) == ("refuted", 63) and found.runs <= 16


def test_a_wide_choice_leaves_the_answer_open_only_if_it_matters():
    assert judged("x: i32", "return freeze(x) & 1", "return 2", "x=poison").status == "open"
    assert judged("x: i32", "use(freeze(x) & 1); use(1)", "use(2); use(3)", "x=poison").status == "refuted"
    assert judged("x: i32", "use(freeze(x))", "use(12345 + lane)", "x=poison").status == "matched"


def test_a_wide_choice_is_no_help_against_poison_unless_it_can_make_poison():
    assert judged("x: i32", "return freeze(x) + 1", "return x", "x=poison").status == "refuted"
    assert judged("x: i32", "return freeze(x) == 77 ? x : 0", "return x", "x=poison").status == "open"


def test_a_choice_that_could_cause_ub_is_never_passed_over():
    assert judged("x: i2", "assume freeze(x) != 3; use(1)", "use(2)", "x=poison").status == "matched"
    assert judged("x: i32", "y = 1 / (freeze(x) ^ 77); use(1)", "use(2)", "x=poison").status == "open"


def test_the_source_may_pick_any_nan_that_langref_allows():
    source = "return bitcast(x + 1.0, i32)"
    assert judged("x: f32", source, "return 0xffc00001", "x=nan:0x7f800001").status == "matched"
    assert judged("x: f32", source, "return 0xffc00002", "x=nan:0x7f800001").status == "refuted"


@pytest.mark.parametrize(
    ("result", "status"), [("0.0", "matched"), ("1.0", "matched"), ("2.0", "matched"), ("3.0", "refuted")]
)
def test_the_source_may_sum_in_any_order(result, status):
    assert judged("x: f32", "return reduce(fadd, x)", f"return {result}", "x=1e8,1,-1e8,1").status == status


def some_choice_matches(problem, given, most=300):
    """Tries every sequence of choices, with no pruning. None if `most` of them do not settle it."""
    target, prefixes = run(problem, "target", given), [[]]
    for _ in range(most):
        prefix, made = prefixes.pop(), []

        def choose(_, options, prefix=prefix, made=made):
            if len(made) >= len(prefix):
                prefixes.extend([*made, value] for value in options.values[1:])
            made.append(prefix[len(made)] if len(made) < len(prefix) else options.values[0])
            return made[-1]

        source = run(problem, "source", given, chooser=choose)
        if source.status == "ub" or not compare.mismatches(source, target):
            return True
        if not prefixes:
            return False
    return None


def random_body(rng):
    forms = [
        "A = freeze(B)",
        "A = freeze(B) & C",
        "A = freeze(A << B)",
        "A = B + C",
        "A = add_nuw(B, C)",
        "A = B << C",
        "A = B[zext(C, i32)]",
        "A = freeze(B) == 2 ? poison : freeze(C)",
        "A = B == 1 ? C : A",
        "A = B[lane ^ 1]",
        "A = reduce(xor, B)",
        "A = fold(add, B[k] for k in active where C[k] == 0)",
        "if (freeze(B) == 1) { A = C; use(B) }",
        "if (lane == 0) { choose i where active[i] | (i == 1); A = trunc(i, i2) }",
        "assume freeze(B == 3 && C == 2) == false",
        "use(B)",
    ]
    lines = ["".join(rng.choice("xy") if char in "ABC" else char for char in rng.choice(forms)) for _ in range(3)]
    return "; ".join(["x = freeze(x)", *lines, "return x ^ freeze(y)" if rng.random() < 0.3 else "return x"])


def test_backjumping_agrees_with_trying_every_choice():
    rng, searched = random.Random(1), {True: 0, False: 0}
    for _ in range(300):
        source = random_body(rng)
        target = rng.choice(
            [source.replace("freeze(x);", "freeze(x) + 1;", 1), random_body(rng), source + " + 1", source + " + poison"]
        )
        problem = transform("x: i2, y: i2", source, target, lanes=2)
        for _ in range(2):
            given = world(problem, *(f"{name}={','.join(rng.choices(['poison', '1', '2'], k=2))}" for name in "xy"))
            if (expected := some_choice_matches(problem, given)) is None:
                continue
            found = replay(problem, given, budget=100_000)
            assert found.status == ("matched" if expected else "refuted"), (source, target, given)
            searched[expected] += found.runs > 1
    assert min(searched.values()) > 20


def llvm(params, source, target, lanes=2):
    declarations = (
        "declare void @g() nounwind willreturn\ndeclare void @c() convergent memory(inaccessiblemem: write)\n"
    )
    functions = (f"define i32 @{name}({params}) {{\n{body}\n}}\n" for name, body in (("src", source), ("tgt", target)))
    return scenes.problem(declarations + "".join(functions).replace("; ", "\n"), lanes)


STORE, LOAD, CALL = "store i32 %x, ptr %p; ", "%v = load i32, ptr %p; ", "call void @g(); "
APART, SAME = "p=0x1000+4*lane", "p=0x1000"


@pytest.mark.parametrize(
    ("source", "target", "p", "status"),
    [
        (STORE + LOAD + "ret i32 %v", STORE + "ret i32 %x", APART, "matched"),
        (STORE + LOAD + "ret i32 %v", STORE + "ret i32 %x", SAME, "doubtful"),
        (STORE + "ret i32 0", "ret i32 0", APART, "refuted"),
        (LOAD + "store i32 %v, ptr %p; ret i32 0", "ret i32 0", APART, "matched"),
        (STORE + "ret i32 0", "store i32 2, ptr %p; ret i32 0", SAME, "matched"),
        (STORE + "ret i32 0", "store i32 3, ptr %p; ret i32 0", SAME, "refuted"),
        (STORE + CALL + STORE + "ret i32 0", CALL + STORE + "ret i32 0", APART, "refuted"),
        (STORE + CALL + LOAD + "ret i32 %v", STORE + CALL + "ret i32 %x", APART, "refuted"),
        (STORE + CALL + LOAD + "ret i32 %v", STORE + CALL + "ret i32 %x", SAME, "refuted"),
    ],
)
def test_memory(source, target, p, status):
    problem = llvm("ptr %p, i32 %x", source, target)
    assert replay(problem, world(problem, p, "x=1,2")).status == status


def test_noalias_memory_outlasts_a_call_and_may_not_be_overlapped():
    problem = llvm("ptr noalias %p, i32 %x", STORE + CALL + LOAD + "ret i32 %v", STORE + CALL + "ret i32 %x")
    assert replay(problem, world(problem, APART, "x=1,2")).status == "matched"
    problem = llvm("ptr noalias %p, ptr %q, i32 %x", STORE + "%v = load i32, ptr %q; ret i32 0", "ret i32 1")
    assert replay(problem, world(problem, APART, "q=0x1000+4*lane")).source.status == "ub"
    assert replay(problem, world(problem, APART, "q=0x2000")).status == "refuted"


def arms(then, otherwise):
    return f"br i1 %c, label %a, label %b; a:; {then}; b:; {otherwise}"


def test_the_mask_of_a_convergent_call_is_observed():
    problem = llvm("i1 noundef %c", "call void @c(); ret i32 0", arms(*["call void @c(); ret i32 0"] * 2))
    assert replay(problem, world(problem, "c=1")).status == "matched"
    assert replay(problem, world(problem, "c=0,1")).mismatch.what == "mask"


def test_the_order_of_two_arms_refutes_nothing():
    call, load = CALL + "ret i32 0", LOAD + "ret i32 %v"
    problem = llvm("i1 %c, ptr %p", arms(call, load), LOAD + arms(call, "ret i32 %v"))
    assert replay(problem, world(problem, "c=1,0", SAME, "[0x1000]=5")).status == "doubtful"


def test_the_first_sampled_world_is_benign_and_all_are_repeatable():
    problem = llvm(
        "ptr %p, ptr %q, i32 %x",
        "%v = load i32, ptr %q; %d = sdiv i32 %v, %x; " + STORE + "ret i32 %d",
        "ret i32 0",
        64,
    )
    first = next(worlds(problem, 64))
    assert len(first.active) == 64 and run(problem, "source", first).status == "returned"
    tables = [[w.tables for w in islice(worlds(problem, 64, seed), 12)] for seed in (5, 5, 6)]
    assert tables[0] == tables[1] != tables[2]


@pytest.mark.parametrize("active", ["any", "full", "prefix"])
@pytest.mark.parametrize("lanes", [1, 3, 64])
def test_sampled_worlds_suit_the_problem(active, lanes):
    problem = transform("uniform u: f16, noundef v: <2 x i7>", "return v", lanes=lanes, active=active)
    for given in islice(worlds(problem, lanes), 40):
        result = run(problem, "source", given)
        assert result.status == "returned" and all(0 <= x < 128 for row in result.returned.values() for x in row)


@pytest.mark.parametrize(
    ("params", "source", "target"),
    [
        ("x: i32", "return x", "return readfirstlane(x)"),
        ("x: i32", "return x", "return x == 0x1234567 ? 0 : x"),
        ("x: i32", "return x + 1 > x", "return true"),
        ("x: i32", "return freeze(x)", "return x"),
        ("x: f32", "return x + 0.0", "return x"),
        ("x: f32", "return x == x", "return true"),
        ("x: i32", "return reduce(add, 1)", "return lanes"),
    ],
)
def test_sampling_finds_easy_counterexamples_early(params, source, target):
    problem = transform(params, source, target, lanes=64)
    assert any(replay(problem, given).status == "refuted" for given in islice(worlds(problem, 64), 10))


def test_regions_that_overlap_in_the_target_alone_make_no_counterexample():
    params = "ptr noalias noundef dereferenceable(4) %p, ptr noundef dereferenceable(4) %q"
    store = "store i32 1, ptr %p; "
    problem = llvm(params, store + "ret i32 0", "%v = load i32, ptr %q; " + store + "ret i32 1", lanes=1)
    assert replay(problem, world(problem, "p=0x1000", "q=0x1000")).status == "matched"
    assert replay(problem, world(problem, "p=0x1000", "q=0x2000")).status == "refuted"
