"""`memref.atomic_rmw`. MemRefOps.td names no ordering, so it has the one that the conversion to LLVM gives it."""

from __future__ import annotations

from smtsem.frontends.mlir.definition import Dialect
from smtsem.frontends.mlir.dialects import control
from smtsem.frontends.mlir.dialects.memref import address
from smtsem.frontends.mlir.site import Site
from smtsem.ir import types as ir
from smtsem.ir.nodes import Value
from smtsem.lowering import atomics

memref = Dialect()

_KINDS = {
    **{"addf": "fadd", "addi": "add", "andi": "and", "assign": "xchg", "maximumf": "fmaximum", "maxnumf": "fmax"},
    **{"maxs": "max", "maxu": "umax", "minimumf": "fminimum", "minnumf": "fmin", "mins": "min", "minu": "umin"},
    **{"mulf": "", "muli": "", "ori": "or", "xori": "xor"},
}
"""In the order in which MLIR numbers them, each with the operation of `atomicrmw` if there is one."""


@memref.op("atomic_rmw", "element(M) M index* -> element(M)", "#kind % , % [ %* ] {} : ( T , M ) -> results")
def _update(op: Site) -> Value:
    kind, (operand, buffer, *_) = op.choice("kind", list(_KINDS)), control.operands(op)
    if not _KINDS[kind] or not isinstance(op.result, ir.Int | ir.Float):
        raise op.unsupported(f"{kind} of {op.result}")
    if kind != "assign" and kind.endswith("f") != isinstance(op.result, ir.Float):
        raise op.invalid(f"{kind} does not work on {op.result}")
    op.side.assume("memref.atomic_rmw acquires and releases, for the whole system")
    pointer, (size, align, *_) = address(op, buffer, op.args[2:], operand.type), op.side.layout(operand.type, op.loc)
    atomic = atomics.Atomic(_KINDS[kind], "acq_rel")
    return atomics.access(op.b, op.side.memory, atomic, pointer, [operand.value], op.result, size, align)
