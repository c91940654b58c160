"""The spirv dialect's group operations. Their meanings are in the library."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from smtsem.frontends.mlir.definition import Dialect
from smtsem.frontends.mlir.site import Site, i32
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.ir.nodes import Value

spirv = Dialect()

_FLOAT_GROUPS = ("FAdd", "FMul", "FMin", "FMax")
_INTEGER_GROUPS = ("IAdd", "IMul", "SMin", "UMin", "SMax", "UMax")
_BIT_GROUPS = tuple(kind + op for kind in ("Bitwise", "Logical") for op in ("And", "Or", "Xor"))
_GROUP_OPERATIONS = ("Reduce", "InclusiveScan", "ExclusiveScan", "ClusteredReduce")
_SCOPE = "<execution_scope>"


def _non_uniform(names: str | Sequence[str]) -> list[str]:
    return [f"GroupNonUniform{name}" for name in (names.split() if isinstance(names, str) else names)]


def _subgroup(op: Site) -> None:
    if (scope := op.text("execution_scope")) != "Subgroup":
        raise op.unsupported(f"at the scope {scope}")


def _constant(op: Site, value: Value, what: str) -> Value:
    if not isinstance(value.scalar, n.Const) or not isinstance(value.type, ir.Int) or value.scalar.bits is None:
        raise op.invalid(f"needs a constant for its {what}")
    return i32(min(value.scalar.bits, 1 << 30))


def _cluster(op: Site, sizes: Sequence[Value]) -> Value:
    """The library takes -1 for none."""
    return _constant(op, sizes[0], "cluster size") if sizes else i32(-1)


@spirv.op(_non_uniform("Elect"), "-> i1", f"{_SCOPE} {{}} : i1")
@spirv.op(_non_uniform("All Any"), "i1 -> i1", f"{_SCOPE} % {{}} : i1")
@spirv.op(_non_uniform("Ballot"), "i1 -> V", f"{_SCOPE} % {{}} : V")
@spirv.op(_non_uniform("InverseBallot"), "V -> i1", f"{_SCOPE} % {{}} : V")
@spirv.op(_non_uniform("BallotBitExtract"), "V S -> i1", f"{_SCOPE} % , % {{}} : V , S")
@spirv.op(_non_uniform("BroadcastFirst"), "N -> N", f"{_SCOPE} % {{}} : N")
@spirv.op(
    _non_uniform("Broadcast QuadBroadcast Shuffle ShuffleXor ShuffleUp ShuffleDown"),
    "N S -> N",
    f"{_SCOPE} % , % {{}} : N , S",
)
def _group(op: Site) -> Value:
    _subgroup(op)
    return op.call(op.owner, *op.args)


@spirv.op("KHR.SubgroupBallot", "i1 -> V", "% {} : V")
def _ballot(op: Site) -> Value:
    return op.call("spirv.GroupNonUniformBallot", *op.args)


@spirv.op(_non_uniform("AllEqual"), "N -> i1", f"{_SCOPE} % {{}} : N , i1")
def _all_equal(op: Site) -> Value:
    _subgroup(op)
    return reduce(partial(values.integer, op.b, "and"), (op.call(op.owner, x) for x in op.args[0].members))


@spirv.op(_non_uniform("BallotFindLSB BallotFindMSB"), "V -> S", f"{_SCOPE} % {{}} : V , S")
def _find(op: Site) -> Value:
    return op.resized(_group(op))


@spirv.op(_non_uniform("BallotBitCount"), "V -> S", f"{_SCOPE} <group_operation> % {{}} : V -> S")
def _bit_count(op: Site) -> Value:
    _subgroup(op)
    return op.resized(op.call(op.owner, op.choice("group_operation", _GROUP_OPERATIONS[:3]), *op.args))


@spirv.op(_non_uniform("QuadSwap"), "N S? -> N", f"{_SCOPE} (? <direction> ?) % (? % ?) {{}} : N (? , S ?)")
def _quad_swap(op: Site) -> Value:
    """The direction is an operand in MLIR 22, and an attribute after it."""
    _subgroup(op)
    if len(op.args) == 2:
        return op.call(op.owner, op.args[0], _constant(op, op.args[1], "direction"))
    directions = ("Horizontal", "Vertical", "Diagonal")
    return op.call(op.owner, *op.args, i32(directions.index(op.choice("direction", directions))))


@spirv.op(
    _non_uniform("RotateKHR"), "N S S2? -> N", f"{_SCOPE} % , % (? , cluster_size ( % ) ?) {{}} : operands -> results"
)
def _rotate(op: Site) -> Value:
    _subgroup(op)
    return op.call(op.owner, *op.args[:2], _cluster(op, op.args[2:]))


_ARITHMETIC = f"{_SCOPE} <group_operation> % (? cluster_size ( % ) ?) {{}} : operands -> results"


@spirv.op(_non_uniform(_INTEGER_GROUPS + _BIT_GROUPS), "I S? -> I", _ARITHMETIC)
@spirv.op(_non_uniform(_FLOAT_GROUPS), "F S? -> F", _ARITHMETIC)
def _arithmetic(op: Site, name: str = "") -> Value:
    _subgroup(op)
    operation, cluster = op.choice("group_operation", _GROUP_OPERATIONS), _cluster(op, op.args[1:])
    if (operation == "ClusteredReduce") != (len(op.args) == 2):
        raise op.invalid("takes a cluster size with ClusteredReduce, and only then")
    return op.each(lambda x: op.call(name or op.owner, operation, x, cluster), op.args[0])


def _uniform(names: Sequence[str]) -> list[str]:
    return [f"{'KHR.' * name.endswith('Mul')}Group{name}" for name in names]


@spirv.op(_uniform(_INTEGER_GROUPS), "I -> I", f"{_SCOPE} <group_operation> % {{}} : I")
@spirv.op(_uniform(_FLOAT_GROUPS), "F -> F", f"{_SCOPE} <group_operation> % {{}} : F")
def _uniform_arithmetic(op: Site) -> Value:
    """All lanes must reach these together, which is what `uniform` asks of a reduction."""
    op.call("gpu.subgroup_reduce", "or", i32(0), i32(0), i32(1), values.constant(ir.I1, 1))
    return _arithmetic(op, f"spirv.GroupNonUniform{op.name.rpartition('Group')[2]}")
