import struct
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smtsem.errors import NeedsSize
from smtsem.ir.types import F16, F32, F64
from smtsem.lowering.speclang.compile_time import float_bits
from tests.support.specs import both_sides, build, execute, returned, verdict

MINUS_ONE = 0xFFFF_FFFF


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2 * 3", 7),
        ("1 << 2 + 1", 8),
        ("6 & 3 | 8 ^ 1", 11),
        ("10 - 3 - 2", 5),
        ("-7 / 2", 0xFFFF_FFFD),
        ("-7 % 2", MINUS_ONE),
        ("~0 >> 4", MINUS_ONE),
        ("(1 << 40) >> 38", 4),
        ("0x1F + 0b11 + 1_000", 1034),
        ("lshr(-1, 28)", 15),
        ("1 < 2 == 2 < 3", 1),
        ("true || false && false", 1),
        ("false ? 1 : true ? 2 : 3", 2),
        ("1 +\n 2\n + 3", 6),
        ("false\n ? 1\n : 2", 2),
        ("3 in 1..3 && !(3 in 1..<3) && 5 in (1, 4..6)", 1),
        ("match (5) { 1, 2 => 10; 3..5 => 20; else => 30 }", 20),
        ("match (9) {\n 1 => 10\n else => 30\n}", 30),
        ("add_nsw(0x7FFFFFFF, 1)", None),
        ("add_nuw_nsw(1, 1)", 2),
        ("lshr_exact(3, 1)", None),
        ("or_disjoint(3, 1)", None),
        ("trunc_nuw(256, i8)", None),
        ("zext_nneg(-1, i64)", None),
        ("zext_nneg(-1, i32)", None),
        ("ult_samesign(-1, 1)", None),
        ("icmp(ugt, -1, 1)", 1),
        ("sext(trunc(255, i8), i16)", 0xFFFF),
        ("resize(0x1234, i8)", 0x34),
        ("(log2(64), ctlz(1), cttz(0), ctpop(7))", (6, 31, 32, 3)),
        ("(bit(4, 2), bit(4, 1), bit(-1, 32))", (1, 0, 0)),
        ("concat(trunc(1, i4), trunc(2, i4))", 0x21),
        ("1.5 + 1", 0x4020_0000),
        ("-0.0", 0x8000_0000),
        ("(0.0 == -0.0, same(0.0, -0.0), nan == nan, nan != nan)", (1, 0, 0, 1)),
        ("(fcmp(ult, nan, 1e8), ult(nan, 1.0), is_nan(inf), fabs(-2.0) > 1)", (1, 1, 0, 1)),
        ("fptosi(fptrunc(fpext(-2.5, f64), bf16), i8)", 0xFE),
        ("bitcast(sitofp(-1, f16), i16)", 0xBC00),
        ("bitcast(0x01020304, <2 x i16>)", (0x0304, 0x0102)),
        ("[1, 2] * 3 + [0, 1]", (3, 7)),
        ("insertelement([1, 2, 3], 9, 1).1 + extractelement([4, 5], 1)", 14),
        ("[true, false] ? [1, 2] : [3, 4]", (1, 4)),
        ("((1, 2), 3).0.1", 2),
        (
            "(width(<4 x f16>), length(<4 x f16>), width(element(<4 x f16>)), width(int(7)), width(mask))",
            (64, 4, 16, 7, 4),
        ),
        ("(is_float(<2 x f32>), is_vector(i8), typeof(1 < 2) == i1, f32 in (f16, f64))", (1, 0, 1, 0)),
        ("(identity(smin, i8), identity(and, i4), identity(fadd, f16), zero(f64))", (127, 15, 0x8000, 0)),
        ("(is_poison([1, poison]), identical(poison, poison), identical(1, poison))", (1, 1, 0)),
        ("poison && false", None),
        (" + ".join(["lane"] * 2000), 0),
    ],
    ids=lambda value: str(value)[:40],
)
def test_value(text, expected):
    assert returned(f"return {text}", active=[0]) == [expected]


def test_operators_on_values_are_signed():
    x = [0xFF, 0xF9, 7, None]
    assert returned("return x < 0, x >> 1, x / 2, x % 2", "x: i8", x=x) == [
        (1, 0xFF, 0, 0xFF),
        (1, 0xFC, 0xFD, 0xFF),
        (0, 3, 3, 1),
        (None,) * 4,
    ]


def test_logical_operators_stop_poison_and_bitwise_ones_do_not():
    rows = returned("return p && q, p & q, p || q, p | q", "p: i1, q: i1", active=[0, 1], p=[0, 1], q=[None, None])
    assert rows == [(0, None, None, None), (None, None, 1, None)]


def test_literals_take_their_type_through_a_select():
    assert returned("return x + (c ? -1 : 2 * 3)", "x: i8, c: i1", active=[0, 1], x=[0, 0], c=[1, 0]) == [255, 6]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x[2]", [30, 30, 30]),
        ("x[lane + 1]", [None, 40, None]),
        ("7[lane + 1]", [None, 7, None]),
        ("active[lane + 1]", [0, 1, 0]),
        ("exited[1]", [1, 1, 1]),
        ("fold(add, x[k] for k in active where k <= lane)", [10, 40, 80]),
        ("fold(umax, x for k in active)", [10, 30, 40]),
        ("fold(add, k for k in lanes)", [6, 6, 6]),
        ("fold(add, [x[k], 1] for k in active)", [(80, 3)] * 3),
        ("fold(add, count(j in active where j < k) for k in active)", [3, 3, 3]),
        ("exists(x[k] > x for k in active)", [1, 1, 0]),
        ("forall(x[k] > 0 for k in lanes)", [None] * 3),
        ("gather(x[k] > 10 for k in active)", [0b1100] * 3),
        ("gather<i16>(trunc(k, i4) for k in active)", [0x3200] * 3),
        ("first(k in active where x[k] > x)", [2, 3, 4]),
        ("count(active)", [3, 3, 3]),
        ("readfirstlane(x)", [10, 10, 10]),
        ("readlane(x, 3)", [40, 40, 40]),
        ("readlane(x, lane)", [None] * 3),
        ("shuffle(x, lane ^ 1)", [None, 40, 30]),
        ("(ballot(x != 30), any(x == 30), all(x == 30))", [(0b1001, 1, 0)] * 3),
        ("(uniform(x), uniform(x[1]), agreed(x[1]), agreed(x[0]))", [(0, 1, 0, 1)] * 3),
        ("(reduce(umin, x), scan(add, x), exclusive_scan(add, x))", [(10, 10, 0), (10, 40, 10), (10, 80, 40)]),
        ("fptosi(exclusive_scan(fadd, sitofp(x, f32)), i32)", [0, 10, 40]),
    ],
)
def test_across_lanes(text, expected):
    assert returned(f"return {text}", "x: i32", active=[0, 2, 3], x=[10, 20, 30, 40]) == expected


def test_uniformity_of_floats_is_by_bits():
    assert returned("return uniform(x)", "x: f32", active=[0, 1], x=[0, 1 << 31]) == [0, 0]
    assert returned("return agreed(x)", "x: f32", active=[0, 1], x=[0x7FC0_0000] * 2) == [1, 1]


@given(st.floats(allow_nan=False, min_value=-65519, max_value=65519))
def test_float_literals_round_to_nearest_even(number):
    for format_, code in ((F16, "e"), (F32, "f"), (F64, "d")):
        assert float_bits(number, format_) == int.from_bytes(struct.pack(f">{code}", number))


@pytest.mark.parametrize(
    "text",
    [
        "ballot(c) != 0",
        "(ballot(c) & ballot(d)) ^ ballot(true) | 1",
        "resize(ctpop(ballot(c)), i32)",
        "zext(ballot(c), i128)",
        "bit(ballot(c), lane + 1)",
        "ult(ballot(c), readfirstlane(ballot(d)))",
        "c ? ballot(d) : 0",
        "bit(ballot(c && poison), 100)",
        "lane < lanes - 1",
    ],
)
@pytest.mark.parametrize("lanes", [1, 5, 128])
def test_what_is_compiled_for_every_size_means_the_same_at_each(text, lanes):
    spec = both_sides(f"return {text}", "c: i1, d: i1")
    inputs = {"c": [k % 3 != 1 for k in range(lanes)], "d": [k % 2 for k in range(lanes)]}
    generic = execute(replace(build(spec, None), lanes=lanes), **inputs)
    assert generic.returned == execute(build(spec, lanes), **inputs).returned


@pytest.mark.parametrize(
    "body",
    [
        "return ~ballot(c)",
        "return ballot(c) + 1",
        "return ballot(c) < 0",
        "return ballot(c) == 2",
        "return ballot(c) == -1",
        "return zext(ballot(c), i64)",
        "return sext(ballot(c), i256)",
        "return ctlz(ballot(c))",
        "return freeze(ballot(c))",
        "return reduce(and, ballot(c))",
        "return resize(lane, mask)",
        "return width(mask)",
        "return mask == i32",
        "choose m: mask; return m",
        "use(ballot(c)); use(zext(ballot(c), i128))",
        "if (lanes > 4) { use(c) }",
        "return lanes == 4 ? 1 : udiv(1, 0)",
        "for i in 0..<log2(lanes) { use(c) }",
        "if (half() == 16) { use(c) }",
    ],
)
def test_what_depends_on_the_size_asks_for_one(body):
    spec = both_sides(body, "c: i1", "op half() -> i32 { return lanes / 2 }")
    with pytest.raises(NeedsSize):
        build(spec, None)
    assert build(spec, 32).lanes == 32


def test_a_shared_unknown_is_one_function_for_both_sides():
    spec = """
    shared f(x: i8) -> i8
    shared g(x: i8) -> i8
    op small(x: i8) -> i8 { require ult(f(x), 4); return f(x) }
    transform t(noundef x: i8) { source { return SOURCE }; target { return TARGET } }
    """
    assert verdict(spec.replace("SOURCE", "f(x)").replace("TARGET", "f(x + 0)")) == "proved"
    assert verdict(spec.replace("SOURCE", "f(x)").replace("TARGET", "g(x)")) == "refuted"
    assert verdict(spec.replace("SOURCE", "small(x)").replace("TARGET", "small(x) & 3")) == "proved"


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("choose each v: i8", "choose v: i8", "proved"),
        ("choose v: i8", "choose each v: i8", "refuted"),
        ("choose v: i8 where v < 4", "v: i8 = 3", "proved"),
        ("choose v: i8 where v < 4", "v: i8 = 4", "refuted"),
        ("choose each v where v >= lane", "v = lanes - 1", "proved"),
        ("choose v where active[v]", "v = 0", "refuted"),
        ("choose v: <2 x i4>", "v: <2 x i4> = [1, 2]", "proved"),
    ],
)
def test_choices(source, target, expected):
    assert verdict(f"transform t() {{ source {{ {source}; use(v) }}; target {{ {target}; use(v) }} }}") == expected
