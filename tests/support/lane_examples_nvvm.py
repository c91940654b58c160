"""Results worked out from the PTX ISA. Lane l holds x = 100 + l, and the member mask m is -1."""

from tests.support.lane_examples import NAN, Bits, P, example, reads

WIDTH_8 = (32 - 8) << 8
"""The segment mask of CUDA's width 8."""

SHUFFLES = [
    example("nvvm.shfl.sync.idx(m, x, i, n)", 105, i=37, n=31),
    example("nvvm.shfl.sync.idx(m, x, i, n)", {0: 102, 7: 102, 8: 110, 31: 126}, i=10, n=WIDTH_8 | 31),
    example("nvvm.shfl.sync.idx(m, x, i, n)", [P, 100], [0, 1], i=[2, 0], n=31),
    example("nvvm.shfl.sync.idx(m, x, i, n)", [P, 101], [0, 1], i=1, n=31, m=[1, 2]),
    example("nvvm.shfl.sync.idx.p(m, x, i, n)", [(103, 1), (101, 0), (P, P)], i=[3, 4, P], n=3),
    example("nvvm.shfl.sync.up(m, x, i, n)", reads(0, 1, 0, 1, 2), i=2),
    example("nvvm.shfl.sync.up(m, x, i, n)", {7: 105, 8: 108, 9: 109, 10: 108}, i=2, n=WIDTH_8),
    example("nvvm.shfl.sync.up.p(m, x, i, n)", {4: (104, 0), 5: (104, 1)}, i=1, n=4),
    example("nvvm.shfl.sync.down(m, x, i, n)", {0: 102, 29: 131, 30: 130, 31: 131}, i=2, n=31),
    example("nvvm.shfl.sync.down(m, x, i, n)", {5: 107, 6: 106, 8: 110}, i=2, n=WIDTH_8 | 31),
    example("nvvm.shfl.sync.down.p(m, x, i, n)", [(P, 1), (131, 0)], [0, 31], i=1, n=31),
    example("nvvm.shfl.sync.bfly(m, x, i, n)", {0: 117, 17: 100, 31: 114}, i=17, n=31),
    # A segment can read the ones before it, but not those after.
    example("nvvm.shfl.sync.bfly.p(m, x, i, n)", {0: (100, 0), 8: (100, 1)}, i=8, n=WIDTH_8 | 31),
]

TILES = {"active": range(4), "m": [3, 3, 12, 12]}
VOTES = [
    example("nvvm.vote.all.sync(m, p)", [1, 1, 0, 0], **TILES, p=[1, 1, 1, 0]),
    example("nvvm.vote.all.sync(m, p)", [1, 1, P, P], **TILES, p=[1, 1, P, 0]),
    example("nvvm.vote.any.sync(m, p)", [0, 0, 1, 1], **TILES, p=[0, 0, 1, 0]),
    example("nvvm.vote.uni.sync(m, p)", [1, 1, 0, 0], **TILES, p=[0, 0, 1, 0]),
    example("nvvm.vote.uni.sync(m, p)", 1),
    example("nvvm.vote.ballot.sync(m, p)", [2, 2, 12, 12], **TILES, p=[0, 1, 1, 1]),
    example("nvvm.vote.ballot.sync(m, p)", 0b101, [0, 2]),
    example("nvvm.match.any.sync(m, x)", [3, 3, 4, 8], **TILES, x=[7, 7, 7, 8]),
    example("nvvm.match.any.sync(m, x)", [1, 2], [0, 1], x=[7, 7 | 1 << 40], types={"x": "i64"}),
    example("nvvm.match.all.sync(m, x)", [(3, 1), (3, 1), (0, 0), (0, 0)], **TILES, x=[7, 7, 7, 8]),
    example("nvvm.activemask()", 0x80000006, [1, 2, 31]),
    example("nvvm.elect.sync(m)", [(1, 1), (1, 0)], [1, 4]),
    example("nvvm.elect.sync(m)", [(4, 0), (4, 1)], [1, 4], shared={"elected_lane": {(0b10010,): 4}}),
    example("nvvm.bar.warp.sync(m)", (), **TILES),
    example("nvvm.bar.warp.sync(m)", "ub", [0, 1], m=1),
    example("nvvm.bar.warp.sync(m)", "ub", [0, 1], m=[3, P]),
    example("nvvm.bar.warp.sync(m)", "declined", [0, 1], m=[3, 2]),
    example("nvvm.bar.warp.sync(m)", "ub", [0, 1], m=[3, 2], chip="sm_61"),
]

FOLDS = {"umin": 5, "umax": -4, "min": -4, "max": 6, "and": 4, "or": -1, "xor": -1, "add": 7}
CANONICAL = Bits(0x7FFFFFFF)
# Three groups: 1.5 and -2; a NaN and -3; a NaN alone.
GROUPS = {"active": range(5), "m": [3, 3, 12, 12, 16], "f": [1.5, -2.0, NAN, -3.0, NAN]}
FLOAT_FOLDS = {
    "fmin": (-2.0, -3.0),
    "fmax": (1.5, -3.0),
    "fmin.abs": (1.5, 3.0),
    "fmax.abs": (2.0, 3.0),
    "fmin.NaN": (-2.0, CANONICAL),
    "fmax.NaN": (1.5, CANONICAL),
    "fmin.abs.NaN": (1.5, CANONICAL),
    "fmax.abs.NaN": (2.0, CANONICAL),
}
REDUCTIONS = [
    *(
        example(f"nvvm.redux.sync.{op}(x, m)", [r, r, r, 9], range(4), x=[6, -4, 5, 9], m=[7, 7, 7, 8])
        for op, r in FOLDS.items()
    ),
    *(example(f"nvvm.redux.sync.{op}(f, m)", [a, a, b, b, CANONICAL], **GROUPS) for op, (a, b) in FLOAT_FOLDS.items()),
    example("nvvm.redux.sync.fmin(f, m)", -0.0, [0, 1], f=[0.0, -0.0], chip="sm_100a"),
]

LANE_MASKS = {"eq": 0x10, "lt": 0xF, "le": 0x1F, "gt": 0xFFFFFFE0, "ge": 0xFFFFFFF0}
REGISTERS = [
    example("nvvm.read.ptx.sreg.laneid()", [3, 31], [3, 31]),
    example("nvvm.read.ptx.sreg.warpsize()", 32),
    *(example(f"nvvm.read.ptx.sreg.lanemask.{kind}()", bits, [4]) for kind, bits in LANE_MASKS.items()),
]

SCALARS = [
    *(
        example(f"nvvm.mulhi.{kind}(x, n)", high, x=-2, n=3, types={"x": type_, "n": type_})
        for size, type_ in (("s", "i16"), ("i", "i32"), ("ll", "i64"))
        for kind, high in ((size, -1), ("u" + size, 2))
    ),
    example("nvvm.mul24.i(x, n)", -3, x=0xFFFFFF, n=0x1000003),
    example("nvvm.mul24.ui(x, n)", 0x2FFFFFD, x=0xFFFFFF, n=0x1000003),
    example("nvvm.prmt(x, n, i)", 0xFF551144, x=0x11223344, n=0x55667788, i=0xC730),
    *(
        example(f"nvvm.{op}.f(f, g)", [zero, 2.0], [0, 1], f=[0.0, NAN], g=[-0.0, 2.0])
        for op, zero in (("fmin", -0.0), ("fmax", 0.0))
    ),
    *(
        example(f"nvvm.{op}.d(f, g)", Bits(bits), f=Bits(1), g=Bits(2), types={"f": "f64", "g": "f64"})
        for op, bits in (("fmin", 1), ("fmax", 2))
    ),
    example("nvvm.fmin.ftz.f(f, g)", 0.0, f=Bits(1), g=1.0),
    example("nvvm.fmax.ftz.f(f, g)", 0.0, f=Bits(1), g=-1.0),
]

GRID = {f"workgroup_{what}_{axis}": value for axis in "xyz" for what, value in (("count", 12), ("id", 11))}
IN_CLUSTER = {
    "cluster.nctaid": (2, 3, 1),
    "cluster.ctaid": (1, 2, 0),
    "clusterid": (5, 3, 11),
    "nclusterid": (6, 4, 12),
}
CLUSTERS = [
    *(
        example(f"nvvm.read.ptx.sreg.{register}.{axis}(2, 3, 1)", value, shared=GRID)
        for register, values in IN_CLUSTER.items()
        for axis, value in zip("xyz", values, strict=True)
    ),
    example("nvvm.read.ptx.sreg.cluster.nctarank(2, 3, 1)", 6, shared=GRID),
    example("nvvm.read.ptx.sreg.cluster.nctarank(2, 3, 1, 4)", "excluded", shared=GRID),
    example("nvvm.read.ptx.sreg.cluster.ctarank(2, 3, 1)", 5, shared=GRID),
]

EXAMPLES = [*SCALARS, *CLUSTERS, *SHUFFLES, *VOTES, *REDUCTIONS, *REGISTERS]
