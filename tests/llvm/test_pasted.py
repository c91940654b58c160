"""Text from logs, Compiler Explorer, reviews and chats, and the constants that LLVM 23 prints."""

import struct
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smtsem.frontends.llvm import literals
from smtsem.ir.types import F32, F64
from tests.support.cli import needs, smtsem, verdicts

PAIR = "define i8 @src(i8 %x) {\n  %y = mul i8 %x, 2\n  ret i8 %y\n}\ndefine i8 @tgt(i8 %x) {\n  ret i8 %x\n}\n"
WIDTHS = {"float": 32, "double": 64}
ADDED = "".join(f"+{line}\n" for line in PAIR.splitlines())


@pytest.mark.parametrize(
    ("before", "text", "after"),
    [
        ("It fails:\n\n```sh\nopt -O2\n```\n```llvm\n", PAIR, "```\nWhy?\n"),
        ("```\n", PAIR.replace("define i8 @tgt", "```\nbecomes\n```\ndefine i8 @tgt"), "```"),
        ("diff --git a/t.ll b/t.ll\nnew file mode 100644\n--- /dev/null\n+++ b/t.ll\n@@ -0,0 +1,7 @@\n", ADDED, ""),
        ("", ADDED, ""),
        ("*** IR Dump At Start ***\n", PAIR, "*** IR Dump After GVNPass on f omitted because no change ***\n"),
    ],
)
def test_wrapped_text_is_read_and_keeps_its_lines(before, text, after):
    (result,) = smtsem("check", "-", "--lanes", 4, "--json", stdin=before + text + after).json["results"]
    assert (result["verdict"], result["line"]) == ("refuted", before.count("\n") + 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PAIR.replace("  %y = mul", "-  %y = add i8 %x, %x\n+  %y = mul"), "looks like a diff"),
        (f"*** IR Dump After A on f ***\n{PAIR}" * 2, "holds 2 dumps"),
        ("; *** IR Dump After A on f ***\n" + PAIR.replace("mul i8 %x, 2", "call i8 @g()"), "-print-module-scope"),
        ("// -----// IR Dump After CSE (cse) //----- //\nfunc.func @src() {\n  return\n}\n" * 2, "holds 2 dumps"),
    ],
)
def test_text_that_cannot_be_read_has_its_cause_named(text, cause):
    done = smtsem("check", "-", stdin=text)
    assert done.status == 2 and cause in done.err, done.err


@pytest.mark.parametrize(
    ("source", "target", "result", "verdict"),
    [
        (", !tbaa !5, !dbg !9", ", !tbaa !5, !prof !3", "%v", "proved"),
        (", !tbaa !5", ", !tbaa !5", "0", "refuted"),
        (", !noundef !5", ", !noundef !6", "%v", "proved"),
        ("", ", !noundef !5", "%v", "refuted"),
        (", !range !5", "", "%v", "proved"),
        (", !range !5", "", "0", "unknown"),
        (", !range !5", ", !range !5", "%v", "unsupported"),
        ("", ", !tbaa !5", "%v", "unknown"),
    ],
)
def test_metadata_whose_node_was_filtered_out(source, target, result, verdict):
    text = "define i8 @{}(ptr %p) {{\n  %v = load i8, ptr %p{}\n  ret i8 {}\n}}\n"
    assert verdicts(text.format("src", source, "%v") + text.format("tgt", target, result), "--lanes", 4) == [verdict]


@needs("clang-22", "opt-22")
@pytest.mark.parametrize("flags", ["-print-after-all", "-print-changed", "-print-changed -print-module-scope"])
def test_two_dumps_of_clang_output_are_compared(tmp_path, flags):
    def output(command, text):
        return subprocess.run(command.split(), input=text, capture_output=True, text=True, check=True)

    clang = "clang-22 -x c - --target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -O2 -Xclang -disable-llvm-passes"
    code = "int f(int *p, int x) { return __builtin_amdgcn_readfirstlane(p[0] + x + 0); }"
    module = output(f"{clang} -S -emit-llvm -o -", code).stdout
    log = output(f"opt-22 -passes=sroa,instcombine -disable-output {flags}", module).stderr
    dumps = [f"*** IR Dump After{dump}" for dump in log.split("*** IR Dump After")[1:3]]
    for name, dump in zip("ab", dumps, strict=True):
        (tmp_path / name).write_text(dump)
    done = smtsem("compare", tmp_path / "a", tmp_path / "b", "--lanes", 64)
    # Without the module, nothing says that the two dumps mean the same by their !tbaa tags.
    assert (done.status, "-print-module-scope" in done.out) == ((0, False) if "module" in flags else (3, True))


@pytest.mark.parametrize(
    ("type_", "constant", "bits"),
    [
        ("float", "f0x40000001", 0x40000001),
        ("half", "f0x3c01", 0x3C01),
        ("float", "+inf", 0x7F800000),
        ("half", "-qnan", 0xFE00),
        ("bfloat", "+qnan", 0x7FC0),
        ("float", "+nan(0xAE98)", 0x7FC0AE98),
        ("double", "-snan(0x1)", 0xFFF0000000000001),
        ("float", "1.000000e-01", 0x3DCCCCCD),
        ("float", "-0xfff.fffp5", 0xC7FFFFFF),
        ("float", "0x1.0p-149", 1),
        ("float", "1.00000005960464477539062500001", 0x3F800001),  # Rounding through a double would give 1.0.
    ],
)
def test_float_constants(type_, constant, bits):
    integer = f"i{WIDTHS.get(type_, 16)}"
    source = f"%r = bitcast {type_} {constant} to {integer}\n  ret {integer} %r"
    text = f"define {integer} @src() {{\n  {source}\n}}\ndefine {integer} @tgt() {{\n  ret {integer} {bits}\n}}\n"
    assert verdicts(text, "--lanes", 1) == ["proved"]


@pytest.mark.parametrize("token", ["f0x3c00", "+snan(0x0)", "+nan(0x400000)", "1.0e39", "1.0e-50", "inf"])
def test_what_is_no_float(token):
    assert literals.bits(token, F32) is None


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_doubles_are_read_as_python_reads_them(value):
    expected = int.from_bytes(struct.pack(">d", value))
    assert literals.bits(f"{value:.17e}", F64) == literals.bits(value.hex(), F64) == expected


@pytest.mark.parametrize(
    ("new", "old", "is_same"),
    [
        ("denormal_fpenv(float: preservesign)", '"denormal-fp-math-f32"="preserve-sign,preserve-sign"', True),
        ("denormal_fpenv(positivezero|dynamic)", '"denormal-fp-math"="positive-zero,dynamic"', True),
        ("denormal_fpenv(ieee)", "", True),
        ("denormal_fpenv(positivezero|dynamic)", '"denormal-fp-math"="dynamic,positive-zero"', False),
        ("denormal_fpenv(preservesign, float: ieee)", '"denormal-fp-math"="preserve-sign"', False),
    ],
)
def test_denormal_fpenv_means_what_the_old_attributes_do(new, old, is_same):
    text = f"define void @src() {new} {{\n  ret void\n}}\ndefine void @tgt() {old} {{\n  ret void\n}}\n"
    assert (verdicts(text, "--lanes", 1) == ["proved"]) == is_same


def test_a_missing_tag_is_checked_like_any_other():
    text = """define i8 @{}(ptr %p, ptr %q) {{
      store i8 1, ptr %p, !tbaa !5
      %v = load i8, ptr %q, !tbaa {}
      store i8 %v, ptr %q, !tbaa !5
      %w = load i8, ptr @g, !tbaa !6
      ret i8 %v
    }}
    """
    for tag, verdict in (("!5", "proved"), ("!6", "unknown")):
        both = "@g = global i8 0\n" + text.format("src", "!5") + text.format("tgt", tag)
        assert verdicts(both, "--lanes", 1) == [verdict]
