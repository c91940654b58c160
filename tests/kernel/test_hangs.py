"""What a loop that never ends must not hide: UB that the target adds, its accesses, and code that no lane reaches."""

import pytest

from tests.support import llvm, specs
from tests.support.proving import by_induction

PROGRESS = '!0 = distinct !{!0, !1} | !1 = !{!"llvm.loop.mustprogress"}'
SPINS = "%stuck = icmp eq i32 %n, 305419897 | br i1 %stuck, label %inner, label %latch"
COUNTS = (
    "%j = phi i32 [ 0, %outer ], [ %k, %inner ] | %k = add i32 %j, 1 | %c = icmp ult i32 %j, %n | "
    "br i1 %c, label %inner, label %latch"
)


def proves(header, before, after, extra=""):
    (rewrite,) = llvm.reader.read(llvm.source(llvm.pair(header, before, after, extra)), llvm.Settings())
    return by_induction(rewrite.build(2))


@pytest.mark.parametrize("limit", ["%m", "2"])
@pytest.mark.parametrize(
    ("inner", "marked", "right"),
    [(SPINS, (False, True), False), (SPINS, (True, True), True), (COUNTS, (False, True), True)],
)
def test_a_loop_that_must_finish_needs_its_inner_loops_to_end(limit, inner, marked, right):
    sides = [
        f"entry: | br label %outer | outer: | %i = phi i32 [ 0, %entry ], [ %next, %latch ] | br label %inner | "
        f"inner: | {inner} | latch: | %next = add i32 %i, 1 | %again = icmp ult i32 %i, {limit} | "
        f"br i1 %again, label %outer, label %exit{', !llvm.loop !0' if mark else ''} | exit: | ret void"
        for mark in marked
    ]
    assert proves("void @(i32 noundef %n, i32 noundef %m)", *sides, PROGRESS) is right


@pytest.mark.parametrize(("added", "right"), [("", True), ("store i8 %old, ptr @counter | ", False)])
def test_a_loop_that_hangs_may_not_write_back_what_the_source_only_reads(added, right):
    sides = [
        "%stuck = icmp eq i32 %n, 305419897 | br label %loop | loop: | store i8 1, ptr %p | "
        "br i1 %stuck, label %again, label %exit | again: | %old = load i8, ptr @counter | "
        f"{extra}br label %loop | exit: | ret void"
        for extra in ("", added)
    ]
    assert proves("void @(ptr inreg noundef %p, i32 inreg noundef %n)", *sides, "@counter = global i8 0") is right


GUARDED = "if (c) { y = spin(n) }; return n"


@pytest.mark.parametrize(
    ("target", "right"),
    [
        (GUARDED, True),
        ("y = spin(n); return n", False),
        ("if (c) { y = spin(n) }; return n == 305419897 ? 0 : n", False),
    ],
)
def test_whole_wave_code_hangs_only_where_a_lane_comes_to_it(target, right):
    text = f"""op spin(whole n: i32) -> i32 {{ while (n == 305419897) {{ }}; return n }}
    transform t(uniform noundef n: i32, noundef c: i1) {{ source {{ {GUARDED} }}; target {{ {target} }} }}"""
    assert by_induction(specs.build(text, 2)) is right
