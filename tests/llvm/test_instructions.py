"""Each instruction and flag: a rewrite that is proved, and a near miss."""

import pytest

from tests.support.llvm import assert_verdicts, outcome, pair

TWO = "i8 @(i8 %x, i8 %y)"


@pytest.mark.parametrize(
    ("op", "flag"),
    [(op, flag) for op in ("add", "sub", "mul", "shl") for flag in ("nsw", "nuw")]
    + [(op, "exact") for op in ("udiv", "sdiv", "lshr", "ashr")]
    + [("or", "disjoint")],
)
def test_a_flag_may_be_dropped_but_not_added(op, flag):
    plain, flagged = (f"%r = {op} {each} i8 %x, %y | ret i8 %r" for each in ("", flag))
    assert_verdicts(TWO, flagged, {plain: "proved"})
    assert_verdicts(TWO, plain, {flagged: "refuted: more poisonous"})


@pytest.mark.parametrize(
    ("result", "instruction", "flag"),
    [
        ("i4", "trunc {} i8 %x to i4", "nuw"),
        ("i4", "trunc {} i8 %x to i4", "nsw"),
        ("i16", "zext {} i8 %x to i16", "nneg"),
        ("half", "uitofp {} i8 %x to half", "nneg"),
        ("i1", "icmp {} ugt i8 %x, %y", "samesign"),
        *[("half", f"{op} {{}} half %a, %b", flag) for op in ("fadd", "fdiv") for flag in ("nnan", "ninf")],
        ("half", "fneg {} half %a", "nnan"),
        ("half", "select {} i1 %c, half %a, half %b", "ninf"),
        ("half", "call {} half @llvm.fabs.f16(half %a)", "nnan"),
        ("i1", "fcmp {} olt half %a, %b", "ninf"),
        ("half", "select {} i1 %c, half %a, half %b", "nsz"),
        ("half", "fneg {} half %a", "nsz"),
    ],
)
def test_flags_of_other_instructions(result, instruction, flag):
    header = f"{result} @(i8 %x, i8 %y, half %a, half %b, i1 %c)"
    plain, flagged = (f"%r = {instruction.format(each)} | ret {result} %r" for each in ("", flag))
    assert_verdicts(header, flagged, {plain: "proved", flagged: "proved"}, lanes=1)
    assert_verdicts(header, plain, {flagged: "refuted"}, lanes=1)


def test_adding_positive_zero_is_the_identity_only_with_nsz():
    header, identity = "half @(half nofpclass(nan) %a)", "ret half %a"
    assert_verdicts(header, "%r = fadd nsz half %a, 0.0 | ret half %r", {identity: "proved"}, lanes=1)
    assert_verdicts(header, "%r = fadd half %a, 0.0 | ret half %r", {identity: "refuted"}, lanes=1)


@pytest.mark.parametrize(
    ("flag", "metadata", "mark"),
    [*((flag, "", flag) for flag in ("contract", "reassoc", "arcp", "afn")), ("", ", !fpmath !{float 2.5}", "!fpmath")],
)
def test_a_licence_to_round_differently_may_be_kept_and_casts_doubt(flag, metadata, mark):
    header, exact = "half @(half %a)", "%r = fmul half %a, 0.0 | ret half %r"
    marked = f"%r = fmul {flag} half %a, 0.0{metadata} | ret half %r"
    wrong = "refuted" if flag == "contract" else f"unknown: {mark}"  # fusing does not change a product of zero
    assert_verdicts(header, marked, {marked: "proved", exact: "proved", "ret half 1.0": wrong}, lanes=1)
    assert_verdicts(header, exact, {marked: f"unsupported: {mark}"}, lanes=1)


def test_a_licence_that_only_some_operations_have_must_stay_on_those():
    body = "%p = fmul {} half %a, %a | %q = fmul {} half %b, %b | %r = select i1 %c, half %p, half %q | ret half %r"
    first, second = body.format("arcp", ""), body.format("", "arcp")
    targets = {first: "proved", body.format("", ""): "proved", second: "unknown: arcp"}
    assert_verdicts("half @(half %a, half %b, i1 %c)", first, targets, lanes=1)


def test_fast_is_every_flag():
    header, body = "half @(half %a)", "%r = fmul {} half %a, %a | ret half %r"
    every, licences = body.format("nnan ninf nsz arcp contract afn reassoc"), body.format("arcp contract afn reassoc")
    assert_verdicts(header, every, {body.format("fast"): "proved"}, lanes=1)
    assert_verdicts(header, body.format("fast"), {every: "proved"}, lanes=1)
    assert_verdicts(header, licences, {body.format("fast"): "unknown"}, lanes=1)


def test_sums_alone_cannot_be_contracted():
    before = "%r = fadd contract half %a, 1.0 | ret half %r"
    assert_verdicts("half @(half %a)", before, {before: "proved", before.replace("1.0", "2.0"): "refuted"}, lanes=1)


@pytest.mark.parametrize(
    ("type_", "operation"),
    [
        ("float", "call float @llvm.exp.f32(float {})"),
        ("<2 x half>", "call <2 x half> @llvm.powi.v2f16.i32(<2 x half> {}, i32 3)"),
        ("float", "frem float {}, 3.0"),
        ("i32", "call i32 @llvm.amdgcn.alignbyte(i32 {}, i32 4, i32 1)"),
        ("float", "call float @llvm.nvvm.ex2.approx.f32(float {})"),
    ],
)
def test_an_uninterpreted_operation_may_be_moved_and_never_refutes(type_, operation):
    header, select = f"{type_} @({type_} %a, {type_} %b, i1 %c)", f"select i1 %c, {type_} {{}}, {type_} {{}}"
    end = f"ret {type_} %r"
    before = f"%x = {operation.format('%a')} | %y = {operation.format('%b')} | %r = {select.format('%x', '%y')} | {end}"
    after = f"%x = {select.format('%a', '%b')} | %r = {operation.format('%x')} | {end}"
    targets = {after: "proved", f"%r = {operation.format('%a')} | {end}": "unknown: is not modelled"}
    assert_verdicts(header, before, targets, lanes=32)


@pytest.mark.parametrize(
    ("attribute", "float_", "double"),
    [
        ('"denormal-fp-math"="ieee,ieee"', "proved", "proved"),
        ('"denormal-fp-math"="preserve-sign"', "proved", "proved"),
        ('"denormal-fp-math-f32"="preserve-sign,preserve-sign"', "proved", "proved"),
        ('"denormal-fp-math"="dynamic" "denormal-fp-math-f32"="ieee"', "proved", "proved"),
        ('"denormal-fp-math-f32"="sometimes"', "unsupported", "proved"),
        ('"no-nans-fp-math"="true"', "unsupported", "unsupported"),
        ("strictfp", "unsupported", "unsupported"),
    ],
)
def test_float_modes_matter_to_arithmetic_alone(attribute, float_, double):
    for type_, verdict in (("float", float_), ("double", double)):
        header = f"{type_} @({type_} %a) {attribute}"
        adds, negates = (f"%r = {op} | ret {type_} %r" for op in (f"fadd {type_} %a, %a", f"fneg {type_} %a"))
        assert_verdicts(header, adds, {adds: verdict})
        assert_verdicts(header, negates, {negates: "proved"})


def test_minnum_may_return_a_nan_for_a_signaling_nan():
    header = "half @(half %a, half %b)"
    minnum, number = (
        f"%r = call half @llvm.{op}.f16(half %a, half %b) | ret half %r" for op in ("minnum", "minimumnum")
    )
    assert_verdicts(header, minnum, {number: "proved"}, lanes=1)
    assert_verdicts(header, number, {minnum: "refuted"}, lanes=1)
    assert_verdicts(header, number, {minnum: "proved"}, lanes=1, chip="gfx942", variants={"llvm.minnum": "quiet"})


def test_fmuladd_may_be_fused_or_not():
    header = "half @(half %a, half %b, half %c)"
    either, fused = (f"%r = call half @llvm.{op}(half %a, half %b, half %c) | ret half %r" for op in ("fmuladd", "fma"))
    split = "%p = fmul half %a, %b | %r = fadd half %p, %c | ret half %r"
    assert_verdicts(header, either, {split: "proved"}, lanes=1)
    assert_verdicts(header, fused, {either: "refuted"}, lanes=1)


@pytest.mark.parametrize(("layout", "first"), [("e", "i8 52"), ("E", "i8 18")])
def test_bitcast_follows_the_byte_order(layout, first):
    before = "%v = bitcast i16 4660 to <2 x i8> | %r = extractelement <2 x i8> %v, i32 0 | ret i8 %r"
    targets = {f"ret {byte}": "proved" if byte == first else "refuted" for byte in ("i8 52", "i8 18")}
    assert_verdicts("i8 @()", before, targets, f'target datalayout = "{layout}"')


def test_poison_stays_in_its_element():
    before = "%v = shufflevector <2 x i8> %a, <2 x i8> poison, <3 x i32> <i32 1, i32 poison, i32 2> | ret <3 x i8> %v"
    moved = "%e = extractelement <2 x i8> %a, i1 {}"
    moved += " | %v = insertelement <3 x i8> splat (i8 7), i8 %e, i64 0 | ret <3 x i8> %v"
    assert_verdicts("<3 x i8> @(<2 x i8> %a)", before, {moved.format(1): "proved", moved.format(0): "refuted"})


def test_nested_aggregates():
    before = "%s = insertvalue %T zeroinitializer, i8 %x, 1, 1 | %r = extractvalue %T %s, 1, {} | ret i8 %r"
    extra = "%T = type { i32, [2 x i8] }"
    assert_verdicts(TWO, before.format(1), {"ret i8 %x": "proved", before.format(0): "refuted"}, extra)


def test_vectors_of_overflow_results():
    header = "<2 x i1> @(<2 x i8> %a, <2 x i8> %b)"
    before = (
        "%s = call {<2 x i8>, <2 x i1>} @llvm.usub.with.overflow.v2i8(<2 x i8> %a, <2 x i8> %b) | "
        "%r = extractvalue {<2 x i8>, <2 x i1>} %s, 1 | ret <2 x i1> %r"
    )
    after = "%r = icmp {} <2 x i8> %a, %b | ret <2 x i1> %r"
    assert_verdicts(header, before, {after.format("ult"): "proved", after.format("ule"): "refuted"})


def test_freeze():
    frozen = "%f = freeze i8 %x | ret i8 %f"
    assert_verdicts(TWO, "ret i8 %x", {frozen: "proved"})
    assert_verdicts(TWO, frozen, {"ret i8 %x": "refuted"})


def test_switch():
    before = (
        "switch i8 %x, label %d [i8 1, label %a  i8 2, label %b  i8 3, label %a] | "
        "a: | br label %d | b: | ret i8 20 | d: | %r = phi i8 [10, %a], [%y, %0] | ret i8 %r"
    )
    after = (
        "%o = or i8 %x, {} | %a = icmp eq i8 %o, 3 | %b = icmp eq i8 %x, 2 | "
        "%s = select i1 %a, i8 10, i8 %y | %r = select i1 %b, i8 20, i8 %s | ret i8 %r"
    )
    assert_verdicts(TWO, before, {after.format(2): "proved", after.format(1): "refuted"})


def test_switch_on_poison_is_ub_even_without_cases():
    assert_verdicts(TWO, "ret i8 0", {"switch i8 %x, label %d [] | d: | ret i8 0": "refuted: UB"})


def test_phis_take_their_values_at_once():
    loop = (
        "br label %l | l: | %a = phi i8 [%x, %0], [%b, %l] | %b = phi i8 [%y, %0], [%a, %l] | "
        "%again = phi i1 [true, %0], [false, %l] | br i1 %again, label %l, label %e | e: | ret i8 %b"
    )
    assert_verdicts(TWO, loop, {"ret i8 %x": "proved", "ret i8 %y": "refuted"})


@pytest.mark.parametrize(
    ("attribute", "metadata", "inside", "proved"),
    [
        ("", "", "", False),
        ("mustprogress", "", "", True),
        ("willreturn", "", "", True),
        ("", ", !llvm.loop !0", "", True),
        ("mustprogress", "", "call void @llvm.sideeffect() | ", False),
    ],
)
def test_a_loop_that_must_finish_can_be_deleted(attribute, metadata, inside, proved):
    loop = f"br label %l | l: | {inside}br i1 %c, label %l, label %e{metadata} | e: | ret i1 %c"
    extra = '!0 = distinct !{!0, !1} | !1 = !{!"llvm.loop.mustprogress"}'
    text = pair(f"i1 @(i1 noundef %c) {attribute}", loop, "ret i1 false", extra)
    assert (outcome(text, 1).verdict == "proved") is proved


def test_an_irreducible_cycle_that_must_finish():
    body = "br i1 %c, label %a, label %b | a: | br label %b | b: | br label %a"
    assert_verdicts("void @(i1 %c) mustprogress", body, {"ret void": "vacuous"})
    assert outcome(pair("void @(i1 %c)", body, f"void @(i1 %c) mustprogress => {body}")).verdict != "proved"


class TestUndef:
    def test_in_the_same_place_it_is_matched(self):
        before = "%u = or i8 %x, undef | %r = mul i8 %u, 2 | ret i8 %r"
        assert_verdicts(TWO, before, {before: "proved", before.replace("mul i8 %u, 2", "shl i8 %u, 1"): "proved"})

    @pytest.mark.parametrize("between", ["", "%v = xor i8 %u, 1 | "])
    def test_more_uses_are_not_proved(self, between):
        start, last = f"%u = add i8 undef, 0 | {between}", "%v" if between else "%u"
        text = pair(TWO, f"{start}%r = mul i8 {last}, 2 | ret i8 %r", f"{start}%r = add i8 {last}, {last} | ret i8 %r")
        assert outcome(text).verdict == "unknown"

    def test_a_broadcast_of_undef_is_undef(self):
        before = "%r = call i32 @llvm.amdgcn.readfirstlane.i32(i32 undef) | ret i32 %r"
        assert_verdicts("i32 @()", before, {"ret i32 undef": "proved"}, lanes=32)

    def test_it_can_become_a_value_but_not_replace_one(self):
        assert_verdicts(TWO, "%r = and i8 undef, 1 | ret i8 %r", {"ret i8 0": "proved"})
        assert_verdicts(TWO, "ret i8 1", {"ret i8 undef": "refuted"})
