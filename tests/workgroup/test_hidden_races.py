"""Races that neither lock step nor the source's own accesses may hide."""

import pytest

from tests.workgroup.test_races import ACQUIRE, GET, MEET, PUT, RACE, RELEASE, SHUFFLE, SYNC, on_amdgpu

CELL = "ptr addrspace(3) @tile | "


def when(name, test, then, otherwise=""):
    head = f"%{name} = icmp eq i32 {test} | br i1 %{name}, label %{name}.t, label %{name}.f | "
    end = f"br label %{name}.e | "
    return f"{head}{name}.t: | {then}{end}{name}.f: | {otherwise}{end}{name}.e: | "


@pytest.mark.parametrize("barrier", [SYNC, MEET, RELEASE, ACQUIRE])
def test_a_caller_may_count_on_a_barrier_for_its_own_accesses(barrier):
    end = "ret i32 %x"
    rarely_not = when("c", "%n, 12345", "", barrier)
    on_amdgpu(
        barrier + end,
        {end: "unknown", rarely_not + end: "unknown", barrier + barrier + end: "proved", SYNC + end: "proved"},
    )


def test_a_barrier_may_be_added_or_merged():
    on_amdgpu("ret i32 %x", {SYNC + "ret i32 %x": "proved"})
    on_amdgpu(when("c", "%n, 1", SYNC, SYNC) + SYNC + "ret i32 %x", {SYNC + "ret i32 %x": "proved"})


def test_stores_of_one_value_do_not_cover_a_load():
    store, end = "store i32 %n, " + CELL, "%s = phi i32 [%r, %d.t], [%n, %d.f] | ret i32 %s"
    after = (
        "%h = mul i32 %n, 77777 | "
        + when("c", "%me, 0", store)
        + when("d", "%h, 12345", "%r = load i32, " + CELL)
        + end
    )
    on_amdgpu(SYNC + store + SYNC + "ret i32 %n", {SYNC + after.replace("ret", SYNC + "ret"): RACE})


def test_nor_stores_of_two_values():
    def stores(first):
        return when("c", "%me, 0", f"store i32 {first}, {CELL}") + when("d", "%me, 1", "store i32 0, " + CELL)

    zero = "%z = and i32 %me, 64 | "
    on_amdgpu(
        stores(0) + "ret i32 0", {stores(1) + "ret i32 0": "unknown", zero + stores("%z") + "ret i32 0": "proved"}
    )


def test_a_barrier_in_another_iteration_of_the_source_counts():
    def loop(barrier):
        head = "br label %l | l: | %i = phi i32 [0, %0], [%j, %d.e] | %y = phi i32 [0, %0], [%s, %d.e] | "
        body = when("c", "%i, 0", barrier) + when("d", "%i, 1000", GET) + "%s = phi i32 [%r, %d.t], [%y, %d.f] | "
        latch = "%j = add i32 %i, 1 | %more = icmp ult i32 %j, %n | br i1 %more, label %l, label %e | e: | "
        return SYNC + PUT + head + body + latch + SYNC + "ret i32 %s"

    on_amdgpu(loop(SYNC), {loop(""): "bounded", loop(SYNC + SYNC): "proved"})


def test_fences_on_the_two_sides_of_a_branch_order_nothing():
    parity = "%odd = and i32 %me, 1 | "
    result = "%s = phi i32 [0, %c.t], [%r, %c.f] | ret i32 %s"
    before = parity + SHUFFLE + when("c", "%odd, 0", PUT) + result
    on_amdgpu(before, {parity + when("c", "%odd, 0", PUT + RELEASE, ACQUIRE + GET) + result: "unknown"})
    later = parity + when("d", "%odd, 0", PUT + RELEASE) + ACQUIRE + when("c", "%odd, 0", "", GET) + result
    on_amdgpu(before, {later: "proved"})
