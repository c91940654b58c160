"""Pointers, atomics and `assert` in the spec language."""

import pytest

from smtsem.errors import InputError
from tests.support.cli import ROOT, results
from tests.support.specs import both_sides, build, verdict

PARAMS = "p: ptr, q: ptr, noundef x: i32"
OWN = "a = gep(i32, p, lane)"


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("store(p, 1); return load(i32, p)", "store(p, 1); return 1", "proved"),
        (f"{OWN}; store(a, x)", "store(gep(i8, p, 4 * lane), x)", "proved"),
        (f"{OWN}; store(a, x)", "store(gep(i8, p, lane), x)", "refuted"),
        ("a = load(i32, p); store(q, 1); return load(i32, p)", "a = load(i32, p); store(q, 1); return a", "refuted"),
        ("return x", "_ = load(i32, p); return x", "refuted"),
        ("assume uniform(p); return load(f32, p)", "return load(f32, readfirstlane(p))", "proved"),
        ("return atomicrmw(smax, p, x)", "return atomicrmw(umax, p, x)", "refuted"),
        ("use(x)", "assert(count(active) > 0); use(x)", "proved"),
        ("use(x)", "assert(lane < 3); use(x)", "refuted"),
    ],
)
def test_verdicts(source, target, expected):
    assert verdict(f"transform t({PARAMS}) {{ source {{ {source} }}; target {{ {target} }} }}") == expected


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return p", "cannot return or use a pointer"),
        ("return load(i32, x)", "needs a pointer"),
        ("return load(i7, p)", "memory holds integers and floats"),
        ("store(p, q)", "memory holds integers and floats"),
        ("return atomicrmw(mul, p, x)", "the operator cannot be"),
        ("return fold(add, load(i32, p) for k in active)", "not allowed inside a fold"),
        ("assert(x > 0)", "stands in the target itself"),
    ],
)
def test_errors(body, message):
    with pytest.raises(InputError, match=message):
        build(both_sides(body, PARAMS))


def test_a_precondition_does_not_load():
    with pytest.raises(InputError, match="cannot access memory"):
        build("transform t(p: ptr) { require load(i32, p) == 0\n source { }; target { } }")


def test_the_proposal_for_an_aggregated_atomic():
    found = results("check", ROOT / "specs/aggregated-atomic.spec", "--brief", "--timeout", 120)
    assert [result["verdict"] for result in found] == ["proved"] * 3 + ["refuted"] * 2
