"""What a function's attributes say about how it is launched."""

from __future__ import annotations

import re
from math import prod
from typing import NamedTuple

from smtsem.frontends.mlir.operation import Tagged
from smtsem.frontends.mlir.site import Attributes, i32
from smtsem.frontends.mlir.symbols import Symbol
from smtsem.frontends.mlir.target import execution_mode
from smtsem.ir import values
from smtsem.ir.builder import Builder
from smtsem.ir.nodes import Operand, Value
from smtsem.lowering.speclang.library import Library

_KERNEL = ("gpu.kernel", "rocdl.kernel", "nvvm.kernel")
_BLOCK = ("known_block_size", "gpu.known_block_size", "rocdl.reqd_work_group_size", "nvvm.reqntid")
_GRID = ("known_grid_size", "gpu.known_grid_size")
_UNKNOWN = (0, 0, 0)
_MAX_ITEMS = 1024


class Launch(NamedTuple):
    """A size of 0 is not known. `items` bounds the number of work-items in a workgroup."""

    kernel: bool
    block: tuple[int, ...]
    grid: tuple[int, ...]
    items: tuple[int, int] | None

    @property
    def shape(self) -> list[Value]:
        return list(map(i32, self.block))

    def covers(self, other: Launch) -> bool:
        """Whether `other` fixes no shape that this does not."""
        return other.block in (self.block, _UNKNOWN) and other.grid in (self.grid, _UNKNOWN)


def fits(b: Builder, library: Library, launch: Launch, items: tuple[int, int]) -> Operand:
    """Whether the number of work-items is within the bounds."""
    count = library.call(b, "workgroup.items", launch.shape) if launch.block == _UNKNOWN else i32(prod(launch.block))
    low, high = values.icmp(b, "uge", count, i32(items[0])), values.icmp(b, "ule", count, i32(items[1]))
    return values.integer(b, "and", low, high).scalar


def take_launch(function: Symbol, attributes: Attributes) -> Launch:
    kernel = sum(map(attributes.flag, _KERNEL)) > 0
    kernel |= attributes.text("CConv", "ccc").endswith("kernelcc")
    entry_points = (op for op in function.modules[0].op.children if op.name == "spirv.EntryPoint")
    kernel |= any(op.attributes.get("fn") == function.name for op in entry_points)
    blocks = [attributes.integers(name) for name in _BLOCK if name in attributes.left]
    if isinstance(abi := attributes.take("spirv.entry_point_abi", False), Tagged):
        kernel = True
        if match := re.search(r"workgroup_size=\[([0-9]{1,9}),([0-9]{1,9}),([0-9]{1,9})]", "".join(abi.tokens)):
            blocks.append(list(map(int, match.groups())))
    if local := execution_mode(function, "LocalSize"):
        blocks.append(local)
    grids = [attributes.integers(name) for name in _GRID if name in attributes.left]
    block = _agreed(attributes, blocks)
    if prod(block) > _MAX_ITEMS:
        raise attributes.unsupported(f"with a workgroup of more than {_MAX_ITEMS} work-items")
    return Launch(kernel, block, _agreed(attributes, grids), _items(attributes))


def _agreed(attributes: Attributes, declared: list[list[int]]) -> tuple[int, ...]:
    shapes = {(*sizes, *[1] * (3 - len(sizes))) for sizes in declared}
    if len(shapes) > 1 or any(len(shape) != 3 or not all(0 < size < 1 << 31 for size in shape) for shape in shapes):
        raise attributes.invalid("needs three positive sizes for its workgroups or grid, the same in every attribute")
    return shapes.pop() if shapes else _UNKNOWN


def _items(attributes: Attributes) -> tuple[int, int] | None:
    lows, highs = [1], []
    if "nvvm.maxntid" in attributes.left:
        highs.append(prod(attributes.integers("nvvm.maxntid")))
    if "rocdl.max_flat_work_group_size" in attributes.left:
        highs.append(attributes.integer("rocdl.max_flat_work_group_size"))
    if text := attributes.text("rocdl.flat_work_group_size", ""):
        if not (match := re.fullmatch(r"([0-9]{1,9}), *([0-9]{1,9})", text)):
            raise attributes.invalid("needs 'least,most' for rocdl.flat_work_group_size")
        lows.append(int(match[1]))
        highs.append(int(match[2]))
    return (max(lows), min(*highs, _MAX_ITEMS)) if highs else None
