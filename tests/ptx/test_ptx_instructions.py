"""Each instruction in the interpreter, against the manual's definition written out again bit by bit, or by example."""

import random
import re
import struct

import pytest

from smtsem.errors import Source
from smtsem.frontends.reading import Reading
from smtsem.interpreter.interpreter import run
from smtsem.interpreter.world import World
from smtsem.ir import names
from smtsem.ir.integers import signed
from smtsem.ir.problem import Settings
from tests.support.agreement import assert_executors_agree
from tests.support.ptx import HEADER, function

LANES = 32


def computed(code, rows, widths=(32, 32, 32), result=32):
    """What `code` leaves in d, for each row of a, b and c."""
    file = Source("test.ptx", HEADER + function("f", code, widths, result))
    problem = Reading(file, Settings(), file).rewrites[0].build(LANES)
    rows = [rows[lane % len(rows)] for lane in range(LANES)]
    tables = {
        each.name: {(lane,): (*row, 0, 0)[index] % (1 << widths[index]) for lane, row in enumerate(rows)}
        for index, each in enumerate(problem.inputs)
    }
    world = World(LANES, {**tables, names.ACTIVE: {(lane,): 1 for lane in range(LANES)}})
    assert_executors_agree(problem, world)
    returned = run(problem, "target", world).returned
    return [returned[lane][0] for lane in range(LANES)]


def s(x, width=32):
    return signed(x % (1 << width), width)


def bit(x, i):
    return x >> i & 1


def from_bits(bits):
    return sum(value << index for index, value in enumerate(bits))


def clamp(x, low=-(2**31), high=2**31 - 1):
    return max(low, min(high, x))


def bfe(a, b, c, is_signed, width=32):
    pos, length = b & 255, c & 255
    sign = bit(a, min(pos + length - 1, width - 1)) if is_signed and length else 0
    return from_bits(bit(a, pos + i) if i < length and pos + i < width else sign for i in range(width))


def bfi(a, b, pos, length):
    return from_bits(bit(a, i - pos) if pos <= i < pos + length else bit(b, i) for i in range(32))


def bfind(a, is_signed, shiftamt):
    found = (~a % 2**32 if is_signed and bit(a, 31) else a).bit_length() - 1
    return 31 - found if shiftamt and found >= 0 else found


def prmt(a, b, selectors):
    chosen = [(b << 32 | a) >> 8 * (selector & 7) & 255 for selector in selectors]
    return int.from_bytes(
        [255 * bit(byte, 7) if selector & 8 else byte for byte, selector in zip(chosen, selectors, strict=True)],
        "little",
    )


def parts(x, width, is_signed):
    return [s(x >> at, width) if is_signed else x >> at & (1 << width) - 1 for at in range(0, 32, width)]


def dot(xs, ys):
    return sum(x * y for x, y in zip(xs, ys, strict=True))


PRMT_ROWS = {
    "f4e": ("3210", "4321", "5432", "6543"),
    "b4e": ("5670", "6701", "7012", "0123"),
    "rc8": ("0000", "1111", "2222", "3333"),
    "ecl": ("3210", "3211", "3222", "3333"),
    "ecr": ("0000", "1110", "2210", "3210"),
    "rc16": ("1010", "3232", "1010", "3232"),
}
"""The source of each byte, from the highest to the lowest."""

INTEGER = {
    "add.sat.s32 d, a, b": lambda a, b, c: clamp(s(a) + s(b)),
    "sub.sat.s32 d, a, b": lambda a, b, c: clamp(s(a) - s(b)),
    "add.u16x2 d, a, b": lambda a, b, c: (a + b) % 2**16 + ((a >> 16) + (b >> 16) << 16),
    "mul.hi.s32 d, a, b": lambda a, b, c: s(a) * s(b) >> 32,
    "mad.hi.u32 d, a, b, c": lambda a, b, c: (a * b >> 32) + c,
    "mad.hi.sat.s32 d, a, b, c": lambda a, b, c: clamp((s(a) * s(b) >> 32) + s(c)),
    "mul24.lo.s32 d, a, b": lambda a, b, c: s(a, 24) * s(b, 24),
    "mad24.hi.u32 d, a, b, c": lambda a, b, c: (a % 2**24 * (b % 2**24) >> 16) + c,
    "sad.s32 d, a, b, c": lambda a, b, c: c + abs(s(a) - s(b)),
    "sad.u32 d, a, b, c": lambda a, b, c: c + abs(a - b),
    "max.relu.s32 d, a, b": lambda a, b, c: max(s(a), s(b), 0),
    "min.s16x2 d, a, b": lambda a, b, c: min(s(a, 16), s(b, 16)) % 2**16 + (min(s(a) >> 16, s(b) >> 16) << 16),
    "add.cc.u32 d, a, b; addc.u32 d, c, 0": lambda a, b, c: c + (a + b >> 32),
    "add.cc.u32 d, a, a; addc.cc.u32 d, b, c; addc.u32 d, 0, 0": lambda a, b, c: b + c + bit(a, 31) >> 32,
    "sub.cc.u32 d, a, 1; subc.cc.u32 d, b, c; subc.u32 d, 0, 0": lambda a, b, c: -(b < c + (a == 0)),
    "mad.lo.cc.u32 d, a, b, c; madc.hi.u32 d, a, b, 0": lambda a, b, c: a * b + c >> 32,
    "bfind.u32 d, a": lambda a, b, c: bfind(a, False, False),
    "bfind.shiftamt.s32 d, a": lambda a, b, c: bfind(a, True, True),
    "bfe.u32 d, a, b, c": lambda a, b, c: bfe(a, b, c, False),
    "bfe.s32 d, a, b, c": lambda a, b, c: bfe(a, b, c, True),
    "bfi.b32 d, a, 0x12345678, b, c": lambda a, b, c: bfi(a, 0x12345678, b & 255, c & 255),
    "szext.wrap.s32 d, a, b": lambda a, b, c: s(a, b % 32) if b % 32 else 0,
    "szext.clamp.u32 d, a, b": lambda a, b, c: a % (1 << min(b, 32)),
    "bmsk.wrap.b32 d, a, b": lambda a, b, c: from_bits(a % 32 <= i < a % 32 + b % 32 for i in range(32)),
    "bmsk.clamp.b32 d, a, b": lambda a, b, c: from_bits(a <= i < a + b for i in range(32)),
    "dp4a.u32.s32 d, a, b, c": lambda a, b, c: c + dot(parts(a, 8, False), parts(b, 8, True)),
    "dp2a.hi.s32.u32 d, a, b, c": lambda a, b, c: c + dot(parts(a, 16, True), parts(b, 8, False)[2:]),
    "cnot.b32 d, a": lambda a, b, c: a == 0,
    f"lop3.b32 d, a, b, c, {(0xF0 & 0xCC | ~0xAA) & 255}": lambda a, b, c: a & b | ~c,
    "setp.ne.b32 q, c, 0; lop3.and.b32 _|p, a, b, 0, 0xC0, q; selp.b32 d, 1, 0, p": lambda a, b, c: bool(a & b and c),
    "shl.b32 d, a, b": lambda a, b, c: a << min(b, 32),
    "shr.u32 d, a, b": lambda a, b, c: a >> min(b, 32),
    "shr.s32 d, a, b": lambda a, b, c: s(a) >> min(b, 32),
    "shf.l.wrap.b32 d, a, b, c": lambda a, b, c: (b << 32 | a) << c % 32 >> 32,
    "shf.r.clamp.b32 d, a, b, c": lambda a, b, c: (b << 32 | a) >> min(c, 32),
    "prmt.b32 d, a, b, c": lambda a, b, c: prmt(a, b, [c >> 4 * i & 15 for i in range(4)]),
    **{
        f"prmt.b32.{mode} d, a, b, c": lambda a, b, c, rows=rows: prmt(a, b, [int(k) for k in rows[c & 3][::-1]])
        for mode, rows in PRMT_ROWS.items()
    },
    "set.lo.u32.u32 d, a, b": lambda a, b, c: -(a < b),
    "set.ge.f32.s32 d, a, b": lambda a, b, c: 0x3F800000 * (s(a) >= s(b)),
    "setp.eq.b32 q, c, 0; setp.lt.xor.s32 p|q, a, b, !q; selp.b32 d, 2, 0, p; @q add.u32 d, d, 1": (
        lambda a, b, c: 2 * ((s(a) < s(b)) != bool(c)) + ((s(a) >= s(b)) != bool(c))
    ),
    "slct.b32.s32 d, a, b, c": lambda a, b, c: a if s(c) >= 0 else b,
    "cvt.s8.s32 d, a": lambda a, b, c: s(a, 8),
    "cvt.u16.s8 d, a": lambda a, b, c: s(a, 8) % 2**16,
    "cvt.sat.u8.s32 d, a": lambda a, b, c: clamp(s(a), 0, 255),
    "cvt.sat.s16.u32 d, a": lambda a, b, c: min(a, 2**15 - 1),
    "{ .reg .b16 l, h; mov.b32 {l, h}, a; mov.b32 d, {h, l}; }": lambda a, b, c: a >> 16 | a << 16,
    "mov.b32 d, 010; add.u32 d, d, 0b11; add.u32 d, d, WARP_SZ": lambda a, b, c: 43,
}


@pytest.mark.parametrize("code", INTEGER)
def test_integer_instruction(code):
    generator = random.Random(code)
    edges = [0, 1, 31, 32, 33, 255, 256, 2**31 - 1, 2**31, 2**32 - 1]

    def operand():
        return generator.choice([generator.choice(edges), generator.randrange(40), generator.getrandbits(32)])

    rows = [(generator.getrandbits(32) if row % 2 else operand(), operand(), operand()) for row in range(LANES)]
    assert computed(code, rows) == [INTEGER[code](*row) % 2**32 for row in rows]


def f(x):
    return int.from_bytes(struct.pack(">f", x))


NAN, TINY, INF = 0x7FC00001, 0x00000001, float("inf")
FLOAT = [
    ("add.f32 d, a, b", (TINY, TINY), 2),
    ("add.ftz.f32 d, a, b", (TINY, TINY), 0),
    ("sub.rn.ftz.f32 d, a, b", (0x00800000, 0x00800001), f(-0.0)),
    ("mul.sat.f32 d, a, b", (f(3), f(0.5)), f(1)),
    ("add.sat.f32 d, a, b", (NAN, f(1)), 0),
    ("mad.rn.f32 d, a, b, c", (f(1 + 2**-12), f(1 + 2**-12), f(-1)), f(2**-11 + 2**-24)),
    ("rcp.rn.f32 d, a", (f(-4),), f(-0.25)),
    ("min.f32 d, a, b", (NAN, f(2)), f(2)),
    ("min.f32 d, a, b", (f(0.0), f(-0.0)), f(-0.0)),
    ("max.NaN.f32 d, a, b", (NAN, f(2)), 0x7FFFFFFF),
    ("max.xorsign.abs.f32 d, a, b", (f(-3), f(2)), f(-3)),
    ("max.abs.f32 d, a, b, c", (f(-3), f(2), f(1)), f(3)),
    ("abs.ftz.f32 d, a", (0x80000001,), 0),
    ("copysign.f32 d, a, b", (f(-1), f(2)), f(-2)),
    ("testp.normal.f32 p, a; selp.b32 d, 1, 0, p", (0,), 1),
    ("setp.eq.ftz.f32 p, a, b; selp.b32 d, 1, 0, p", (TINY, 0), 1),
    ("setp.ne.f32 p, a, b; selp.b32 d, 1, 0, p", (NAN, 0), 0),
    ("setp.neu.f32 p, a, b; selp.b32 d, 1, 0, p", (NAN, 0), 1),
    ("slct.b32.f32 d, a, b, c", (1, 2, f(-0.0)), 1),
    ("slct.ftz.b32.f32 d, a, b, c", (1, 2, 0x80000001), 1),
    ("cvt.rni.s32.f32 d, a", (f(2.5),), 2),
    ("cvt.rmi.s32.f32 d, a", (0x80000001,), 2**32 - 1),
    ("cvt.rmi.ftz.s32.f32 d, a", (0x80000001,), 0),
    ("cvt.rzi.u8.f32 d, a", (f(INF),), 255),
    ("cvt.rzi.s32.f32 d, a", (NAN,), 0),
    ("{ .reg .f64 w; cvt.f64.f32 w, a; cvt.rzi.s32.f64 d, w; }", (NAN,), 2**31),
    ("cvt.rpi.f32.f32 d, a", (f(1.25),), f(2)),
    ("cvt.sat.f32.f32 d, a", (f(-2),), 0),
    ("cvt.rn.f16x2.f32 d, a, b", (f(1), f(-2)), 0x3C00C000),
    ("add.f16x2 d, a, b", (0x3C004000, 0x3C003C00), 0x40004200),
    ("set.gt.f16x2.f16x2 d, a, b", (0x3C004000, 0x3C003C00), 0x00003C00),
    ("setp.gt.f16x2 p|q, a, b; selp.b32 d, 1, 0, p; @q add.u32 d, d, 2", (0x3C004000, 0x3C003C00), 1),
    ("add.f32 d, 1.5e0, -0d3FD0000000000000", (0,), f(1.25)),
]


@pytest.mark.parametrize(("code", "row", "expected"), FLOAT, ids=[re.split(r"\s", case[0])[0] for case in FLOAT])
def test_float_instruction(code, row, expected):
    assert computed(code, [row])[0] == expected


def test_matrices_move_as_the_manual_s_fragments_say():
    """Element e of the tile holds e, and lane l gives the address of row l."""
    fill = "".join(f"add.u32 t, n, {k}; st.shared.u16 [at+{2 * k}], t;" for k in range(8))
    setup = (
        ".shared .align 16 .b8 tile[512]; .reg .b32 n, at, t, u; mov.u32 n, %laneid; mov.u32 at, tile;"
        f"mad.lo.u32 at, n, 16, at; shl.b32 n, n, 3; {fill} bar.warp.sync -1;"
    )
    plain = computed(setup + "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {u, d}, [at]", [(0,)])
    assert plain == [64 + 2 * lane + (65 + 2 * lane << 16) for lane in range(LANES)]
    transposed = computed(setup + "ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {d}, [at]", [(0,)])
    assert transposed == [(first := 16 * (lane % 4) + lane // 4) + (first + 8 << 16) for lane in range(LANES)]
