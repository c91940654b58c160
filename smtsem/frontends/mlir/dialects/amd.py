"""The amdgpu and rocdl dialects. Their meanings are in the library; here their operands are put in its order."""

from __future__ import annotations

from typing import TYPE_CHECKING

from smtsem.frontends.mlir import formats, scalars
from smtsem.frontends.mlir import types as t
from smtsem.frontends.mlir.definition import Dialect
from smtsem.frontends.mlir.dialects import gpu
from smtsem.frontends.mlir.site import Site, i32
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.ir.nodes import Value
from smtsem.lowering import barriers

if TYPE_CHECKING:
    from smtsem.frontends.mlir.operation import Operation
    from smtsem.frontends.mlir.parser import Parser

amdgpu, rocdl = Dialect(), Dialect()

_COUNTED = ("row_shl", "row_shr", "row_ror")
_WAVE = ("wave_shl", "wave_shr", "wave_ror", "wave_rol")
_ROWS = ("row_mirror", "row_half_mirror", "row_bcast_15", "row_bcast_31")
_REGISTER = "(? range <range> ?) {} : S"


@amdgpu.op("dpp", "T T -> T", "% % #kind (? ( $permArgument ) ?) {} : T")
def _dpp(op: Site) -> Value:
    kind, argument = op.choice("kind", ("quad_perm", *_COUNTED, *_WAVE, *_ROWS)), 0
    if kind == "quad_perm":
        lanes = op.integers("permArgument")
        if len(lanes) != 4 or not all(0 <= lane < 4 for lane in lanes):
            raise op.invalid("needs four lanes from 0 to 3 for quad_perm")
        argument = sum(lane << 2 * position for position, lane in enumerate(lanes))
    elif kind in _COUNTED:
        argument = op.integer("permArgument", low=1, high=15)
    elif op.take("permArgument", True) is not True:
        raise op.invalid(f"takes no argument for {kind}")
    masks = op.immediate("row_mask", 15), op.immediate("bank_mask", 15)
    return op.call(op.owner, *op.args, kind, i32(argument), *masks, op.switch("bound_ctrl"))


@amdgpu.op("swizzle_bitmode", "T -> T", "% #and_mask #or_mask #xor_mask {} : T")
def _swizzle(op: Site) -> Value:
    return op.call(op.owner, *op.args, *map(op.immediate, ("and_mask", "or_mask", "xor_mask")))


@amdgpu.op("permlane_swap", "T -> T", "% #row_length {} : T")
def _permlane_swap(op: Site) -> Value:
    flags = op.switch("fetch_inactive"), op.switch("bound_ctrl")
    return op.call(op.owner, *op.args, op.immediate("row_length"), *flags)


def _intrinsic(op: Site, *immediates: Value) -> Value:
    name = "amdgcn." + op.name.replace("_", ".")
    found = op.function.scope.if_reached(lambda: op.call(name, *op.args, *immediates, result=op.result), op.result)
    return scalars.with_result_attributes(op, found)


rocdl.op("readfirstlane", "T -> T", "% {} : T")(_intrinsic)
rocdl.op("readlane", "T i32 -> T", "% , % {} : function")(_intrinsic)
rocdl.op("ballot", "i1 -> S", "% {} : S")(_intrinsic)
rocdl.op("mbcnt.lo mbcnt.hi ds_swizzle ds_bpermute", "i32 i32 -> i32", "% , % {} : function")(_intrinsic)


@rocdl.op("update.dpp", "T T -> T", "{} % , % with #dppCtrl , #rowMask , #bankMask , #boundCtrl {} : T")
def _update_dpp(op: Site) -> Value:
    return _intrinsic(op, *map(op.immediate, ("dppCtrl", "rowMask", "bankMask")), op.switch("boundCtrl"))


def _swap_form(p: Parser, op: Operation) -> None:
    formats.follow(p, op, "{} % , % , #fi , #boundControl {} : ( operands ) ->")
    struct = p.struct("llvm") if p.token == "<" else p.type()  # mlir-opt prints it without `!llvm.struct`
    op.result_types = [struct or t.Named("!llvm.struct")]


@rocdl.op("permlane16.swap permlane32.swap", "i32 i32 -> T", _swap_form)
@rocdl.op("permlane16 permlanex16", "T T S S -> T", "{} % , % , % , % , #fi , #boundControl {} : T , S")
def _permlane(op: Site) -> Value:
    return _intrinsic(op, op.switch("fi"), op.switch("boundControl"))


@rocdl.op("wavefrontsize", "-> S", _REGISTER)
def _wave_size(op: Site) -> Value:
    return scalars.with_result_attributes(op, op.resized(op.call("amdgcn.wavefrontsize")))


_POSITIONS = {"workitem.id": "local_id", "workgroup.id": "id", "workgroup.dim": "size", "grid.dim": "count"}


@rocdl.op([f"{name}.{axis}" for name in _POSITIONS for axis in "xyz"], "-> S", _REGISTER)
def _position(op: Site) -> Value:
    name, _, axis = op.name.rpartition(".")
    value = gpu.position(op, _POSITIONS[name], axis)
    return scalars.with_result_attributes(op, op.resized(value))


rocdl.op("barrier", "->", "{}")(gpu.barrier)


@rocdl.op("s.barrier", "->", "{}")
def _bare_barrier(op: Site) -> None:
    barriers.workgroup(op.b, bare=True)


@rocdl.op("s.barrier.signal s.barrier.wait", "->", "id = #id {}")
def _split(op: Site) -> None:
    number = values.constant(ir.I32 if op.name.endswith("signal") else ir.I16, op.integer("id", low=-(1 << 15)))
    barriers.intrinsic(op.b, op.side.library, f"amdgcn.{op.name}", [number])


@amdgpu.op("lds_barrier", "->", "{}")
def _lds_barrier(op: Site) -> None:
    barriers.for_shared_memory(op.b)
