"""Runs whose results are worked out from the semantics."""

import itertools

import pytest

from smtsem.interpreter.interpreter import run
from smtsem.interpreter.lanes import operation
from smtsem.ir import integers
from tests.support.scenes import transform, world


def ran(source, *assignments, mask="all", params="x: i32", trace=False, **options):
    problem = transform(params, source, **options)
    return run(problem, "source", world(problem, *assignments, mask=mask), trace, fuel=5000)


def returned(*args, **options):
    """A traced run takes other paths through folds, so both are asked."""
    plain, traced = (ran(*args, trace=trace, **options) for trace in (False, True))
    assert plain.status == "returned" and plain.returned == traced.returned
    return [value for (value,) in plain.returned.values()]


@pytest.mark.parametrize(
    ("source", "mask", "expected"),
    [
        ("return x[lane + 1]", "0-1,3", [6, None, None]),
        ("return readfirstlane(x)", "2-3", [7, 7]),
        ("return scan(add, x)", "0,2-3", [5, 12, 20]),
        ("return exclusive_scan(mul, x)", "all", [1, 5, 30, 210]),
        ("return reduce(smin, 6 - x)", "1-3", [2**32 - 2] * 3),
        ("return fold(smax, x[k] for k in active where k > 9)", "0", [2**31]),
        ("return count(k in active where x[k] < x)", "all", [0, 1, 2, 3]),
        ("return fold(add, count(j in active where j < k) for k in active)", "all", [6] * 4),
        ("return first(k in active where x[k] > x)", "all", [1, 2, 3, 4]),
        ("return ballot(x != 6)", "0-2", [5] * 3),
        ("y = x == 6 ? poison : x; return fold(add, y[k] for k in active where k <= lane)", "0-2", [5, None, None]),
        ("y = 0; if (x & 1) { y = reduce(add, x) } else { y = readfirstlane(x) }; return y", "all", [12, 6, 12, 6]),
        ("y = 0; while (x > 5) { y += count(k in active where true); x -= 1 }; return y", "all", [0, 3, 5, 6]),
        ("y = 0; while (true) { y = readfirstlane(x); if (y == x) { break } }; return y", "1-3", [6, 7, 8]),
        ("if (lane == 1) { return 9 }; return count(k in exited where true)", "0-2", [2, 9, 2]),
        ("y = 0; if (x != 6) { y = 12 / (x - 6) }; return y", "1-3", [0, 12, 6]),
    ],
)
def test_values(source, mask, expected):
    assert returned(source, "x=5,6,7,8", mask=mask) == expected


def test_whole_wave_code_sees_the_inactive_lanes():
    ops = "op wwm<T>(whole y: T) -> T { return y }\nop fill(outside x: i32) -> i32 { return enclosing[lane] ? x : 100 }"
    assert returned("return wwm(reduce(add, fill(x)))", "x=5,6,7,8", mask="0,3", ops=ops) == [213, 213]


@pytest.mark.parametrize(
    ("source", "x", "status", "lane"),
    [
        ("return 1 / x", "1,1,0,0", "ub", 2),
        ("return x / -1", "1,poison,1,1", "ub", 1),
        ("if (x) { use(1) }", "0,0,0,poison", "ub", 3),
        ("assume x < 3", "lane", "ub", 3),
        ('if (x == 2) { unsupported "two" }', "lane", "declined", 2),
        ("choose i where i > x; return i", "3", "empty choice", 0),
        ("while (x == 1) { use(x) }", "0,1,0,1", "hang", 1),
        ("while (x != 0) { x ^= 3 }", "0,3,1,0", "hang", 2),
        ("i = 0; while (x != 0) { i += 1 }; return i", "1", "hang", 0),
        ("while (x != 0) { x += 1 }", "1", "cutoff", 0),
    ],
)
def test_stops(source, x, status, lane):
    result = ran(source, f"x={x}")
    assert (result.status, result.lane, result.loc.line) == (status, lane, 3)


def test_a_long_loop_is_no_hang():
    assert returned("i = 0; while (i < x) { i += 1 }; return i", "x=0,1,100,200") == [0, 1, 100, 200]


def test_inactive_lanes_do_not_hide_a_hang():
    assert ran("i = 0; while (i != 1) { i += x }", "x=0,2,2,2", mask="0").status == "hang"


def test_choices_come_from_the_world_and_only_where_they_matter():
    problem = transform("x: i32", "return freeze(x)")
    given = world(problem, "x=1,poison,3,4")
    ((choice, _),) = run(problem, "target", given).choices
    given.tables[choice.name] = {(0,): 8, (1,): 9}
    assert run(problem, "target", given).returned == {0: (1,), 1: (9,), 2: (3,), 3: (4,)}


def test_a_choice_that_is_not_allowed_means_the_lowest_that_is():
    assert returned("choose i where active[i]; return i", mask="2-3") == [2, 2]
    assert returned("choose each v: i32 where v > x; return v", "x=lane") == [1, 2, 3, 4]


def test_the_specialised_operations_are_the_general_ones():
    values = [None, *range(8)]
    for op in ("add", "sub", "mul", "and", "or", "xor", "eq", "ne", "ult", "slt", "shl", "ashr", "smax"):
        width = 1 if op in ("eq", "ne", "ult", "ule", "slt", "sle") else 3
        for args in itertools.product(values, repeat=2):
            assert operation(op, frozenset(), 3, width)(*args) == integers.evaluate(op, frozenset(), 3, args, width)
