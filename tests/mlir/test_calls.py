"""What is particular to MLIR in its attributes and calls. test_parity.py has what it shares with LLVM IR."""

import pytest

from smtsem.errors import InputError, Unsupported
from tests.support.mlir import pair, verdicts

SPIN = "llvm.br ^l\n^l:\nllvm.cond_br %c, ^l, ^o\n^o:\nllvm.return"


def compared(before, after):
    try:
        return verdicts(before, after, lanes=2, only="f")["f"]
    except Unsupported as error:
        return f"unsupported: {error.message}"


def function(header, attributes="", body="llvm.return"):
    return f"llvm.func {header} attributes {{{attributes}}} {{\n{body}\n}}\n"


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("@f(%x: i8)", "fastcc @f(%x: i8)", "refuted"),
        ("amdgpu_kernelcc @f(%x: i8)", "@f(%x: i8)", "refuted"),
        ("@f(%x: i8)", "@f(%x: i8 {llvm.zeroext})", "unsupported: a change to zeroext"),
        ("@f(%x: i8)", "internal @f(%x: i8)", "unsupported: a change of linkage"),
        ("@f(%x: i8)", "hidden @f(%x: i8)", "unsupported: dso_local"),
        ("@f(%x: i8 {llvm.signext})", "local_unnamed_addr @f(%x: i8)", "proved"),
    ],
)
def test_a_header_that_changes(old, new, verdict):
    assert compared(function(old), function(new)).startswith(verdict)


@pytest.mark.parametrize(
    ("attributes", "verdict"),
    [
        ('passthrough = ["noreturn"]', "refuted"),
        ('passthrough = ["speculatable"]', "unsupported: the attribute speculatable"),
        ('passthrough = [["made-up", "1"]]', "unsupported: the attribute made-up"),
        ("no_nans_fp_math = true", "unsupported: @f with the float mode"),
        ('no_unwind, will_return, passthrough = ["nosync", "cold"]', "proved"),
    ],
)
def test_the_target_adds(attributes, verdict):
    assert compared(function("@f()"), function("@f()", attributes)).startswith(verdict)


def test_will_return_makes_a_hang_ub():
    header = "@f(%c: i1 {llvm.noundef})"
    assert compared(function(header, "will_return", SPIN), function(header)) == "proved"
    assert compared(function(header, body=SPIN), function(header, "will_return", SPIN)) == "bounded"


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("%r = llvm.load %p : !llvm.ptr -> i1", "proved"),
        ('llvm.br ^b(%p : !llvm.ptr)\n^b(%s: !llvm.ptr):\n%r = llvm.icmp "eq" %s, %q : !llvm.ptr', "unsupported"),
    ],
)
def test_nocapture(body, verdict):
    header, body = "@f(%p: !llvm.ptr {{{}}}, %q: !llvm.ptr) -> i1", f"{body}\nllvm.return %r : i1"
    assert compared(*(function(header.format(each), body=body) for each in ("", "llvm.nocapture"))) == verdict


def test_a_weak_definition_is_an_unknown_callee():
    one = function("weak @one() -> i8", body="%r = llvm.mlir.constant(1 : i8) : i8\nllvm.return %r : i8")
    call = "%v = llvm.call @one() : () -> i8\n%w = llvm.mlir.constant(1 : i8) : i8\nllvm.return {} : i8"
    before, after = (one + function("@f() -> i8", body=call.format(name)) for name in ("%v", "%w"))
    assert compared(before, after) == "refuted"


def test_a_variadic_call():
    call = "llvm.call @note(%x, {}) vararg(!llvm.func<void (i8, ...)>) : (i8, i8) -> ()\nllvm.return"
    before, after = (
        "llvm.func @note(i8, ...)\n" + function("@f(%x: i8, %y: i8)", body=call.format(v)) for v in ("%x", "%y")
    )
    assert (compared(before, before + "\n"), compared(before, after)) == ("proved", "refuted")


def test_an_attribute_on_one_of_several_results():
    declared = "func.func private @two() -> (i8, i8 {{{}}})\n"
    body = "func.func @f() {\n%a, %b = func.call @two() : () -> (i8, i8)\nreturn\n}"
    plain, strict = (declared.format(each) + body for each in ("", "llvm.noundef"))
    assert (compared(strict, plain), compared(plain, strict)) == ("proved", "refuted")


@pytest.mark.parametrize(
    "attributes",
    ["passthrough = 3", "passthrough = [[1]]", "memory_effects = 1", 'passthrough = [["nvvm.maxntid", "x"]]'],
)
def test_a_malformed_attribute_is_an_error(attributes):
    with pytest.raises(InputError, match="needs"):
        verdicts(pair(f"() attributes {{{attributes}}}", "return", "return"))
