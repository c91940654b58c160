"""The llvm dialect's masked loads and stores."""

from __future__ import annotations

from smtsem.frontends.mlir.definition import Dialect
from smtsem.frontends.mlir.site import Site
from smtsem.ir import values
from smtsem.ir.nodes import Value
from smtsem.lowering.memory import masked

llvm = Dialect()


@llvm.op("intr.masked.load", "P bool(V) V? -> V", "%* {} : function")
def _load(op: Site) -> Value:
    op.ignore("nontemporal")
    pointer, mask, otherwise, *_ = *op.args, values.poison(op.result)
    return masked.load(op.b, op.side.memory, pointer, op.power_of_two("alignment"), mask, otherwise)


@llvm.op("intr.masked.store", "V P bool(V) ->", "% , % , % {} : V , B into P")
def _store(op: Site) -> None:
    stored, pointer, mask = op.args
    masked.store(op.b, op.side.memory, pointer, op.power_of_two("alignment"), mask, stored)
