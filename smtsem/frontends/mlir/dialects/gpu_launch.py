"""`gpu.launch` and `gpu.launch_func`, following GPUOps.td. `host` says which functions may hold one."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import TYPE_CHECKING

from smtsem.frontends.mlir import formats, scalars
from smtsem.frontends.mlir import types as t
from smtsem.frontends.mlir.definition import Dialect
from smtsem.frontends.mlir.dialects import control, func, memref, variables
from smtsem.frontends.mlir.dialects.gpu import identifier
from smtsem.frontends.mlir.lowering import Typed, expect_types
from smtsem.frontends.mlir.operation import Name, Operation
from smtsem.frontends.mlir.site import Site, i64
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.ir.nodes import Value

if TYPE_CHECKING:
    from smtsem.frontends.mlir.parser import Parser
from smtsem.lowering.launch import AXES

gpu = Dialect()

_SIZES = 6
"""The operands that give the sizes of the grid and of a workgroup."""

gpu.op("terminator", "->", "{}")(control.leave)


def _positions(op: Site, *names: str) -> list[Value]:
    wide = (identifier(op, name, axis, i64(0)) for name in names for axis in AXES)
    return [values.resize(op.b, "zext", value, op.side.index) for value in wide]


def _in_each_work_item(op: Site, run: Callable[[], None]) -> None:
    """Both sides must ask for the same sizes. The work-item exists in the worlds whose launch has those sizes."""
    if not op.side.is_outermost(op.function.symbol):
        raise op.unsupported("in a function that is called")
    segments = op.integers("operandSegmentSizes", [0, *[1] * _SIZES])
    if segments[: 1 + _SIZES] != [0, *[1] * _SIZES] or any(segments[1 + _SIZES : 5 + _SIZES]) or any(segments[12:]):
        raise op.unsupported("that is asynchronous, or has clusters or dynamic shared memory")
    b, asked = op.b, op.args[:_SIZES]
    if len(asked) != _SIZES or not all(isinstance(size.type, ir.Int) for size in asked):
        raise op.invalid("needs three sizes for its grid and three for its workgroups")
    asked = [values.resize(b, "zext", size, ir.I64) for size in asked]
    actual = (identifier(op, name, axis, i64(0)) for name in ("grid_dim", "block_dim") for axis in AXES)
    exists = reduce(partial(values.integer, b, "and"), map(partial(values.icmp, b, "eq"), asked, actual))
    b.emit(n.Doubt(scalars.negate(b, exists).scalar, "the sides may launch different grids or workgroups"))
    b.emit(n.Observe("gpu.launch", tuple(asked)))
    values.when(b, exists, run)


def _launch_form(p: Parser, op: Operation) -> None:
    ids: list[Name] = []
    sizes: list[Name] = []
    if p.token != "blocks":
        p.skip_statement(op)
        return
    for keyword in ("blocks", "threads"):
        p.expect(keyword)
        ids += p.enclosed("(", p.value)
        p.expect("in")
        names, given = control.assignments(p)
        sizes += names
        op.operands += given
    if p.token in ("dynamic_shared_memory_size", "module", "function"):
        p.skip_statement(op)
        return
    shared, private = (p.enclosed("(", p.argument) if p.accept(space) else [] for space in ("workgroup", "private"))
    op.attributes["workgroup_attributions"] = len(shared)
    op.regions = [p.region([*(name._replace(type=t.INDEX) for name in (*ids, *sizes)), *shared, *private])]
    p.attributes(op)


@gpu.op("launch", "_* -> _?", _launch_form, regions=1)
def _launch(op: Site) -> None:
    def run() -> None:
        join, (blocks,) = control.Join(op), op.op.regions
        positions = [Typed(t.INDEX, x) for x in _positions(op, "block_id", "thread_id", "grid_dim", "block_dim")]
        # Outlining gives the kernel this name.
        kernel, declared = f"{op.function.symbol.name}_kernel", blocks[0].arguments[len(positions) :]
        buffers = memref.attributions(op.side, op.b, kernel, declared, op)
        op.function.region(blocks, [*positions, *buffers], {"gpu.terminator": join.jump})
        join.begin()

    _in_each_work_item(op, run)


def _launch_func_form(p: Parser, op: Operation) -> None:
    if p.token[:1] == "@":
        formats.follow(p, op, "$kernel")
    if p.token != "blocks":
        p.skip_statement(op)
        return
    formats.follow(p, op, "blocks in ( % , % , % ) threads in ( % , % , % ) (? : S ?)")
    if p.accept("args"):
        op.operands += p.enclosed("(", p.argument)
    p.attributes(op)
    if not p.at_statement():
        p.skip_statement(op)


@gpu.op("launch_func", "_* -> _?", _launch_func_form)
def _launch_func(op: Site) -> None:
    kernel = variables.find(op, "kernel", "gpu.func")
    expect_types(op.types[_SIZES:], kernel.signature.inputs, op.loc)

    def run() -> None:
        func.invoke(op, op.args[_SIZES:], kernel)

    _in_each_work_item(op, run)
