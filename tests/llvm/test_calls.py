"""Calls: of functions in the file, of unknown ones, and of the user's ops."""

import pytest

from smtsem.errors import Source
from tests.support.llvm import assert_verdicts, outcome, pair

ONE = "i8 @(i8 %x)"
PURE = "memory(none) willreturn nounwind"


def test_a_defined_function_is_called():
    extra = "define i8 @twice(i8 %a) { | %r = add i8 %a, %a | ret i8 %r | }"
    after = "%r = shl i8 %x, {} | ret i8 %r"
    assert_verdicts(
        ONE, "%r = call i8 @twice(i8 %x) | ret i8 %r", {after.format(1): "proved", after.format(2): "refuted"}, extra
    )


def test_a_weak_definition_is_not_trusted():
    extra = "define weak i8 @one() { | ret i8 1 | }"
    assert_verdicts(ONE, "%r = call i8 @one() | ret i8 %r", {"%r = call i8 @one() | ret i8 1": "refuted"}, extra)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ("call i8 @src(i8 %x)", "a recursive call of @src"),
        ("call i8 @llvm.made.up.i8(i8 %x)", "the intrinsic @llvm.made.up.i8"),
        ('call i8 asm sideeffect "s_mov_b64 exec, 0", "=r,r"(i8 %x)', "inline assembly that may change the active"),
        ("call i8 @f(i16 0)", "does not match the type of @f"),
        ("call fastcc i8 @f(i8 0)", "calling convention"),
        ('call i8 @f(i8 0) ["deopt"()]', 'the operand bundle "deopt"'),
    ],
)
def test_unsupported_calls(call, reason):
    found = outcome(pair(ONE, f"%r = {call} | ret i8 %r", "ret i8 %x", "declare i8 @f(i8)"))
    assert found.verdict == "unsupported" and reason in found.reason and found.reason.endswith("(line 2)")


def test_unknown_calls_are_observed_in_order():
    calls = "call void @f(i8 {}) | call void @f(i8 {}) | ret i8 0"
    targets = {
        calls.format("%x", 1): "proved",
        calls.format(1, "%x"): "refuted",
        "call void @f(i8 %x) | ret i8 0": "refuted",
    }
    assert_verdicts(ONE, calls.format("%x", 1), targets, "declare void @f(i8)")


@pytest.mark.parametrize(
    ("attributes", "verdict"), [("", "refuted"), ("memory(read)", "proved"), ("inaccessiblememonly", "proved")]
)
def test_an_unknown_call_may_write_memory(attributes, verdict):
    start = "store i8 1, ptr %p | call void @f() | "
    before = start + "%v = load i8, ptr %p | ret i8 %v"
    assert_verdicts("i8 @(ptr %p)", before, {start + "ret i8 1": verdict}, f"declare void @f() {attributes}", lanes=1)


def test_a_call_that_touches_only_its_arguments_does_not_refute_forwarding():
    start = "store i8 1, ptr @g | call void @f(ptr @h) | "
    extra = "@g = global i8 0 | @h = global i8 0 | declare void @f(ptr) memory(argmem: readwrite)"
    assert_verdicts(
        "i8 @()", start + "%v = load i8, ptr @g | ret i8 %v", {start + "ret i8 1": "unknown"}, extra, lanes=1
    )


@pytest.mark.parametrize(
    ("attributes", "verdict"), [("", "refuted: UB"), ("willreturn", "refuted: UB"), ("willreturn nounwind", "proved")]
)
@pytest.mark.parametrize("callee", ["f", "wrapper"])
def test_ub_may_not_move_above_a_call_that_may_not_return(attributes, verdict, callee):
    call, divide = f"call void @{callee}()", "%r = udiv i8 1, %x"
    extra = f"declare void @f() {attributes} | define void @wrapper() {{ | call void @f() | ret void | }}"
    before, after = f"{call} | {divide} | ret i8 %r", f"{divide} | {call} | ret i8 %r"
    assert_verdicts(ONE, before, {before: "proved", after: verdict}, extra)
    assert_verdicts(ONE, after, {before: "proved"}, extra)


@pytest.mark.parametrize("call", ["call void @llvm.trap()", "call void @abort()"])
def test_a_trap_is_not_ub(call):
    before = f"br i1 %c, label %a, label %b | a: | {call} | unreachable | b: | ret i1 %c"
    targets = {before.replace("ret i1 %c", "ret i1 false"): "proved", "ret i1 false": "refuted"}
    assert_verdicts("i1 @(i1 noundef %c)", before, targets, "declare void @abort() noreturn")


def test_what_llvm_infers_of_a_function_that_traps():
    body = "call void @llvm.trap() | unreachable"
    after = f'void @() nounwind memory(inaccessiblemem: write) "amdgpu-no-dispatch-id" => {body}'
    assert_verdicts("void @()", body, {after: "proved"})


def test_calls_do_not_break_up_a_full_wave():
    before = "call void @f() | %r = call noundef i32 @llvm.nvvm.activemask() | ret i32 %r"
    targets = {"call void @f() | ret i32 -1": "proved", "call void @f() | ret i32 1": "refuted"}
    assert_verdicts("i32 @()", before, targets, "declare void @f()", lanes=32, active="full")


def test_the_target_may_not_promise_more_of_a_callee():
    plain, promising = (f"call void @f() {each} | ret i8 0" for each in ("", "nounwind"))
    extra = "declare void @f()"
    assert_verdicts(ONE, promising, {plain: "proved"}, extra)
    assert_verdicts(ONE, plain, {promising: "refuted: UB", f"{ONE} nofree => {plain}": "refuted: UB"}, extra)
    assert_verdicts(f"{ONE} nounwind", plain, {promising: "proved"}, extra)


def test_noundef_argument():
    plain, strict = (f"call void @f(i8 {each} %x) | ret i8 0" for each in ("", "noundef"))
    assert_verdicts(ONE, strict, {plain: "proved"}, "declare void @f(i8)")
    assert_verdicts(ONE, plain, {strict: "refuted: UB"}, "declare void @f(i8)")


def test_a_callees_limits_on_a_pointer_carry_over_to_the_caller():
    body = "call void @f(ptr %p) | ret void"
    after = f"void @(ptr readonly captures(none) %p) => {body}"
    assert_verdicts("void @(ptr %p)", body, {after: "proved"}, "declare void @f(ptr readonly captures(none))")
    assert_verdicts("void @(ptr %p)", body, {after: "unsupported"}, "declare void @f(ptr)")


class TestPure:
    EXTRA = f"declare i8 @f(i8) {PURE}"
    TWICE = "%a = call i8 @f(i8 %x) | %b = call i8 @f(i8 %x) | %r = sub i8 %a, %b | ret i8 %r"

    @pytest.mark.parametrize("header", [ONE, "i8 @(i8 noundef %x)"])
    def test_it_is_a_function_of_its_arguments(self, header):
        once = "%a = call i8 @f(i8 %x) | %r = sub i8 %a, %a | ret i8 %r"
        assert_verdicts(header, self.TWICE, {"ret i8 0": "proved", once: "proved", "ret i8 1": "refuted"}, self.EXTRA)

    def test_it_may_return_poison(self):
        assert_verdicts(ONE, "ret i8 0", {self.TWICE: "refuted: poisonous"}, f"{self.EXTRA} speculatable")

    def test_an_argument_may_become_less_poisonous(self):
        call = "%y = add {} i8 %x, 1 | %r = call i8 @f(i8 %y) | ret i8 %r"
        assert_verdicts(ONE, call.format("nsw"), {call.format("nsw"): "proved", call.format(""): "proved"}, self.EXTRA)

    def test_it_may_ignore_a_poison_argument(self):
        before = "%r = call i8 @f(i8 poison) | ret i8 %r"
        assert outcome(pair(ONE, before, "ret i8 poison", self.EXTRA)).verdict != "proved"

    @pytest.mark.parametrize(("attributes", "verdict"), [(PURE, "proved"), (f"convergent {PURE}", "refuted")])
    def test_it_can_be_sunk_unless_it_is_convergent(self, attributes, verdict):
        call, branch = "%r = call i8 @f(i8 %x)", "br i1 %c, label %a, label %b | b: | ret i8 0 | a:"
        before, after = f"{call} | {branch} | ret i8 %r", f"{branch} | {call} | ret i8 %r"
        header = "i8 @(i8 noundef %x, i1 noundef %c)"
        assert_verdicts(header, before, {before: "proved", after: verdict}, f"declare i8 @f(i8) {attributes}")


@pytest.mark.parametrize(("attributes", "verdict"), [("", "proved"), ("convergent", "refuted")])
def test_calls_in_two_arms_can_be_merged_unless_they_are_convergent(attributes, verdict):
    before = "br i1 %c, label %a, label %b | a: | call void @f() | ret void | b: | call void @f() | ret void"
    assert_verdicts(
        "void @(i1 noundef %c)", before, {"call void @f() | ret void": verdict}, f"declare void @f() {attributes}"
    )


@pytest.mark.parametrize("callee", ["@double.it", "@llvm.double.it.i8"])
def test_a_library_can_define_a_callee(callee):
    library = Source("mine.spec", "op double.it(x: i8) -> i8 { return x + x }\n")
    after = "%r = shl i8 %x, {} | ret i8 %r"
    targets = {after.format(1): "proved", after.format(2): "refuted"}
    assert_verdicts(
        ONE, f"%r = call i8 {callee}(i8 %x) | ret i8 %r", targets, f"declare i8 {callee}(i8)", libraries=(library,)
    )


def test_the_preludes_names_are_not_taken_for_callees():
    before = "%r = call i8 @readfirstlane(i8 1) | ret i8 %r"
    assert_verdicts(ONE, before, {"ret i8 1": "refuted"}, "declare i8 @readfirstlane(i8)")
