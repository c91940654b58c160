"""Rewrites that are nearly right or nearly wrong, put to each way of proving without a refuter in front of it."""

from contextlib import suppress
from dataclasses import replace
from unittest import mock

import pytest

from smtsem.checks.refinement import decide
from smtsem.errors import NeedsSize
from smtsem.search import sweeping
from smtsem.search.outcome import Options
from tests.campaign.checks import HOLDS, REFUTERS, attack
from tests.support import llvm, specs
from tests.support.cli import ROOT

LOOP = "br label %l | l: | %i = phi i32 [0, %0], [%j, %l] | {} | %j = add i32 %i, 1 | %c = icmp eq i32 %j, %n | "
LOOP += "br i1 %c, label %e, label %l | e: | ret void"
IN_LLVM = {
    "a_convergent_call_sees_its_mask": (
        "br i1 %b, label %x, label %y | x: | call void @f() | ret void | y: | call void @f() | ret void",
        "call void @f() | ret void",
    ),
    "stores_elsewhere": (
        "%q = getelementptr i32, ptr %p, i64 1 | load i32, ptr %q | store i32 %n, ptr %p | ret void",
        "%q = getelementptr i32, ptr %p, i64 1 | load i32, ptr %p | store i32 %n, ptr %q | ret void",
    ),
    "stores_swap_their_addresses": (
        "%q = getelementptr i32, ptr %p, i64 1 | store i32 %n, ptr %p | store i32 0, ptr %q | ret void",
        "%c = icmp eq i32 %n, 305419897 | %i = zext i1 %c to i64 | %j = xor i64 %i, 1 | "
        "%r = getelementptr i32, ptr %p, i64 %i | %q = getelementptr i32, ptr %p, i64 %j | "
        "store i32 %n, ptr %r | store i32 0, ptr %q | ret void",
    ),
    "stores_something_else_later": (
        LOOP.format("store i32 %i, ptr %p"),
        LOOP.format("%v = and i32 %i, -3 | store i32 %v, ptr %p"),
    ),
    "load_hoisted_over_the_stores_of_a_loop": (
        LOOP.format("%v = load i32, ptr %p | %w = add i32 %v, 1 | store i32 %w, ptr %p"),
        "%v = load i32, ptr %p | " + LOOP.format("%w = add i32 %v, 1 | store i32 %w, ptr %p"),
    ),
}


def _rewrite(name):
    if name not in IN_LLVM:
        return IN_SPEC[name]
    header = "void @(ptr noundef %p, i32 noundef %n, i1 noundef %b)"
    text = llvm.pair(header, *IN_LLVM[name], "declare void @f() convergent")
    (rewrite,) = llvm.reader.read(llvm.source(text), llvm.Settings())
    return replace(rewrite, lanes=(1 if "store" in name else 2,), expected="refuted")


IN_SPEC = {each.name: each for each in specs.rewrites((ROOT / "tests/campaign/near_misses.spec").read_text())}


@pytest.mark.parametrize("name", [*IN_SPEC, *IN_LLVM])
def test_near_miss(name):
    rewrite = _rewrite(name)
    problem = rewrite.build(*rewrite.lanes)
    assert decide(problem, Options(timeout=120)).verdict == rewrite.expected
    if rewrite.expected == "proved":
        assert not attack(problem, seed=1).objection
        return
    with mock.patch.object(sweeping, "SMALL", 0):
        for without in (REFUTERS, REFUTERS | {"size-free"}, frozenset({"sampling", "size-free"})):
            assert decide(problem, Options(timeout=120, unroll=1, without=without)).verdict not in HOLDS
    if name in IN_SPEC:
        with suppress(NeedsSize):
            assert decide(rewrite.build(None), Options(timeout=120, every_size=False)).verdict not in HOLDS
