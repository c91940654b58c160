"""Results worked out from the AMD ISA manuals. Lane l holds x = 100 + l and old = 200 + l."""

from functools import partial

from tests.support.lane_examples import INF, NAN, P, example, reads

wave64 = partial(example, lanes=64)

SINGLE_LANES = [
    example("amdgcn.readfirstlane(x)", 103, [3, 9]),
    example("amdgcn.readfirstlane(x)", 7, [3, 9], x=[7, P]),
    example("amdgcn.readfirstlane(v)", (1, P, 3, 4), [3, 9], v=[(1, P, 3, 4), P]),
    example("amdgcn.readlane(x, i)", 105, i=37),
    wave64("amdgcn.readlane(x, i)", 137, i=37),
    example("amdgcn.readlane(x, i)", 105, [1, 5], i=[5, 37]),
    example("amdgcn.readlane(x, i)", P, [1, 5], i=[5, 1]),
    example("amdgcn.readlane(x, i)", P, [1, 5], i=[5, P]),
    example("amdgcn.readlane(x, i)", P, [1, 5], i=2),
    example("amdgcn.writelane(n, i, old)", [200, 201, 7, 203], n=7, i=34),
    example("amdgcn.writelane(n, i, old)", [200, 201], [0, 1], n=7, i=2),
    example("amdgcn.writelane(n, i, old)", P, [0, 1], n=[7, 8]),
    example("amdgcn.writelane(n, i, old)", P, [0, 1], i=[0, 1]),
    example("amdgcn.wave.shuffle(x, i)", [102, 100, P, P], range(4), i=[2, 32, 4, P]),
    wave64("amdgcn.wave.shuffle(x, i)", [140, 101], [1, 40], i=[40, 65], chip="gfx1100"),
]

INTEGERS = {"active": range(4), "x": [1, 1, -1, 2], "n": [1, 2, 1, 1]}
FLOATS = {"active": range(4), "f": [0.0, 2.0, 1.0, NAN], "g": [-0.0, 1.0, 2.0, 1.0]}
MASKS = [
    example("amdgcn.ballot<i32>(p)", 0b1001, [0, 1, 3], p=[1, 0, 1]),
    example("amdgcn.ballot<i64>(p)", 0xFFFFFFFF),
    wave64("amdgcn.ballot<i64>(p)", 1 << 63 | 2, [1, 63]),
    example("amdgcn.ballot<i32>(p)", P, [0, 1], p=[1, P]),
    *(
        example(f"amdgcn.icmp<i32>(x, n, {32 + offset})", bits, **INTEGERS)
        for offset, bits in enumerate([0b0001, 0b1110, 0b1100, 0b1101, 0b0010, 0b0011, 0b1000, 0b1001, 0b0110, 0b0111])
    ),
    wave64("amdgcn.icmp<i32>(x, n, 33)", 2, [1, 40], x=[1, P]),
    # CmpInst's numbers have a bit each for equal, greater, less and unordered, as these four lanes are.
    *(example(f"amdgcn.fcmp<i32>(f, g, {predicate})", predicate, **FLOATS) for predicate in range(16)),
    example("amdgcn.inverse.ballot(m)", [0, 1, 1, 0], m=0b0110),
    example("amdgcn.inverse.ballot(m)", [0, 1], [0, 1], m=[2, 2 | 1 << 40], types={"m": "i64"}),
    wave64("amdgcn.inverse.ballot(m)", [0, 1], [8, 40], m=1 << 40, types={"m": "i64"}),
    example("amdgcn.inverse.ballot(m)", P, [0, 1], m=[1, P]),
    wave64("amdgcn.mbcnt.lo(m, n)", [0, 5, 31, 32, 32], [0, 5, 31, 32, 63]),
    example("amdgcn.mbcnt.lo(m, n)", [10, 11, 11, 12], m=0b0101, n=10),
    wave64("amdgcn.mbcnt.hi(m, n)", [7, 7, 8, 38], [5, 32, 33, 63], n=7),
    example("amdgcn.mbcnt.hi(m, n)", 7, n=7),
    example("amdgcn.wavefrontsize()", 32),
    wave64("amdgcn.wavefrontsize()", 64),
]


def dpp(ctrl, expected, active=None, flags="15, 15, false", lanes=64, **rest):
    return example(f"amdgcn.update.dpp(old, x, {ctrl:#x}, {flags})", expected, active, lanes, **rest)


SELF = {"row_bcast_first_rows_read_themselves": 1}
ZERO = {"gfx10_inactive_source_writes_zero": 1}
DPP = [
    dpp(0x111, {0: 200, 1: 100, 15: 114, 16: 216, 17: 116}),
    dpp(0x11F, {14: 214, 15: 100, 63: 148}),
    dpp(0x1B, reads(3, 2, 1, 0, 7, 6, 5, 4)),
    dpp(0x09, reads(1, 2, 0, 0, 5, 6, 4, 4)),
    dpp(0x102, {0: 102, 13: 115, 14: 214, 15: 215, 16: 118}),
    dpp(0x121, {0: 115, 1: 100, 16: 131}),
    dpp(0x130, {0: 101, 15: 116, 63: 263}),
    dpp(0x134, {0: 101, 63: 100}),
    dpp(0x138, {0: 200, 16: 115, 63: 162}),
    dpp(0x13C, {0: 163, 32: 131}),
    dpp(0x140, {0: 115, 7: 108, 17: 130}),
    dpp(0x141, {0: 107, 7: 100, 9: 114}),
    dpp(0x142, {0: 200, 15: 215, 16: 115, 31: 115, 32: 131, 63: 147}),
    dpp(0x142, {3: 103, 16: 115}, flags="15, 15, true", shared=SELF),
    dpp(0x142, {3: 203, 16: 115, 32: 232, 48: 147}, flags="10, 15, true", shared=SELF),
    dpp(0x143, {0: 0, 31: 0, 32: 131, 63: 131}, flags="15, 15, true"),
    dpp(0x143, {0: 200, 31: 131, 32: 232}, flags="2, 15, false", shared=SELF),
    dpp(0x153, {0: 103, 15: 103, 60: 151}, chip="gfx90a"),
    dpp(0x150, {5: 100, 31: 116}, lanes=32, chip="gfx1030"),
    dpp(0x165, {0: 105, 5: 100, 18: 123}, lanes=32),
    dpp(0x111, {0: 0, 1: 100}, flags="15, 15, true"),
    # The masks gate writing alone, and win over bound_ctrl.
    dpp(0x111, {0: 200, 3: 203, 4: 103, 8: 208, 20: 220, 36: 135}, flags="5, 2, true"),
    dpp(0x111, [201, 101, 204], [1, 2, 4], chip="gfx942"),
    dpp(0x111, [0, 101, 0], [1, 2, 4], flags="15, 15, true"),
    dpp(0x111, [200, 202], [0, 2], chip="gfx1030"),
    dpp(0x111, [200, 0], [0, 2], chip="gfx1030", shared=ZERO),
    dpp(0x111, [200, 202], [0, 2], chip="gfx1100", shared=ZERO),
    dpp(0x111, [P, 100], [0, 1], old=P, x=[100, P]),
    example("amdgcn.mov.dpp(x, 0x111, 15, 15, false)", [P, 100, 101]),
    example("amdgcn.mov.dpp(x, 0x111, 15, 1, true)", [0, 100, 101, 102, P]),
    example(f"amdgcn.mov.dpp8(x, {0o01234567})", reads(7, 6, 5, 4, 3, 2, 1, 0, 15)),
    example(f"amdgcn.mov.dpp8(x, {0o21})", [101, 0], [0, 1]),
    example(
        "amdgcn.permlane16(old, x, i, n, false, false)",
        {0: 101, 1: 115, 8: 102, 15: 109, 17: 131},
        i=0xF1,
        n=0x90000002,
    ),
    example("amdgcn.permlane16(old, x, i, n, false, false)", [201, 202], [1, 2]),
    example("amdgcn.permlane16(old, x, i, n, false, false)", 0, [1, 2], chip="gfx1030", shared=ZERO),
    example("amdgcn.permlane16(old, x, i, n, false, true)", 0, [1, 2]),
    example("amdgcn.permlane16(old, x, i, n, true, true)", P, [1, 2]),
    example("amdgcn.permlane16(old, x, i, n, false, false)", P, [0, 1], n=[0, 1]),
    wave64("amdgcn.permlanex16(old, x, i, n, true, false)", {0: 131, 16: 115, 32: 163, 63: 147}, i=-1, n=-1),
    wave64("amdgcn.permlane64(x)", [133, P, 101], [1, 2, 33]),
    example("amdgcn.permlane64(x)", P),
    wave64(
        "amdgcn.permlane16.swap(x, old, false, false)", {1: (101, 117), 17: (201, 217), 49: (233, 249)}, chip="gfx950"
    ),
    example("amdgcn.permlane16.swap(x, old, true, true)", [(101, P), (P, 218)], [1, 18], chip="gfx1250"),
    wave64("amdgcn.permlane32.swap(x, old, false, false)", {17: (117, 149), 49: (217, 249)}),
]


def swizzle(offset, expected, active=None):
    return wave64(f"amdgcn.ds.swizzle(x, {offset:#x})", expected, active)


HALVES = {"active": [0, 1, 32, 33], "i": [132, 0, 4, 128]}
CROSSBAR = [
    swizzle(0x041F, {0: 101, 1: 100, 62: 163}),  # swap neighbours
    swizzle(0x7C1F, {0: 131, 31: 100, 32: 163}),  # reverse 32 lanes
    swizzle(0x03E0, {0: 131, 20: 131, 40: 163}),  # broadcast the last lane
    swizzle(0x0038, {0: 101, 7: 101, 8: 109}),  # broadcast lane 1 of 8
    swizzle(0x801B, reads(3, 2, 1, 0, 7)),
    swizzle(0xC020, {0: 101, 30: 131, 31: 100, 63: 132}),
    swizzle(0xC420, {0: 131, 1: 100, 32: 163}),
    swizzle(0xC03C, reads(1, 2, 3, 0, 5, 6, 7, 4)),
    swizzle(0xE000, reads(0, 16, 8, 24, 4, 20, 12, 28, 2)),
    swizzle(0xE010, {0: 100, 1: 108, 2: 104, 3: 112, 16: 116, 17: 124}),
    swizzle(0x041F, [101, 100, 0], [0, 1, 2]),
    wave64("amdgcn.ds.bpermute(i, x)", reads(33, 0, 1, 32), **HALVES),
    wave64("amdgcn.ds.bpermute(i, x)", reads(33, 0, 1, 32), **HALVES, chip="gfx1200"),
    wave64("amdgcn.ds.bpermute(i, x)", reads(1, 0, 33, 32), **HALVES, chip="gfx1100"),
    example("amdgcn.ds.bpermute(i, x)", [101, P, P], [0, 1, 2], i=[135, 20, P]),
    example("amdgcn.ds.bpermute(i, x)", [101, 0, P], [0, 1, 2], i=[135, 20, P], variant="zero"),
    example("amdgcn.ds.permute(i, x)", [0, 100, 101], [0, 1, 2], i=[4, 8, 12]),
    example("amdgcn.ds.permute(i, x)", [102, 0, 0], [0, 1, 2], variant="highest"),
    dpp(0x142, {3: 103, 16: 115}, flags="15, 15, true", variant="own_lane"),
    example("amdgcn.ds.addressed_lane(i)", [33], [0], i=132, lanes=64),
    example("amdgcn.ds.addressed_lane(i)", [1], [0], i=132, lanes=64, variant="halves"),
    example("amdgcn.dpp.from_inactive(old, false)", [200], chip="gfx1030"),
    example("amdgcn.dpp.from_inactive(old, false)", [0], chip="gfx1030", variant="zero"),
    example("amdgcn.permlane.swap.partner(old, x, 16, false, false)", [116, P], [0, 1, 16]),
    example("amdgcn.permlane.swap.partner(old, x, 16, false, false)", [116, 201], [0, 1, 16], variant="flags"),
    example("amdgcn.permlane.swap.partner(old, x, 16, false, true)", [116, 0], [0, 1, 16], variant="flags"),
    example("amdgcn.ds.permute(i, x)", P, [0, 1], i=[4, P]),
    wave64("amdgcn.ds.permute(i, x)", reads(1, 0, 33, 32), **HALVES, chip="gfx1030"),
    wave64("amdgcn.ds.permute(i, x)", reads(1, 32, 33, 0), **HALVES, chip="gfx942"),
]

FOLDS = {"umin": 5, "umax": -4, "min": -4, "max": 6, "and": 4, "or": -1, "xor": -1, "add": 7, "sub": -7}
FLOAT_FOLDS = {"fadd": 3.5, "fsub": -3.5, "fmin": -2.0, "fmax": 4.0}
WAVES = [
    example("amdgcn.set.inactive(x, n)", [101, 102], [1, 2], n=[1, 2]),
    example("amdgcn.strict.wwm(x)", [101, 102], [1, 2]),
    example("amdgcn.strict.wwm(reduce(add, amdgcn.set.inactive(x, 1)))", 101 + 102 + 30, [1, 2]),
    example("amdgcn.strict.wwm(reduce(add, amdgcn.set.inactive(x, lane)))", "declined", [1, 2]),
    example("amdgcn.wwm(x)", [101, 102], [1, 2]),
    example("amdgcn.wwm(amdgcn.readlane(amdgcn.set.inactive(x, 9), 0))", 9, [1, 2]),
    *(example(f"amdgcn.wave.reduce.{op}(x, 0)", result, [1, 2, 30], x=[6, -4, 5]) for op, result in FOLDS.items()),
    *(example(f"amdgcn.wave.reduce.{op}(f, 2)", r, [1, 2, 30], f=[1.5, -2.0, 4.0]) for op, r in FLOAT_FOLDS.items()),
    example("amdgcn.wave.reduce.umax(x, 1)", P, [1, 2], x=[1, P]),
    example("amdgcn.wave.reduce.fadd(f, 0)", -0.0, [1, 2], f=-0.0),
    example("amdgcn.wave.reduce.fsub(f, 0)", 0.0, [1, 2], f=0.0),
    example("amdgcn.wave.reduce.fmin(f, 0)", INF, [1, 2], f=[NAN, INF]),
]

DIALECT = [
    wave64("amdgpu.dpp(old, x, quad_perm, 0xb1)", reads(1, 0, 3, 2, 5)),
    wave64("amdgpu.dpp(old, x, row_shl, 3)", {0: 103, 13: 213}),
    wave64("amdgpu.dpp(old, x, row_shr, 3, 15, 15, true)", {0: 0, 13: 110}),
    wave64("amdgpu.dpp(old, x, row_ror, 3)", {0: 113, 13: 110}),
    wave64("amdgpu.dpp(old, x, wave_shl)", {15: 116, 63: 263}),
    wave64("amdgpu.dpp(old, x, wave_shr)", {0: 200, 16: 115}),
    wave64("amdgpu.dpp(old, x, wave_rol)", {15: 116, 63: 100}),
    wave64("amdgpu.dpp(old, x, wave_ror)", {0: 163, 16: 115}),
    wave64("amdgpu.dpp(old, x, row_mirror)", {1: 114}),
    wave64("amdgpu.dpp(old, x, row_half_mirror)", {1: 106}),
    wave64("amdgpu.dpp(old, x, row_bcast_15, row_mask = 10)", {16: 115, 32: 232, 48: 147}),
    wave64("amdgpu.dpp(old, x, row_bcast_31)", {32: 131, 48: 131}),
    wave64("amdgpu.swizzle_bitmode(x, 24, 2, 1)", {0: 103, 7: 103, 45: 143}),
    wave64("amdgpu.permlane_swap(x, 16)", {0: 116, 16: 100, 40: 156}),
    wave64("amdgpu.permlane_swap(x, 32)", [132, P, P], [0, 1, 32], x={0: P, 32: 132}),
]

PERMLANES = [
    example("amdgcn.permlane16.var(old, x, i, false, false)", {0: 115, 17: 130}, i=lambda lane: 31 - lane),
    example("amdgcn.permlane16.var(old, x, i, false, false)", [201, 101], [1, 2], i=[0, 1]),
    example("amdgcn.permlanex16.var(old, x, i, false, true)", [117, 0], [1, 17], i=[1, 2]),
    example("amdgcn.permlane.bcast(x, i, 8)", {0: 103, 7: 103, 30: 127}, i=11),
    example("amdgcn.permlane.bcast(x, i, 8)", P, [0, 1], i=[0, 1]),
    example("amdgcn.permlane.bcast(x, i, n)", "declined", n=3),
    example("amdgcn.permlane.up(x, i, 8)", {1: 101, 2: 100, 9: 109, 15: 113}, i=2),
    example("amdgcn.permlane.down(x, i, 8)", {5: 107, 6: 106, 8: 110}, i=2),
    example("amdgcn.permlane.xor(x, i, 8)", {0: 100, 8: 101, 16: 116}, i=9),
    example("amdgcn.ds.bpermute.fi.b32(i, x)", [101, P], [0, 1], i=[4, 8]),
]

SCALARS = [
    example("amdgcn.mul.u24<i32>(x, n)", 0xFFFFFF * 3, x=-1, n=0x1000003),
    example("amdgcn.mul.i24<i64>(x, n)", -(1 << 23) * 0x7FFFFF, x=0x800000, n=0x7FFFFF),
    example("amdgcn.mulhi.u24(x, n)", 0xFFFF, x=-1, n=-1),
    example("amdgcn.mulhi.i24(x, n)", -1, x=0xFFFFFF, n=1),
    example("amdgcn.ubfe(x, i, n)", [0xBC, 0, 0xF], [0, 1, 2], x=0xF000ABCD, i=[36, 4, 28], n=[8, 32, 8]),
    example("amdgcn.sbfe(x, i, n)", [-0x44, 0, -1], [0, 1, 2], x=0xF000ABCD, i=[36, 4, 28], n=[8, 32, 8]),
    example(
        "amdgcn.perm(x, n, i)", [0x44550088, 0xFF0000FF], [0, 1], x=0x11223344, n=0x55667788, i=[0x04030C00, 0x0D080B0E]
    ),
]

EXAMPLES = [*PERMLANES, *SCALARS, *SINGLE_LANES, *MASKS, *DPP, *CROSSBAR, *WAVES, *DIALECT]
