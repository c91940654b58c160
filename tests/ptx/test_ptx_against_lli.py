"""Scalar functions, compiled by llc and run as PTX in our interpreter, against what lli makes of their LLVM IR.

Neither llc nor lli shares our reading of the PTX manual.
"""

import random
import subprocess

import pytest

from smtsem.errors import Source
from smtsem.frontends.reading import Reading
from smtsem.interpreter.interpreter import run
from smtsem.interpreter.world import World
from smtsem.ir import names
from smtsem.ir.problem import Settings
from tests.llvm.test_against_lli import FLOATS, ROUNDS, definition, float_cases, integer_cases, native, operand
from tests.support.cli import needs

pytestmark = needs("lli-22", "llc-22")


def generated(t, generator):
    """Chains of operations, so that llc finds its compound instructions, with branches, loops and local arrays."""
    width, known, lines = int(t[1:]), ["%a", "%b", "%c"], []

    def some():
        return generator.choice([*known[-3:], *known, str(generator.choice([1, 3, 8, 15, 255, -1, -16]) % 2**width)])

    def amount():
        return generator.randrange(width)

    for n in range(generator.randint(3, 7)):
        x, y, z, v, wide = generator.choice(known), some(), some(), f"%v{n}", f"i{2 * width}"
        extend, predicate = generator.choice(["sext", "zext"]), generator.choice(["eq", "ult", "sle", "sgt", "uge"])
        narrow = f"i{generator.choice([each for each in (1, 8, 16, 24, 32) if each < width])}"
        row, picks = f"<{width // 8} x i8>", ", ".join(f"i32 {amount() // 4}" for _ in range(width // 8))
        test = f"{v}.p = icmp {predicate} {t} {x}, {y}"
        lines += generator.choice(
            [
                [f"{v} = {generator.choice(['add', 'sub', 'mul', 'and', 'or', 'xor'])} {t} {x}, {y}"],
                [f"{v}.m = mul {t} {x}, {y}", f"{v} = add {t} {v}.m, {z}"],
                [f"{v}.s = lshr {t} {x}, {amount()}", f"{v} = and {t} {v}.s, {2 ** amount() - 1}"],
                [f"{v}.s = shl {t} {x}, {amount()}", f"{v} = ashr {t} {v}.s, {amount()}"],
                [f"{v} = {generator.choice(['udiv', 'sdiv', 'urem', 'srem'])} {t} {x}, {generator.choice([3, 7, 10])}"],
                [f"{v}.t = trunc {t} {x} to {narrow}", f"{v} = {extend} {narrow} {v}.t to {t}"],
                [test, f"{v} = select i1 {v}.p, {t} {y}, {t} {z}"],
                [
                    *(
                        f"{v}.{name} = {extend} {t} {each} to {wide}"
                        for name, each in zip("xyz", (x, y, z), strict=True)
                    ),
                    f"{v}.m = mul {wide} {v}.x, {v}.y",
                    f"{v}.a = {generator.choice(['add', 'sub'])} {wide} {v}.m, {v}.z",
                    f"{v}.h = lshr {wide} {v}.a, {width}",
                    f"{v} = trunc {wide} {v}.h to {t}",
                ],
                [
                    f"{v}.x = bitcast {t} {x} to {row}\n{v}.y = bitcast {t} {y} to {row}",
                    f"{v}.s = shufflevector {row} {v}.x, {row} {v}.y, <{width // 8} x i32> <{picks}>",
                    f"{v} = bitcast {row} {v}.s to {t}",
                ],
                [
                    f"br label %e{n}\ne{n}:\n{test}\nbr i1 {v}.p, label %l{n}, label %x{n}\nl{n}:",
                    f"{v}.i = phi {t} [{x}, %e{n}], [{v}.n, %l{n}]\n{v}.s = phi {t} [{z}, %e{n}], [{v}.t, %l{n}]",
                    f"{v}.t = xor {t} {v}.s, {v}.i\n{v}.n = lshr {t} {v}.i, 7\n{v}.q = icmp ne {t} {v}.n, 0",
                    f"br i1 {v}.q, label %l{n}, label %x{n}\nx{n}:\n{v} = phi {t} [{y}, %e{n}], [{v}.t, %l{n}]",
                ],
                [
                    f"{v}.q = getelementptr {t}, ptr %array, i32 1",
                    f"store {t} {y}, ptr %array\nstore {t} {z}, ptr {v}.q",
                    f"{v}.i = and {t} {x}, {width // 4 - 1}\n{v}.p = getelementptr i8, ptr %array, {t} {v}.i",
                    f"{v}.b = load i8, ptr {v}.p\n{v} = {extend} i8 {v}.b to {t}",
                ],
            ]
        )
        known.append(v)
    return "\n".join([f"%array = alloca [2 x {t}]", *lines, f"%r = xor {t} {known[-1]}, {known[-2]}"]), t


def cases_for(t, generator):
    if t in FLOATS:
        return list(float_cases(t))
    return [*integer_cases(t), *(generated(t, generator) for _ in range(40))]


def results(text, name, rows, variant):
    """For each function, what it returns in each lane."""
    file = Source(name, text)
    for rewrite in Reading(file, Settings(assume=("poison",)), file).rewrites:
        problem = rewrite.build(ROUNDS)
        tables = {
            each.name: {(lane,): row[index] for lane, row in enumerate(rows)}
            for index, each in enumerate(problem.inputs)
        }
        world = World(ROUNDS, {**tables, names.ACTIVE: {(lane,): 1 for lane in range(ROUNDS)}})
        yield run(problem, variant, world).returned


@pytest.mark.parametrize("t", ["i16", "i32", "i64", "float", "double"])
def test_llc_s_ptx_computes_what_lli_does(t):
    generator = random.Random(t)
    cases = cases_for(t, generator)
    module = "".join(definition(index, t, *case) for index, case in enumerate(cases))
    rows = [[operand(t, generator) for _ in "abc"] for _ in range(ROUNDS)]
    llc = ["llc-22", "-O2", "-mtriple=nvptx64-nvidia-cuda", "-mcpu=sm_80"]
    ptx = subprocess.run(llc, input=module, capture_output=True, text=True, check=True).stdout
    expected = native(module, len(cases), FLOATS[t][0] if t in FLOATS else t, rows)
    # Our reading of the LLVM IR only says where its result is poison, and so where the two may differ.
    of_llvm, of_ptx = results(module, "cases.ll", rows, "source"), results(ptx, "cases.ptx", rows, "target")
    for (code, _), wanted, defined, returned in zip(cases, expected, of_llvm, of_ptx, strict=True):
        lanes = [lane for lane in range(ROUNDS) if defined[lane] != (None,)]
        assert lanes, code
        for lane in lanes:
            assert returned[lane] == (wanted[lane],), f"{code} on {[hex(value) for value in rows[lane]]}"
