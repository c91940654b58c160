"""`gpu.warp_execute_on_lane_0`, and the distribution of vectors over lanes. Follows GPUOps.td."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import TYPE_CHECKING

from smtsem.frontends.mlir import formats
from smtsem.frontends.mlir import types as t
from smtsem.frontends.mlir.definition import Dialect
from smtsem.frontends.mlir.dialects import control
from smtsem.frontends.mlir.dialects.vector import flat_index
from smtsem.frontends.mlir.lowering import Typed
from smtsem.frontends.mlir.operation import Operation
from smtsem.frontends.mlir.site import Site, i32
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.ir.nodes import Value

if TYPE_CHECKING:
    from smtsem.frontends.mlir.parser import Parser

gpu = Dialect()

gpu.op("yield", "_* ->", control.OPERANDS)(control.leave)


def _form(p: Parser, op: Operation) -> None:
    formats.follow(p, op, "( % ) [ #warp_size ]")
    if p.accept("args"):
        p.expect("(")
        op.operands += p.typed_values()
        p.expect(")")
    formats.follow(p, op, "(? -> results ?)")
    op.regions = [control.body(p, op)]
    p.attributes(op)


def _tiles(op: Site, whole: t.Type, part: t.Type, lanes: int) -> Iterator[list[int]]:
    """For each lane, where its elements lie in the whole vector. The lanes tile it in row-major order."""
    if not isinstance(whole, t.Vector) or not isinstance(part, t.Vector) or len(whole.shape) != len(part.shape):
        raise op.invalid(f"cannot distribute {t.spell(whole)} as {t.spell(part)}")
    counts = [size // tile for size, tile in zip(whole.shape, part.shape, strict=True)]
    if whole.element != part.element or prod(counts) != lanes or whole.size != part.size * lanes:
        raise op.invalid(f"cannot distribute {whole} over {lanes} lanes as {part}")
    for tile in product(*map(range, counts)):
        spans = (range(at * size, (at + 1) * size) for at, size in zip(tile, part.shape, strict=True))
        yield [flat_index(whole.shape, position) for position in product(*spans)]


def _in_lane(op: Site, value: Value, lane: int) -> Value:
    results = tuple(n.Var(part.width) for part in value.parts)
    for result, part in zip(results, value.parts, strict=True):
        op.b.emit(n.Read(result, part, i32(lane).scalar))
    return Value(value.type, results)


def _gathered(op: Site, part: Typed, whole: t.Type, lanes: int) -> Typed:
    """What lane 0 receives as an argument of the region."""
    if part.type == whole:
        return part
    elements: dict[int, Value] = {}
    for lane, positions in enumerate(_tiles(op, whole, part.type, lanes)):
        elements.update(zip(positions, _in_lane(op, part.value, lane).members, strict=True))
    return Typed(whole, values.aggregate(op.side.type(whole, op.loc), (elements[at] for at in sorted(elements))))


def _distributed(op: Site, whole: Typed, part: t.Type, lanes: int, lane: Value) -> Value:
    """What each lane receives of a value that lane 0 yields."""
    held = _in_lane(op, whole.value, 0)
    if whole.type == part:
        return held
    type_, elements = op.side.type(part, op.loc), held.members
    tiles = (values.aggregate(type_, (elements[at] for at in tile)) for tile in _tiles(op, whole.type, part, lanes))
    result = next(tiles)
    for number, tile in enumerate(tiles, start=1):
        result = values.select(op.b, values.icmp(op.b, "eq", lane, i32(number)), tile, result)
    return result


@gpu.op("warp_execute_on_lane_0", "index _* -> _*", _form, regions=1)
def _warp_execute(op: Site) -> Sequence[Value]:
    b, function, (blocks,) = op.b, op.function, op.op.regions
    lanes, (given, *operands) = op.integer("warp_size", low=1, high=ir.MAX_LANES), control.operands(op)
    if len(operands) != len(blocks[0].arguments):
        raise op.invalid("needs one operand for each argument of its region")
    lane = op.call("gpu.warp_lane", given.value, i32(lanes))
    wholes = (name.type or t.INDEX for name in blocks[0].arguments)
    arguments = [_gathered(op, operand, whole, lanes) for operand, whole in zip(operands, wholes, strict=True)]
    inside, outside, after = b.new_label(), b.new_label(), b.new_label()
    yielded: list[Typed] = []

    def leave(terminator: Site) -> None:
        yielded.extend(function.fresh(terminator.types, terminator.loc))
        b.end(n.Jump(function.passing(after, yielded, control.operands(terminator), terminator.loc)))

    b.end(n.Branch(values.icmp(b, "eq", lane, i32(0)).scalar, n.Edge(inside), n.Edge(outside)))
    b.begin(inside)
    function.region(blocks, arguments, {"gpu.yield": leave})
    b.loc = op.loc
    b.begin(outside)
    unread = [Typed(each.type, values.poison(each.value.type)) for each in yielded]
    b.end(n.Jump(function.passing(after, yielded, unread, op.loc)))
    b.begin(after)
    if len(yielded) != len(op.op.result_types):
        raise op.invalid("needs one yielded value for each result")
    return [_distributed(op, *pair, lanes, lane) for pair in zip(yielded, op.op.result_types, strict=True)]
