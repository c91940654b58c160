"""The nvvm dialect. Its meanings are in the library; here operations are matched with the intrinsics' names."""

from __future__ import annotations

from smtsem.frontends.mlir import scalars
from smtsem.frontends.mlir.definition import Dialect
from smtsem.frontends.mlir.dialects import gpu
from smtsem.frontends.mlir.operation import Tagged
from smtsem.frontends.mlir.site import Site, i32
from smtsem.ir.nodes import Value
from smtsem.lowering import barriers

nvvm = Dialect()

_REGISTER = "(? range <range> ?) {} : S"
_REDUCTIONS = ("add", "and", "max", "min", "or", "umax", "umin", "xor", "fmin", "fmax")
_MEMBARS = {"cta": "cta", "gpu": "gl", "sys": "sys"}
POSITIONS = {"tid": "local_id", "ctaid": "id", "ntid": "size", "nctaid": "count"}
_LANES = ("laneid", "warpsize", *(f"lanemask.{relation}" for relation in ("eq", "lt", "le", "gt", "ge")))


@nvvm.op("shfl.sync", "i32 T i32 i32 -> T2", "#kind % , % , % , % {} : T -> T2")
def _shuffle(op: Site) -> Value:
    kind = op.choice("kind", ("bfly", "up", "down", "idx"))
    return op.call(f"nvvm.shfl.sync.{kind}{'.p' if op.flag('return_value_and_is_valid') else ''}", *op.args)


@nvvm.op("vote.sync", "i32 i1 -> T", "#kind % , % {} -> T")
def _vote(op: Site) -> Value:
    return op.call(f"nvvm.vote.{op.choice('kind', ('any', 'all', 'ballot', 'uni'))}.sync", *op.args)


@nvvm.op("match.sync", "i32 S -> T", "#kind % , % {} : S -> T")
def _match(op: Site) -> Value:
    return op.call(f"nvvm.match.{op.choice('kind', ('any', 'all'))}.sync", *op.args)


@nvvm.op("redux.sync", "T i32 -> T2", "#kind % , % {} : T -> T2")
def _redux(op: Site) -> Value:
    kind = op.choice("kind", _REDUCTIONS)
    suffix = ".abs" * op.flag("abs") + ".NaN" * op.flag("nan")
    if suffix and kind[0] != "f":
        raise op.invalid("takes abs and nan only with fmin and fmax")
    return op.call(f"nvvm.redux.sync.{kind}{suffix}", *op.args)


@nvvm.op("elect.sync", "i32? -> i1", "%* {} -> results")
def _elect(op: Site) -> Value:
    return op.call(op.owner, *op.args or [i32(-1)]).members[1]


@nvvm.op([f"read.ptx.sreg.{name}" for name in _LANES], "-> S", _REGISTER)
def _lane_register(op: Site) -> Value:
    return scalars.with_result_attributes(op, op.call(op.owner))


@nvvm.op([f"read.ptx.sreg.{name}.{axis}" for name in POSITIONS for axis in "xyz"], "-> S", _REGISTER)
def _position(op: Site) -> Value:
    name, axis = op.name.split(".")[-2:]
    return scalars.with_result_attributes(op, gpu.position(op, POSITIONS[name], axis))


nvvm.op("barrier0", "->", "{}")(gpu.barrier)


@nvvm.op("barrier", "i32* ->", "(? id = % ?) (? number_of_threads = % ?) {}")
def _numbered(op: Site) -> None:
    if op.integers("operandSegmentSizes", [])[:2] == [0, 1] or len(op.args) > 2:
        raise op.invalid("needs an id with its number of threads")
    name = f"nvvm.barrier.cta.sync.aligned.{'count' if len(op.args) == 2 else 'all'}"
    barriers.intrinsic(op.b, op.side.library, name, op.args or [i32(0)])


@nvvm.op("bar.warp.sync", "i32 ->", "% {} : operands")
def _warp(op: Site) -> None:
    barriers.warp(op.b, op.side.library, op.args[0])


@nvvm.op("memory.barrier", "->", "<scope> {}")
def _membar(op: Site) -> None:
    scope = op.take("scope")
    if not isinstance(scope, Tagged) or not scope.words or scope.words[-1] not in _MEMBARS:
        raise op.unsupported("at this scope")
    barriers.intrinsic(op.b, op.side.library, f"nvvm.membar.{_MEMBARS[scope.words[-1]]}", [])
