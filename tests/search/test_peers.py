"""Waterfalls whose results depend on which lanes were served together, against the same without a loop."""

import pytest

from tests.support.proving import by_induction, unrolled
from tests.support.specs import build

# `v` is the key of the iteration, `m` says that it serves the own lane, and WORK assigns `w`.
_SERVE = "m = TEST; if (m) { WORK; r = w; done = true }"
_SERVE_AFTER = "m = TEST; WORK; if (m) { r = w; done = true }"
_FIRST = "v = readfirstlane(x)"
LOOPS = {
    "break": f"while (true) {{ {_FIRST}; {_SERVE}; if (m) {{ break }} }}",
    "flag": f"while (!done) {{ {_FIRST}; {_SERVE} }}",
    "vote": f"while (any(!done)) {{ if (!done) {{ {_FIRST}; {_SERVE} }} }}",
    "work while waiting": f"while (!done) {{ {_FIRST}; {_SERVE_AFTER} }}",
    "vote, work while waiting": f"while (any(!done)) {{ if (!done) {{ {_FIRST}; {_SERVE_AFTER} }} }}",
    "mask": f"todo = bits(true); while (todo != 0) {{ v = readlane(x, trunc(cttz(todo), i32)); {_SERVE_AFTER};"
    "todo = todo & ~bits(m) }",
}
TESTS = {
    "equal": "x == v",
    "some peers later": "(x == v) & (c | lane == first(active))",
    "some later, at first": "(x == v) & (early == readfirstlane(early)); early = early + 1",
    "some later, after the first": "(x == v) & (late == readfirstlane(late)); late = late + y",
    "others too": "(x == v) | c",
    "low bit": "(x & 1) == (v & 1)",
}
_PEER = "for k in active where x[k] == x"
# Each in the loop, and without it.
WORK = {
    "match": ("trunc(bits(x == v), i8)", f"gather<i8>(true {_PEER})"),
    "sum": ("reduce(add, x == v ? y : 0)", f"fold(add, y[k] {_PEER})"),
    "sum with the key": ("reduce(add, x == v ? y + v : 0)", f"fold(add, y[k] + x[k] {_PEER})"),
    "scan": ("scan(add, x == v ? y : 0)", f"fold(add, y[k] {_PEER} && k <= lane)"),
    "leader": ("y[first(k in active where x[k] == v)]", "y[first(k in active where x[k] == x)]"),
    "mask": ("trunc(bits(true), i8)", f"gather<i8>(true {_PEER})"),
    "neighbour": ("y[lane ^ 1]", "x[lane ^ 1] == x ? y[lane ^ 1] : poison"),
    "others": ("trunc(bits(x != v), i8)", "gather<i8>(x[k] != x for k in active)"),
}


def problem(lanes, loop, work, test="equal", *, in_source=False, guard="true"):
    inside, outside = WORK[work]
    looping = LOOPS[loop].replace("TEST", TESTS[test]).replace("WORK", f"w: i8 = {inside}")
    sides = [f"r = {outside}", f"done = false; early = y; late: i8 = 0; {looping}"]
    source, target = (f"r: i8 = 0; if ({guard}) {{ {side} }}; return r" for side in sides[:: -1 if in_source else 1])
    return build(
        "op bits(p: i1) -> i64 { return gather<i64>(p[k] for k in active) }\n"
        f"transform t(noundef x: i8, noundef y: i8, noundef c: i1) {{\n"
        f"source {{ {source} }}\ntarget {{ {target} }}\n}}",
        lanes,
    )


@pytest.mark.parametrize("in_source", [False, True])
@pytest.mark.parametrize("loop", LOOPS)
def test_each_form_of_waterfall_does_match_any(loop, in_source):
    assert by_induction(problem(64, loop, "match", in_source=in_source))


@pytest.mark.parametrize("work", ["sum", "sum with the key", "scan", "leader", "mask", "neighbour"])
@pytest.mark.parametrize("loop", ["break", "vote"])
def test_served_lanes_work_among_their_peers(loop, work):
    assert by_induction(problem(32, loop, work, guard="c"))
    assert unrolled(problem(2, loop, work, guard="c")).verdict == "proved"


def test_a_key_of_two_parts():
    serve = "if ((x == readfirstlane(x)) & (y == readfirstlane(y))) { r = reduce(add, z); break }"
    text = "transform t(noundef x: i32, noundef y: i32, z: i32) {\n"
    text += "source { return fold(add, z[k] for k in active where x[k] == x && SECOND) }\n"
    text += f"target {{ r = 0; while (true) {{ {serve} }}; return r }}\n}}"
    assert by_induction(build(text.replace("SECOND", "y[k] == y"), 64))
    assert not by_induction(build(text.replace("SECOND", "true"), 64))


NEAR_MISSES = {
    "a_peer_has_left": ("work while waiting", "match", "some peers later"),
    "a_peer_is_done": ("vote, work while waiting", "match", "some peers later"),
    "a_peer_is_not_served": ("flag", "mask", "some peers later"),
    "others_are_served_too": ("flag", "mask", "others too"),
    "the_key_is_coarser": ("flag", "mask", "low bit"),
    "others_still_wait": ("work while waiting", "mask"),
    "others_have_left": ("work while waiting", "others"),
    "a_state_starts_apart": ("work while waiting", "match", "some later, at first"),
    "a_state_grows_apart": ("work while waiting", "match", "some later, after the first"),
}


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_near_miss(name):
    assert not by_induction(problem(3, *NEAR_MISSES[name]))
    assert unrolled(problem(3, *NEAR_MISSES[name])).verdict == "refuted"
