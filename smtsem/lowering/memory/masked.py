"""`llvm.masked.load` and `llvm.masked.store`, as LangRef describes them: a branch and an access for each element."""

from __future__ import annotations

from functools import partial
from math import gcd

from smtsem.errors import Unsupported
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.ir.builder import Builder
from smtsem.lowering.memory.pointers import Pointers


def load(b: Builder, memory: Pointers, pointer: n.Value, align: int, mask: n.Value, otherwise: n.Value) -> n.Value:
    def read(index: int, type_: ir.Type) -> n.Value:
        address, alignment = _element(b, memory, pointer, align, type_, index)
        return memory.load(b, address, type_, alignment)

    rows = enumerate(zip(mask.members, otherwise.members, strict=True))
    return values.aggregate(otherwise.type, (values.when(b, on, partial(read, at, x.type), x) for at, (on, x) in rows))


def store(b: Builder, memory: Pointers, pointer: n.Value, align: int, mask: n.Value, stored: n.Value) -> None:
    def write(index: int, value: n.Value) -> None:
        address, alignment = _element(b, memory, pointer, align, value.type, index)
        memory.store(b, address, value, alignment)

    for index, (on, value) in enumerate(zip(mask.members, stored.members, strict=True)):
        values.when(b, on, partial(write, index, value))


def _element(
    b: Builder, memory: Pointers, pointer: n.Value, align: int, type_: ir.Type, index: int
) -> tuple[n.Value, int]:
    """The address of an element, and its alignment. It is the whole vector's address that `align` speaks of."""
    if not isinstance(type_, ir.Int | ir.Float) or type_.width % 8:
        raise Unsupported(f"a masked access to elements of {type_}", b.loc)
    offset = index * type_.width // 8
    if offset % align:
        b.assume(memory.aligned(b, pointer, align), "a masked access is misaligned")
    return memory.gep(b, pointer, [(n.Const(64, offset), 1)]) if offset else pointer, gcd(align, offset)
