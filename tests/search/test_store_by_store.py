"""Stores that both sides make alike are set aside, and the rest compared."""

from itertools import product

import pytest

from smtsem.checks.refinement import decide
from smtsem.frontends.llvm import reader
from smtsem.ir.problem import Settings
from smtsem.search.outcome import Options
from tests.support.llvm import pair, source

HEADER = "void @(ptr inreg noundef align 4 dereferenceable(8) %p, ptr inreg noundef %r)"
SEQUENCES = [steps for length in (1, 2, 3) for steps in product(["p1", "p2", "q1", "r2"], repeat=length)]


def body(steps):
    stores = [f"store i32 {value}, ptr %{place}" for place, value in steps]
    return " | ".join(["%q = getelementptr i32, ptr %p, i32 1", "store i32 0, ptr %r", *stores, "ret void"])


def same_memory(before, after):
    """Whether the stores leave the same contents, wherever %r points."""

    def contents(steps, r):
        return {r if place == "r" else place: value for place, value in ["r0", *steps]}

    return all(contents(before, r) == contents(after, r) for r in ("p", "q", "elsewhere"))


@pytest.mark.parametrize("before", [("p1", "p2", "q1"), ("p1", "r2", "p1"), ("q1", "p1")], ids=" ".join)
def test_proved_exactly_if_the_contents_are_the_same(before):
    for after in [*SEQUENCES[::5], *[before[:k] + before[k + 1 :] for k in range(len(before))], before[::-1]]:
        (rewrite,) = reader.read(source(pair(HEADER, body(before), body(after))), Settings())
        verdict = decide(rewrite.build(1), Options(timeout=120, without=frozenset({"sampling"}))).verdict
        assert verdict == ("proved" if same_memory(before, after) else "refuted"), after


@pytest.mark.parametrize(
    "after",
    [
        "%v = add nsw i32 %x, 1 | store i32 %v, ptr %p | ret void",
        "%v = add i32 %x, 1 | br i1 %c, label %s, label %d | s: | store i32 %v, ptr %p | br label %d | d: | ret void",
    ],
)
def test_the_same_bits_at_the_same_address_are_not_enough(after):
    header = "void @(ptr inreg noundef %p, i32 %x, i1 noundef %c)"
    before = "%v = add i32 %x, 1 | store i32 %v, ptr %p | ret void"
    (rewrite,) = reader.read(source(pair(header, before, after)), Settings())
    assert decide(rewrite.build(1), Options(timeout=120, without=frozenset({"sampling"}))).verdict == "refuted"
