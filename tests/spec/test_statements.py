import pytest

from smtsem.errors import Source, Unsupported
from smtsem.ir import flow
from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder
from smtsem.ir.problem import Settings
from smtsem.ir.types import I32, I64, Pointer, Struct
from smtsem.lowering.speclang.library import Library
from tests.support.specs import both_sides, build, execute, returned, verdict


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("if (lane & 1) { r = ballot(true) } else { r = 0 }; return r", [0, 10, 0, 10]),
        (
            "if (lane == 0) { r = 1 }\nelse if (lane == 1) { r = 2 }\nelse { r = 3 }\nreturn r + count(active)",
            [5, 6, 7, 7],
        ),
        ("if (lane == 1) { return 0 }; return ballot(true)", [13, 0, 13, 13]),
        ("if (lane < 2) { if (lane == 0) { return 0 } }; return ballot(true)", [0, 14, 14, 14]),
        ("i = 0; while (i < lane) { i += 1 }; return i * 16 + count(active)", [4, 20, 36, 52]),
        ("i = 0; while (true) { if (i >= lane / 2) { r = ballot(true); break }; i += 1 }; return r", [3, 3, 12, 12]),
        ("i = 0; while (true) { if (i >= lane / 2) { break }; i += 1 }; return ballot(true)", [15] * 4),
        (
            "i = 0; s = 0; while (i < 4) { i += 1; if (i > lane) { continue }; s += count(active) }; return s",
            [0, 3, 5, 6],
        ),
        ("a = 1; b = 2; i = 0; while (i < lane) { a, b = b, a; i += 1 }; return a", [1, 2, 1, 2]),
        ("s = 0; for d in (1, 2, 4) { s += d }; for i in 1..3 { s *= i }; return s", [42] * 4),
        ("s = 0; for i in 0..<9 { if (i == 3) { break }; if (i == 1) { continue }; s += 1 }; return s", [2] * 4),
        ("s = 0; for i in 0..<3 { if (i == lane) { break }; s += count(active) }; return s", [0, 3, 5, 6]),
        ("x = lane; for step in 0..<log2(lanes) { x += x[lane ^ (1 << step)] }; return x", [6] * 4),
        ("(v, _) = (lane, false); const two = 2; v <<= two; return v", [0, 4, 8, 12]),
        ("i = 0; while (true) if (i == lane) break else i += 1; return i", [0, 1, 2, 3]),
        ("x: i8 = 1; x = 255; return x + 1", [0] * 4),
        ("r = poison; if (lane == 1) { r = trunc(lane, i8) }; return r", [None, 1, None, None]),
        ("match (lanes) { 2 => return 1; 4, 8 => { return 2 } }", [2] * 4),
    ],
)
def test_control_flow(body, expected):
    assert returned(body) == expected


def test_lanes_rejoin_after_an_op_returns():
    op = "op f() -> i32 { if (lane < 2) { return 0 }; return count(active) }"
    assert returned("return f() * 10 + count(active)", before=op) == [4, 4, 24, 24]


def test_a_transform_is_a_kernel():
    assert returned("if (lane == 3) { return false }; return exited[3]") == [1, 1, 1, 0]


@pytest.mark.parametrize("body", ["if (c) { }", "while (c) { break }", "assume c", 'if (c) { unsupported "x" }'])
def test_deciding_on_poison_is_ub(body):
    assert execute(build(both_sides(body, "c: i1")), active=[0], c=[None]).status == "ub"


OPS = """
const TWO = ONE + ONE
const ONE = 1
op rotate<T>(x: T, const by: i32 = ONE, const way: left | right = left) -> T {
  return x[(way == left ? lane + by : lane - by) & (lanes - 1)]
}
op twice<T>(const F: op, x: T) -> T { return F(F(x)) }
op power(x: i32, const n: i32) -> i32 { return n == 0 ? 1 : x * power(x, n - 1) }
op pack(const a: i32, const b: i32) -> i32 { return a + 4 * b }
op my.ballot<R>(p: i1) -> R { return gather<R>(p[k] for k in active) }
op swap<A, B>(pair: (A, B)) -> (B, A) { return pair.1, pair.0 }
op sum<N, T>(v: <N x T>) -> T { total = zero(T); for i in 0..<N { total += extractelement(v, i) }; return total }
op around(x: i32) -> i32 { x += 1; variant a { x *= 2 }; variant b { x *= 3 }; return x + 1 }
"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("rotate(lane)", [1, 2, 3, 0]),
        ("rotate(lane, TWO)", [2, 3, 0, 1]),
        ("rotate(lane, way = right)", [3, 0, 1, 2]),
        ('rotate((lane, true), 1, "right").0', [3, 0, 1, 2]),
        ("rotate(lane, pack(-1, 1))", [3, 0, 1, 2]),
        ("twice(rotate, lane)", [2, 3, 0, 1]),
        ("twice(ctpop, lane + 4)", [1, 1, 1, 2]),
        ("power(lane, 3)", [0, 1, 8, 27]),
        ("my.ballot<i2>(true)", [3] * 4),
        ("my.ballot(true) + trunc(lane, i3)", [7, 0, 1, 2]),
        ("rotate(255) + trunc(lane, i8)", [255, 0, 1, 2]),
        ("swap((lane, true))", [(1, lane) for lane in range(4)]),
        ("sum([lane, 1, 2])", [3, 4, 5, 6]),
        ("around(lane)", [3, 5, 7, 9]),
    ],
)
def test_ops(text, expected):
    assert returned(f"return {text}", before=OPS) == expected


def test_only_the_arm_that_is_taken_is_compiled():
    op = """op f(const n: i32) { if (n == 1) { open "one on {chip}" } else { unsupported "control {n:x}" } }"""
    (assumption,) = build(both_sides("f(1)", before=op), chip="gfx942").assumptions
    assert assumption.text == "one on gfx942"
    with pytest.raises(Unsupported, match="control 0x110"):
        build(both_sides("f(0x110)", before=op))


@pytest.mark.parametrize(
    "body",
    [
        'if (x == 3) { unsupported "three" }',
        'if (x != 3) { return }; unsupported "three"',
        'if (x == 3) { use(x); unsupported "three" }',
    ],
)
def test_unsupported_under_a_condition_needs_an_input_that_gets_there(body):
    assert verdict(both_sides(body, "noundef x: i8")) == "unsupported"
    assert verdict(both_sides(body, "noundef x: i8").replace("source", "require x != 3\nsource")) == "proved"


def test_a_doubt_can_prove_but_not_refute():
    spec = "transform t(x: i8) { source { doubt true; return x }; target { return TARGET } }"
    assert [verdict(spec.replace("TARGET", target)) for target in ("x + 0", "x + 1")] == ["proved", "unknown"]


@pytest.mark.parametrize(
    ("chip", "expected"),
    [
        (None, (0, 0, 0, 0)),
        ("gfx9", (9, 0x900, 0, 0)),
        ("gfx90a:xnack-", (9, 0x90A, 0, 1)),
        ("gfx1250", (12, 0x1250, 0, 0)),
        ("gfx10-3-generic", (10, 0x1030, 0, 0)),
        ("sm_100a", (0, 0, 100, 0)),
    ],
)
def test_chip_queries(chip, expected):
    problem = build(both_sides('return chip.gfx, chip.model, chip.sm, chip in (gfx90a, "gfx942")'), chip=chip)
    assert execute(problem).returned[0] == expected


def test_traces_get_the_users_names():
    problem = build(both_sides("y = f(readfirstlane(x))", "x: i32", "op f(a: i32) -> i32 { b = a + 1; return b }"))
    notes = [i for i in flow.walk(flow.instructions(problem.source.body)) if isinstance(i, n.Note)]
    assert [(note.name, note.loc.line) for note in notes] == [("a", 1), ("b", 1), ("y", 4)]


def test_only_monotone_functions_are_marked_as_the_librarys():
    problem = build(both_sides("use(uniform(x), agreed(x), readlane(x, x))", "x: i32"))
    calls = [instr.function for instr in flow.instructions(problem.source.body) if isinstance(instr, n.Call)]
    assert {function.name: function.library for function in calls} == {
        "uniform": False,
        "agreed": False,
        "readlane": True,
    }


def test_readers_can_move_any_type_and_share_specialisations():
    library, b = Library(Settings(), 4, None), Builder("f")
    type_ = Struct((Pointer(1), I32))
    x = b.param(type_)
    assert [library.call(b, "readfirstlane", [x]).type for _ in range(2)] == [type_, type_]
    assert b.instrs[0].function is b.instrs[1].function


def test_a_users_library_comes_first():
    own = Source("own.spec", "op readfirstlane<R>(const how: a | b) -> R { return how == a ? 1 : 2 }")
    library = Library(Settings(libraries=(own,)), 4, None)
    assert library.call(Builder("f"), "readfirstlane", ["b"], I64) == n.Value(I64, (n.Const(64, 2),))
    assert library.has("ballot") and not library.has("no.such.op")
