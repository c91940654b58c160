"""What other modules, the linker and the processor take from a module is an obligation of the target."""

import pytest

from smtsem.errors import Unsupported
from smtsem.frontends.llvm import reader
from smtsem.ir.problem import Settings
from smtsem.lowering.target import wave_size_feature
from tests.support import mlir
from tests.support.llvm import AMDGPU, assert_verdicts, settle, source


def compared(before, after):
    found = reader.compare(source(before, "a.ll"), source(after, "b.ll"), Settings())
    return {rewrite.name: settle(rewrite).verdict for rewrite in found}


class TestProcessor:
    @staticmethod
    def header(cpu, features=""):
        return "void @()" + f' "target-cpu"="{cpu}"' * bool(cpu) + f' "target-features"="{features}"' * bool(features)

    @pytest.mark.parametrize(
        ("before", "after", "verdict"),
        [
            (("gfx90a",), ("gfx90a", "+gfx950-insts"), "unsupported: +gfx950-insts"),
            (("gfx90a",), ("gfx90a", "-xnack"), "unsupported: -xnack"),
            (("gfx90a", "-dpp"), ("gfx90a",), "unsupported: -dpp"),
            (("gfx90a", "+tgsplit"), ("gfx90a",), "unsupported: +tgsplit"),
            (("gfx90a", "+dpp,+mai-insts"), ("gfx90a", "+mai-insts,+wavefrontsize64"), "proved"),
            (("",), ("", "+wavefrontsize64"), "unsupported: +wavefrontsize64"),
            (("",), ("gfx90a",), "unsupported: --chip"),
            (("x86-64",), ("znver4",), "unsupported: znver4"),
            (("gfx90a",), ("",), "proved"),
        ],
    )
    def test_the_target_asks_no_more_of_it(self, before, after, verdict):
        assert_verdicts(self.header(*before), "ret void", {f"{self.header(*after)} => ret void": verdict}, lanes=64)

    def test_the_user_may_choose_the_chip(self):
        after = f"{self.header('gfx90a', '+dpp')} => ret void"
        assert_verdicts("void @()", "ret void", {after: "proved"}, AMDGPU, lanes=64, chip="gfx90a")

    def test_a_wave_size_can_be_taken_back(self):
        assert wave_size_feature("+wavefrontsize64,-wavefrontsize64") is None
        assert wave_size_feature("+wavefrontsize32,+wavefrontsize64,-wavefrontsize64") == 32


class TestInexactDefinitions:
    CALL = "call void @g(ptr %p) | ret void"

    @pytest.mark.parametrize("linkage", ["linkonce_odr", "weak_odr", "weak", "available_externally"])
    @pytest.mark.parametrize(
        "after", ["i8 @(ptr %p) memory(none)", "i8 @(ptr %p) nounwind", "i8 @(ptr nofree %p)", "noundef i8 @(ptr %p)"]
    )
    def test_one_gains_no_attribute(self, linkage, after):
        targets = {f"{linkage} {after} => ret i8 0": "unsupported: the linker may replace"}
        assert_verdicts(f"{linkage} i8 @(ptr %p)", "ret i8 0", targets)

    def test_one_may_spell_out_what_its_attributes_imply(self):
        header = "linkonce_odr void @() memory(none)"
        assert_verdicts(f"{header} convergent", "ret void", {f"{header} nofree => ret void": "proved"})

    @pytest.mark.parametrize(
        ("after", "promises"),
        [
            (f"void @(ptr %p) memory(none) => {CALL}", "void @g(ptr %p) memory(none)"),
            (f"void @(ptr %p) nounwind => {CALL}", "void @g(ptr %p) nounwind"),
            (f"void @(ptr captures(none) %p) => {CALL}", "void @g(ptr captures(none) %p)"),
            ("call void @g(ptr %p) willreturn | ret void", "void @g(ptr %p) willreturn"),
        ],
    )
    def test_its_callers_go_by_its_attributes(self, after, promises):
        for callee, verdict in (
            ("linkonce_odr void @g(ptr %p)", "unsupported"),
            (f"linkonce_odr {promises}", "proved"),
            ("void @g(ptr %p)", "proved"),
        ):
            assert_verdicts("void @(ptr %p)", self.CALL, {after: verdict}, f"define {callee} {{ | ret void | }}")

    def test_it_may_be_inlined_and_its_callers_keep_their_promises(self):
        extra = "define linkonce_odr void @g(ptr %p) { | ret void | }"
        assert_verdicts("void @(ptr %p)", self.CALL, {"void @(ptr %p) memory(none) => ret void": "proved"}, extra)
        assert_verdicts("void @(ptr %p) nounwind memory(read)", self.CALL, {self.CALL: "proved"}, extra)


def test_a_callee_that_loses_its_body_is_not_another_function():
    caller = "define i8 @f(i8 %x) { | %r = call i8 @g(i8 %x) | ret i8 %r | }"
    before = f"{caller} | define available_externally i8 @g(i8 %x) {{ | ret i8 %x | }}"
    assert compared(before, f"{caller} | declare i8 @g(i8)") == {"f": "unknown"}


@pytest.mark.parametrize(
    ("after", "verdict"), [("fastcc void @(i8 %x)", "refuted"), ("void @(i8 zeroext %x)", "unsupported: zeroext")]
)
def test_an_internal_function_whose_address_is_taken_keeps_its_convention(after, verdict):
    header, target = "internal void @(i8 %x)", f"internal {after} => ret void"
    assert_verdicts(header, "ret void", {target: verdict}, "@table = global ptr @src")
    assert_verdicts(header, "ret void", {target: "proved"})


CTORS = "@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @f, ptr null }]"


@pytest.mark.parametrize(
    ("before", "after", "reported"),
    [
        ("@v = global i32 0", "@v = constant i32 0", True),
        ("@v = global i32 0", "@v = internal global i32 0", True),
        ("@v = global i32 0", "@v = global i8 0", True),
        ("@v = global i32 0, align 16", "@v = global i32 0", True),
        ("@v = global i32 1", "@v = global float 0x36A0000000000000", True),
        ("@v = global i32 0", "@v = local_unnamed_addr global i32 0, align 16", False),
        ("@a = alias void (), ptr @f", "@a = alias void (), ptr @g", True),
        ("@a = alias void (), ptr @f", "@a = alias void (), ptr @f | @b = internal global i8 0", False),
        ('module asm "a"', 'module asm "b"', True),
        (CTORS, "", True),
        ("", CTORS, True),
        (CTORS, CTORS.replace("@f", "@g"), True),
    ],
)
def test_changes_outside_functions_are_reported(before, after, reported):
    functions = "define void @f() { | ret void | } | define void @g() { | ret void | }"
    found = compared(f"{before} | {functions}", f"{after} | {functions}")
    assert list(found.values()) == ["proved", "proved", *["unsupported"] * reported]


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ("@src()", '@tgt() attributes {target_features = #llvm.target_features<["+dpp"]>}', r"\+dpp"),
        ("@src()", '@tgt() attributes {target_cpu = "gfx90a"}', "target-cpu"),
        ("linkonce_odr @src()", "linkonce_odr @tgt() attributes {no_unwind}", "the linker may replace"),
        ("internal @src(%x: i8)", "internal @tgt(%x: i8 {llvm.zeroext})", "zeroext"),
    ],
)
def test_the_llvm_dialect_has_the_same_obligations(before, after, reason):
    text = "".join(f"llvm.func {header} {{\n llvm.return\n}}\n" for header in (before, after))
    text += (
        "llvm.func @escape() -> !llvm.ptr {\n %p = llvm.mlir.addressof @src : !llvm.ptr\n llvm.return %p : !llvm.ptr\n}"
    )
    with pytest.raises(Unsupported, match=reason):
        mlir.verdicts(text)


def test_an_indirect_call_of_the_llvm_dialect_keeps_its_signature():
    text = """llvm.func @{}(%f: !llvm.ptr, %x: i32) {{
      %y = llvm.bitcast %x : i32 to f32
      llvm.call %f({}) : !llvm.ptr, ({}) -> ()
      llvm.return
    }}
    """
    (outcome,) = mlir.outcomes(text.format("src", "%x", "i32") + text.format("tgt", "%y", "f32"), lanes=1).values()
    assert outcome.verdict == "unsupported" and "signature" in outcome.reason
