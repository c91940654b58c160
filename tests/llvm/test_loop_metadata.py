"""What !llvm.loop and mustprogress promise."""

import pytest

from tests.support.llvm import assert_verdicts

HEADER = "void @(i1 noundef %c)"
NODES = """!0 = distinct !{!0, !1} | !1 = !{!"llvm.loop.mustprogress"}
    !2 = distinct !{!2, !3} | !3 = !{!"llvm.loop.mustprogress", i1 false}
    !4 = distinct !{!4, !5} | !5 = !{!"llvm.loop.unroll.followup_all", !1}
    !6 = distinct !{!6, !7} | !7 = !{!"llvm.loop.vectorize.enable", i1 true}
    !8 = distinct !{!8, !9} | !9 = !{!"llvm.loop.vectorize.width", i32 4}
    !10 = distinct !{!10, !11} | !11 = !{!"llvm.loop.vectorize.enable", i1 false}
    !12 = !{!1}"""


def spin(node=""):
    return f"br label %l | l: | br i1 %c, label %l, label %o{node and ', !llvm.loop '}{node} | o: | ret void"


def total(node="", op="fadd half", start="0.0"):
    type_ = op.split()[1]
    return f"""br label %l | l: | %first = phi i1 [true, %0], [false, %l] | %s = phi {type_} [{start}, %0], [%t, %l]
        %t = {op} %s, %x | br i1 %first, label %l, label %o{node and ", !llvm.loop "}{node} | o: | ret {type_} %t"""


@pytest.mark.parametrize(
    ("node", "verdict"), [("!0", "proved"), ("!2", "bounded"), ("!4", "bounded"), ("!12", "bounded")]
)
def test_a_loop_may_go_only_if_llvm_reads_it_as_mustprogress(node, verdict):
    assert_verdicts(HEADER, spin(node), {"ret void": verdict}, NODES, lanes=1)


def test_all_latches_must_agree():
    body = "br label %l | l: | br i1 %c, label %l, label %m | m: | br i1 false, label %l, label %o, !llvm.loop !0"
    assert_verdicts(HEADER, f"{body} | o: | ret void", {"ret void": "bounded"}, NODES, lanes=1)


@pytest.mark.parametrize(("before", "after"), [("", "!0"), ("", "!4"), ("!77", "!77")])
def test_the_target_may_not_add_mustprogress(before, after):
    assert_verdicts(HEADER, spin(before), {spin(after): "bounded"}, NODES, lanes=1)


def test_forced_vectorisation_lets_floats_be_reassociated():
    added = "unsupported: vectorize.enable"
    targets = {total("!6"): added, total("!8"): added, total("!77"): added, total("!10"): "proved"}
    assert_verdicts("half @(half %x)", total(), targets, NODES, lanes=1)
    targets = {total("!8"): "proved", total(): "proved", "ret half 1.0": "unknown"}
    assert_verdicts("half @(half %x)", total("!6"), targets, NODES, lanes=1)
    integers = ("add i8", "0")
    assert_verdicts("i8 @(i8 %x)", total("", *integers), {total("!6", *integers): "proved"}, NODES, lanes=1)


@pytest.mark.parametrize(("promise", "verdict"), [("", "bounded"), ("mustprogress", "proved")])
def test_mustprogress_does_not_bind_a_callee(promise, verdict):
    body, extra = "call void @spin(i1 %c) | ret void", f"define void @spin(i1 %c) {promise} {{ | {spin()} | }}"
    assert_verdicts(f"{HEADER} mustprogress", body, {"ret void": verdict, body: "proved"}, extra, lanes=1)


@pytest.mark.parametrize(("promise", "verdict"), [("", "unknown"), ("mustprogress", "proved")])
def test_mustprogress_does_not_make_an_unknown_callee_return(promise, verdict):
    body, extra = "call void @g() | ret void", f"declare void @g() memory(none) nounwind {promise}"
    assert_verdicts("void @() mustprogress", body, {"ret void": verdict, body: "proved"}, extra, lanes=1)


def test_the_target_has_to_reach_its_side_effect():
    call = "call void @llvm.sideeffect()"
    before = spin().replace("l: |", f"l: | {call} |")
    after = f"""br label %l | l: | br i1 %c, label %l, label %m | m: | br i1 false, label %n, label %o
        n: | {call} | br label %l | o: | ret void"""
    assert_verdicts(f"{HEADER} mustprogress", before, {before: "proved", after: "bounded"}, lanes=1)
