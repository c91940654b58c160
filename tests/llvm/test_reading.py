"""Syntax, errors, pairing, and what clang and opt print."""

import random
import re
import subprocess
from pathlib import Path

import pytest

from smtsem.errors import InputError, SmtsemError, Source
from smtsem.frontends.llvm import binary, reader
from smtsem.ir.problem import Settings
from tests.support.cli import needs, needs_module, results
from tests.support.llvm import assert_verdicts, outcome, pair, settle, source

EVERYTHING = Path(__file__).with_name("everything.ll")


def test_a_file_with_every_kind_of_entity():
    rewrites = reader.read(Source("everything.ll", EVERYTHING.read_text()), Settings())
    found = {rewrite.name: settle(rewrite, 32).verdict for rewrite in rewrites}
    assert found == {"src": "proved", "src_wide": "unsupported", "src2": "unsupported", "src_memory": "proved"}


@needs("opt-22")
def test_llvm_reads_that_file_the_same_way():
    printed = subprocess.run(["opt-22", "-S", EVERYTHING], capture_output=True, text=True, check=True).stdout
    rewrites = reader.compare(Source("typed.ll", EVERYTHING.read_text()), Source("printed.ll", printed), Settings())
    verdicts = {rewrite.name: settle(rewrite, 32).verdict for rewrite in rewrites}
    assert [verdicts[name] for name in ("src", "tgt", "src_memory", "tgt_memory")] == ["proved"] * 4


@pytest.mark.parametrize(
    ("type_", "constant", "bits"),
    [
        ("float", "1.5", 0x3FC00000),
        ("float", "-0.0e+00", 0x80000000),
        ("float", "0x36A0000000000000", 1),
        ("float", "0x7FF0000020000000", 0x7F800001),
        ("float", "0xFFF0000000000000", 0xFF800000),
        ("half", "0xH3C01", 0x3C01),
        ("half", "6.103515625e-05", 0x0400),
        ("bfloat", "0xR4040", 0x4040),
        ("double", "0.1", 0x3FB999999999999A),
        ("i16", "u0xFF", 0xFF),
        ("i16", "s0xFF", 0xFFFF),
        ("i16", "add (i16 1, i16 trunc (i32 65538 to i16))", 3),
    ],
)
def test_constants(type_, constant, bits):
    integer = {"float": "i32", "double": "i64"}.get(type_, "i16")
    before = f"%r = bitcast {type_} {constant} to {integer} | ret {integer} %r"
    assert_verdicts(f"{integer} @()", before, {f"ret {integer} {bits}": "proved"})


@pytest.mark.parametrize(
    ("body", "message", "at", "hint"),
    [
        ("%r = addd i8 %x, 1 | ret i8 %r", "expected an instruction", "addd", "'add'"),
        ("%sum = add i8 %x, 1 | ret i8 %summ", "%summ is not defined", "%summ", "%sum"),
        ("%r = add i16 %x, 1 | ret i8 0", "%x has type i8, not i16", "%x,", ""),
        ("%r = icmp ulte i8 %x, 1 | ret i8 0", "expected a predicate", "ulte", "ul"),
        ("%x = add i8 1, 1 | ret i8 0", "%x is defined twice", "%x", ""),
        ("%r = add i8 %r, 1 | ret i8 0", "not defined on every path", "%r,", "dominate"),
        (
            "br i1 true, label %a, label %b | a: | %r = add i8 1, 1 | br label %b | b: | ret i8 %r",
            "every path",
            "%r",
            "",
        ),
        ("br label %nowhere", "%nowhere is not defined", "%nowhere", ""),
        ("a: | br label %a", "entry block", "%a", ""),
        ("br label %a | a: | %p = phi i8 [0, %a] | ret i8 0", "%a does not branch to %a", "%a]", ""),
        (
            "br i1 true, label %a, label %b | a: | br label %b | b: | %p = phi i8 [0, %a] | ret i8 0",
            "no value for %0",
            "%p",
            "",
        ),
        ("br i1 true, label %a, label %a | a: | %p = phi i8 [0, %0], [1, %0] | ret i8 0", "two values", "1,", ""),
        ("br label %a | a: | %r = add i8 1, 1 | %p = phi i8 [0, %0] | ret i8 0", "must come before", "%p", ""),
        ("%r = add i8 %x, 1", "does not end with", "}", ""),
        ("ret i16 0", "returns i8, not i16", "i16", ""),
        ("%r = zext i8 %x to i4 | ret i8 0", "cannot convert i8 to i4", "%r", ""),
        ("%r = fadd i8 %x, 1 | ret i8 0", "fadd needs floats", "%r", ""),
        ("%r = fadd float 1.0e99, 1.0 | ret i8 0", "a value that fits type float", "1.0e99", ""),
        ("%r = add exact i8 %x, 1 | ret i8 0", "expected a type", "exact", ""),
        ("%5 = add i8 %x, 1 | %3 = add i8 %x, 1 | ret i8 0", "out of order", "%3", ""),
        (
            "switch i8 %x, label %a [i8 1, label %a i8 1, label %a] | a: | ret i8 0",
            "different integer",
            "1, label %a]",
            "",
        ),
        ("%r = call i8 @tgtt(i8 1) | ret i8 %r", "@tgtt is not declared", "@tgtt", "@tgt"),
        ("%r = call i8 @llvm.umin.i8(i8 1) | ret i8 %r", "does not take (i8)", "%r", ""),
        ("%r = call i8 @llvm.amdgcn.readfirstlane(i32 1) | ret i8 %r", "returns i32 here", "%r", ""),
        ("%r = load i8, ptr @g | ret i8 %r", "@g is not defined", "@g", ""),
        ("%r = load i8, ptr null, align 3 | ret i8 %r", "power of two", "3", ""),
        ("%r = call range(i16 0, 1) i8 @llvm.ctpop.i8(i8 1) | ret i8 %r", "range does not apply", "range", ""),
    ],
)
def test_errors_point_at_the_fault(body, message, at, hint):
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        outcome(pair("i8 @(i8 %x)", body, "ret i8 %x"), 32)
    loc = caught.value.loc
    assert loc.text[loc.column - 1 :].startswith(at)
    assert hint in caught.value.hint


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("define void @src() { | ret void | }", "@src has no @tgt"),
        (pair("void @()", "ret void", "void @(i8) => ret void"), "@tgt has type void (i8)"),
        (pair("void @()", "ret void", "ret void", "declare void @src()"), "@src is defined twice"),
        (pair("void @()", "ret void", "ret void", "defin void @f() { ret void }"), "found 'defin'"),
        (pair("void @() nounwnd", "ret void", "ret void"), "found 'nounwnd'"),
        (pair("void @() memory(all)", "ret void", "ret void"), "malformed attribute"),
        ("define void @src() { | ret void", "never closed"),
        ("define void @llvm.f() { ret void }", "cannot be defined"),
        ("%T = type { %T }", "contains itself"),
        ('target datalayout = "p:x"', "malformed data layout"),
        ("@g = global " + "[1 x " * 5000, "nested more than 100 deep"),
    ],
    ids=lambda value: value[:30],
)
def test_errors_in_a_module(text, message):
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        reader.read(source(text), Settings())
    assert caught.value.loc


def test_an_attribute_group_that_is_not_defined_is_empty_and_is_mentioned():
    (result,) = results("check", "-", "--lanes", 2, stdin=source(pair("void @() #7", "ret void", "ret void")).text)
    assert result["verdict"] == "proved"
    assert result["assumptions"] == ["the attribute group #7 is not defined, and is taken to be empty"]


def compared(before, after):
    return {
        rewrite.name: rewrite for rewrite in reader.compare(source(before, "a.ll"), source(after, "b.ll"), Settings())
    }


CALLER = """
@k = constant i8 1
define i8 @f(ptr %p) #0 { | %v = load i8, ptr @k, !range !0 | %r = call i8 @g(i8 %v) | ret i8 %r | }
define i8 @g(i8 %x) { | ret i8 %x | }
attributes #0 = { nounwind } | !0 = !{i8 0, i8 5}
"""


@pytest.mark.parametrize(
    ("old", "new", "unchanged"),
    [
        ("#0", "#4", {"f", "g"}),
        ("!0", "!9", {"f", "g"}),
        ("ret i8 %r", "ret i8   %r ; a comment", {"f", "g"}),
        ("ret i8 %x", "ret i8 0", set()),
        ("nounwind", "noreturn", {"g"}),
        ("i8 5", "i8 6", {"g"}),
        ("constant i8 1", "constant i8 2", {"g"}),
    ],
)
def test_unchanged_follows_references(old, new, unchanged):
    assert {name for name, each in compared(CALLER, CALLER.replace(old, new)).items() if each.unchanged} == unchanged


def test_a_function_on_one_side_is_reported_unless_it_is_internal():
    kept = "define void @kept() { ret void }"
    found = compared(
        f"{kept} | define void @gone() {{ ret void }} | define internal void @inlined() {{ ret void }}", kept
    )
    assert {name: settle(each).verdict for name, each in found.items()} == {"kept": "proved", "gone": "unsupported"}


def test_an_internal_function_is_judged_by_its_callers():
    text = "define internal i8 @g(i8 %x) {{ ret i8 {} }} | define i8 @f() {{ %r = call i8 @g(i8 1) ret i8 %r }}"
    for result, verdict in ((1, "proved"), (2, "refuted")):
        found = compared(text.format("%x"), text.format(result))
        assert {name: settle(each).verdict for name, each in found.items()} == {"g": "unknown", "f": verdict}


def test_counterexamples_use_the_files_names():
    text = source(pair("i8 @(i8 %value, i8)", "ret i8 %value", "ret i8 %0")).text
    (result,) = results("check", "-", "--lanes", 2, stdin=text)
    assert list(result["counterexample"]["inputs"]) == ["value", "%0"]


@needs_module("llvmlite")
def test_bitcode():
    from llvmlite import binding

    data = binding.parse_assembly(source(pair("i8 @(i8 %x)", "ret i8 %x", "ret i8 0")).text).as_bitcode()
    assert outcome(binary.to_text(data, "a.bc")).verdict == "refuted"
    with pytest.raises(InputError, match=r"cannot read the bitcode in a\.bc"):
        binary.to_text(data[:40], "a.bc")


def mutate(tokens, generator):
    tokens = list(tokens)
    for _ in range(generator.randint(1, 3)):
        at = generator.randrange(len(tokens))
        like = [token for token in tokens if token[0] == tokens[at][0] or token[0].isalpha() == tokens[at][0].isalpha()]
        odd = [
            "0",
            "-1",
            "9" * 30,
            "i0",
            "i1",
            "i99999",
            "undef",
            "poison",
            "void",
            "token",
            '"',
            "é",
            "<2 x ptr>",
            "{}",
        ]
        tokens[at : at + (generator.random() < 0.9)] = generator.choice(
            [[], [generator.choice(like)], [generator.choice(odd)]]
        )
    return "".join(tokens)


@pytest.mark.parametrize("seed", range(4))
def test_damaged_files_give_errors_with_locations(seed):
    generator, rejected = random.Random(seed), 0
    tokens = re.findall(r'(?:[%@!#]?[\w.]+|"[^"]*"|;.*|\S)\s*', EVERYTHING.read_text())
    for _ in range(100):
        try:
            for rewrite in reader.read(Source("damaged.ll", mutate(tokens, generator)), Settings()):
                if rewrite.name in ("src", "src_memory"):
                    rewrite.build(32)
        except SmtsemError as error:
            assert error.loc, error
            rejected += 1
    assert 50 < rejected < 100
