"""Scalar arithmetic and llvm.spec against LLVM's own execution, on seeded operands."""

import random
import struct
import subprocess

import pytest

from smtsem.errors import Source
from smtsem.frontends.llvm import reader
from smtsem.interpreter.interpreter import run
from smtsem.interpreter.world import World
from smtsem.ir import names
from smtsem.ir.problem import Settings
from tests.support.cli import needs

pytestmark = needs("lli-22")

ROUNDS = 32
FLOATS = {"float": ("i32", "f"), "double": ("i64", "d")}


def call(name, result, *args):
    return f"%r = call {result} @llvm.{name}({', '.join(args)})", result


def integer_cases(t):
    """Each is the code that computes %r from %a, %b and %c, and the type of %r."""
    a, b, c = (f"{t} %{name}" for name in "abc")
    for op in ("add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr"):
        yield f"%r = {op} {a}, %b", t
    for op in ("udiv", "sdiv", "urem", "srem"):
        yield f"%d = or {b}, 1\n%e = and {t} %d, -3\n%r = {op} {a}, %e", t
    for predicate in ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"):
        yield f"%r = icmp {predicate} {a}, %b", "i1"
    for name in ("ctpop", "bitreverse", *["bswap"] * (int(t[1:]) % 16 == 0)):
        yield call(name, t, a)
    for name in ("abs", "ctlz", "cttz"):
        yield call(name, t, a, "i1 false")
    for name in ("umin", "umax", "smin", "smax", *(f"{s}{op}.sat" for s in "su" for op in ("add", "sub", "shl"))):
        yield call(name, t, a, b)
    for name in ("fshl", "fshr"):
        yield call(name, t, a, b, c)
    for name in ("scmp", "ucmp"):
        yield call(name, "i8", a, b)
    for name in (f"{s}{op}.with.overflow" for s in "su" for op in ("add", "sub", "mul")):
        for index, result in enumerate((t, "i1")):
            yield f"%s = call {{{t}, i1}} @llvm.{name}({a}, {b})\n%r = extractvalue {{{t}, i1}} %s, {index}", result
    for name in ("add", "mul", "and", "or", "xor", "umin", "umax", "smin", "smax"):
        yield vector(t) + call(f"vector.reduce.{name}", t, f"<3 x {t}> %v")[0], t
    for op in ("sitofp", "uitofp"):
        yield f"%r = {op} {a} to float", "float"


def float_cases(t):
    a, b, c = (f"{t} %{name}" for name in "abc")
    yield f"%r = fneg {a}", t
    yield ("%r = fpext float %a to double", "double") if t == "float" else ("%r = fptrunc double %a to float", "float")
    for op in ("fadd", "fsub", "fmul", "fdiv"):
        yield f"%r = {op} {a}, %b", t
    for predicate in ("ord", "uno", *(o + p for o in "ou" for p in ("eq", "ne", "lt", "le", "gt", "ge"))):
        yield f"%r = fcmp {predicate} {a}, %b", "i1"
    for name in ("fabs", "sqrt", "floor", "ceil", "trunc", "round", "roundeven", "rint", "nearbyint"):
        yield call(name, t, a)
    for name in ("copysign", "minimum", "maximum", "minimumnum", "maximumnum"):
        yield call(name, t, a, b)
    for name in ("minnum", "maxnum"):  # x86 does not order the zeros
        yield f"%m = call {t} @llvm.{name}({a}, {b})\n%r = fadd {t} %m, 0.0", t
    yield call("fma", t, a, b, c)
    for bit in range(10):
        yield call("is.fpclass", "i1", a, f"i32 {1 << bit}")
    for result in ("i8", "i32", "i64"):
        yield from ((f"%r = {op} {a} to {result}", result) for op in ("fptosi", "fptoui"))
        yield from (call(name, result, a) for name in ("fptosi.sat", "fptoui.sat"))
    for name, start in (("fadd", [c]), ("fmul", [c]), ("fminimum", []), ("fmaximum", [])):
        yield vector(t) + call(f"vector.reduce.{name}", t, *start, f"<3 x {t}> %v")[0], t


def vector(t):
    steps = (("%u", "poison", "%a"), ("%w", "%u", "%b"), ("%v", "%w", "%c"))
    return "".join(f"{to} = insertelement <3 x {t}> {old}, {t} {x}, i32 {i}\n" for i, (to, old, x) in enumerate(steps))


def operand(t, generator):
    if t in FLOATS:
        tiny = 1e-40 if t == "float" else 1e-310
        special = [0.0, 0.5, 1.0, 2.5, 127.5, 128.0, 256.0, 2.0**31, 2.0**63, tiny, float("inf"), float("nan")]
        value = generator.choice([*special, generator.uniform(0, 300), generator.uniform(0, 1e10)])
        return int.from_bytes(struct.pack(">" + FLOATS[t][1], value * generator.choice((1, -1))))
    width = int(t[1:])
    half = 1 << width - 1
    return generator.choice([0, 1, -1, half, half - 1, generator.randrange(width), generator.getrandbits(width)]) % (
        2 * half
    )


def definition(index, t, code, result):
    """A function from the operands' bits to the result's, with every NaN made the same."""
    bits, wide = FLOATS[t][0] if t in FLOATS else t, FLOATS[result][0] if result in FLOATS else result
    lines = [f"%{name} = bitcast {bits} %{name}.bits to {t}" for name in "abc"]
    lines += [code, f"%raw = bitcast {result} %r to {wide}"]
    lines += [f"%nan = fcmp uno {result} %r, 0.0" if result in FLOATS else "%nan = xor i1 true, true"]
    lines += [f"%plain = select i1 %nan, {wide} -1, {wide} %raw", f"%all = zext {wide} %plain to i128"]
    lines += ["%out = trunc i128 %all to i64", "ret i64 %out"]
    return f"define i64 @f{index}({bits} %a.bits, {bits} %b.bits, {bits} %c.bits) {{\n" + "\n".join(lines) + "\n}\n"


def native(module, count, bits, rows):
    """What lli computes: for each function, a result for each row. The operands are loaded, so nothing is folded."""
    table = ", ".join(f"{bits} {value}" for row in rows for value in row)
    lines = ["br label %loop", "loop:", "%i = phi i64 [0, %0], [%next, %loop]"]
    for index, name in enumerate("abc"):
        lines += [f"%p{name} = getelementptr [3 x {bits}], ptr @rows, i64 %i, i64 {index}"]
        lines += [f"%{name} = load volatile {bits}, ptr %p{name}"]
    for index in range(count):
        lines += [f"%r{index} = call i64 @f{index}({bits} %a, {bits} %b, {bits} %c)"]
        lines += [f"call i32 (ptr, ...) @printf(ptr @format, i64 %r{index})"]
    lines += [
        "%next = add i64 %i, 1",
        f"%more = icmp ult i64 %next, {len(rows)}",
        "br i1 %more, label %loop, label %end",
    ]
    main = "define i32 @main() {\n" + "\n".join(lines) + "\nend:\nret i32 0\n}\n"
    data = f'@rows = global [{3 * len(rows)} x {bits}] [{table}]\n@format = constant [6 x i8] c"%llu\\0A\\00"\n'
    text = module + main + data + "declare i32 @printf(ptr, ...)\n"
    printed = subprocess.run(["lli-22"], input=text, capture_output=True, text=True)
    assert printed.returncode == 0, printed.stderr
    numbers = [int(word) for word in printed.stdout.split()]
    return [numbers[index::count] for index in range(count)]


@pytest.mark.parametrize("t", ["i2", "i7", "i16", "i32", "i64", "float", "double"])
def test_results_agree_unless_they_are_poison(t):
    generator = random.Random(t)
    cases = list(float_cases(t) if t in FLOATS else integer_cases(t))
    module = "".join(definition(index, t, *case) for index, case in enumerate(cases))
    rows = [[operand(t, generator) for _ in "abc"] for _ in range(ROUNDS)]
    tables = {f"{name}.bits": {(lane,): row[i] for lane, row in enumerate(rows)} for i, name in enumerate("abc")}
    world = World(ROUNDS, {**tables, names.ACTIVE: {(lane,): 1 for lane in range(ROUNDS)}})
    file = Source("cases.ll", module)
    expected = native(module, len(cases), FLOATS[t][0] if t in FLOATS else t, rows)
    for (code, _), rewrite, wanted in zip(cases, reader.compare(file, file, Settings()), expected, strict=True):
        returned = run(rewrite.build(ROUNDS), "target", world).returned
        defined = [lane for lane in range(ROUNDS) if returned[lane] != (None,)]
        may_be_poison = any(word in code for word in ("shl ", "shr ", "shl.sat", "= fpto"))
        assert len(defined) == ROUNDS or (may_be_poison and defined), code
        for lane in defined:
            assert returned[lane] == (wanted[lane],), f"{code} on {[hex(value) for value in rows[lane]]}"
