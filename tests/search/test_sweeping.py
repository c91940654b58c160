"""One change in the middle of a long program, with sampling off: the comparison of the change has to get it right."""

import pytest

from smtsem.checks.refinement import decide
from smtsem.search.outcome import Options
from tests.support.specs import build

MIXING = "".join(
    f"a = (a ^ y) * {2 * step + 3} + readfirstlane(b); b = lshr(a, {step % 5 + 1}) ^ b\n" for step in range(12)
)


def outcome(before, after, lanes=8):
    source, target = (f"a = x; b = y\n{MIXING}{change}\n{MIXING}return a" for change in (before, after))
    text = f"transform t(x: i8, y: i8, noundef c: i1) {{ source {{ {source} }}; target {{ {target} }} }}"
    return decide(build(text, lanes), Options(timeout=120, without=frozenset({"sampling"}), record=True))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a = (a | b) + (a & b)", "a = a + b"),
        ("if (c) { a = (a | b) - (a & b) }", "if (c) { a = c ? a ^ b : 0 }"),
        ("a = add_nuw(a & 15, b & 15) & 31", "a = (a & 15) + (b & 15)"),
    ],
)
def test_equal_values_are_merged(before, after):
    found = outcome(before, after, 64)
    assert found.verdict == "proved"
    assert "two values are equal" in [obligation.name for obligation in found.proof.obligations]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a = (a | b) + (a & b)", "a = x == 201 ? a : a + b"),
        ("a = (a | b) + (a & b)", "a = add_nsw(a, b)"),
        ("a = (a | b) + (a & b)", "a = lane == 7 ? a : a + b"),
        # The values are equal in the lanes that first compute them, but not in the others.
        (
            "if (c) { use((a | b) + (a & b)) }; a = (a | b) + (a & b)",
            "a = c || x != 201 ? a + b : a; if (c) { use(a) }",
        ),
    ],
)
def test_values_that_are_nearly_equal_are_not(before, after):
    assert outcome(before, after).verdict == "refuted"


def test_the_source_takes_the_lesser_poison_of_the_target():
    found = outcome("a = add_nsw(a, b)", "a = a + b", 64)
    assert (found.verdict, str(found.proof.obligations[-1].method)) == ("proved", "equal terms")


def test_a_target_may_rely_on_poison_that_it_does_not_have():
    assert outcome("d = add_nuw(x, 1); use(ugt(d, x))", "d = x + 1; use(d == d)").verdict == "proved"


@pytest.mark.parametrize("then", ["use(is_poison(d))", "choose each v: i1 where !v || d == 0; use(v)"])
def test_less_poison_can_be_wrong_for_code_that_sees_it(then):
    assert outcome(f"d = add_nuw(x, 1); {then}", f"d = x + 1; {then}").verdict == "refuted"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a", "readfirstlane(a)"),
        ("a + 1", "b + 1"),
        ("reduce(add, a)", "a + shuffle(a, lane ^ 1)"),
    ],
)
def test_what_lies_far_from_the_change_still_differs_between_values_and_lanes(before, after):
    twins = "a = x; b = y\n" + "a = (a * 5 ^ 77) + 3; b = (b * 5 ^ 77) + 3\n" * 30 + "use(a); use(b)"
    source, target = (f"{{ {twins}; return {result} }}" for result in (before, after))
    head = "transform t(noundef x: i8, noundef y: i8) { require active[lane ^ 1]"
    problem = build(f"{head}; source {source}; target {target} }}", 4)
    assert decide(problem, Options(timeout=120, without=frozenset({"sampling"}))).verdict == "refuted"
