"""What the triple, a function's attributes and its metadata say about the machine and the launch."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod

from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.lexer import is_digits
from smtsem.frontends.llvm.module import Module

_KERNELS = ("amdgpu_kernel", "ptx_kernel", "spir_kernel")
_PRODUCTS = {
    product: chip
    for chip, products in {
        **{"gfx600": "tahiti", "gfx601": "pitcairn verde", "gfx602": "hainan oland", "gfx700": "kaveri"},
        **{"gfx701": "hawaii", "gfx703": "kabini mullins", "gfx704": "bonaire", "gfx801": "carrizo"},
        **{"gfx802": "iceland tonga", "gfx803": "fiji polaris10 polaris11", "gfx805": "tongapro", "gfx810": "stoney"},
    }.items()
    for product in products.split()
}
"""The alternative names of AMDGPUUsage, "Processors"."""
_MAX_ITEMS = 1024
_FIRST_WITH_HIDDEN_SIZES = 500


@dataclass(frozen=True, slots=True)
class Launch:
    """What a function may take for granted. 0 stands for unknown."""

    shape: tuple[int, ...] = (0, 0, 0)
    items: tuple[int, ...] = (0, 0)
    """The fewest and the most work-items in a workgroup."""
    groups: tuple[int, ...] = (0, 0, 0)
    """The most workgroups in each dimension."""
    whole_groups: bool = False
    """No workgroup is cut short by the edge of the grid."""

    def covers(self, other: Launch) -> bool:
        """Whether `other` takes no more for granted."""
        (fewest, most), (their_fewest, their_most) = self.items, other.items
        items = their_fewest <= max(fewest, 1) and (not their_most or their_most >= (most or _MAX_ITEMS))
        groups = all(not theirs or 0 < mine <= theirs for mine, theirs in zip(self.groups, other.groups, strict=True))
        shape = self.shape == other.shape or not any(other.shape)
        return items and groups and shape and self.whole_groups >= other.whole_groups


def _text(function: s.Function, name: str) -> str:
    attribute = function.interface.function.get(f'"{name}"')
    return attribute.text if attribute else ""


def _numbers(module: Module, function: s.Function, name: str, count: int) -> tuple[int, ...]:
    """A comma-separated attribute. Dimensions that it leaves out are 1."""
    words = [word.strip() for word in _text(function, name).split(",")]
    if words == [""]:
        return (0,) * count
    if len(words) > count or not all(is_digits(word) and int(word) < 1 << 32 for word in words):
        raise module.file.error(f'"{name}" takes up to {count} numbers', function.interface.function[f'"{name}"'].at)
    return (*map(int, words), *[1] * (count - len(words)))


def _entries(module: Module, name: str) -> list[list[s.Metadata]]:
    """The nodes of a named metadata list."""
    nodes = module.node(name, 0).items if name in module.spans else []
    return [node.items for node in nodes if isinstance(node, s.Node)]


def _annotations(module: Module, function: s.Function) -> dict[str, int]:
    """What `!nvvm.annotations` says, as older front ends write it."""
    return {
        key: value.bits
        for items in _entries(module, "!nvvm.annotations")
        if items and isinstance(items[0], s.Operand) and items[0].name == function.name
        for key, value in zip(items[1::2], items[2::2], strict=False)
        if isinstance(key, str) and isinstance(value, s.Operand)
    }


def is_kernel(module: Module, function: s.Function) -> bool:
    return function.interface.convention in _KERNELS or bool(_annotations(module, function).get("kernel"))


def promises(module: Module, function: s.Function) -> s.Attributes:
    """The function's attributes, less those that LLVM puts on kernels for no reason: a kernel always gets its x ids."""
    stated = function.interface.function
    if not is_kernel(module, function):
        return stated
    return {
        name: value
        for name, value in stated.items()
        if not (name.startswith('"amdgpu-no-') and name.endswith('-id-x"'))
    }


def launch(module: Module, function: s.Function) -> Launch:
    annotations = _annotations(module, function)

    def threads(key: str) -> tuple[int, ...]:
        if any(key + dimension in annotations for dimension in "xyz"):
            return tuple(annotations.get(key + dimension, 1) for dimension in "xyz")
        return _numbers(module, function, f"nvvm.{key}", 3)

    shape = threads("reqntid")
    if node := function.metadata.get("!reqd_work_group_size"):
        shape = tuple(item.bits if isinstance(item, s.Operand) else 0 for item in node.items)
        if len(shape) != 3 or not all(shape):
            raise module.file.error("!reqd_work_group_size takes three positive integers", function.at)
    fewest, most = _numbers(module, function, "amdgpu-flat-work-group-size", 2)
    return Launch(
        shape,
        (fewest, most or prod(threads("maxntid"))),
        _numbers(module, function, "amdgpu-max-num-workgroups", 3),
        _text(function, "uniform-work-group-size") == "true",
    )


def has_hidden_sizes(module: Module) -> bool:
    """Whether the implicit arguments start with the grid's and the workgroup's sizes, as from code object 5 on."""
    return not any(
        items[1:2] in (["amdhsa_code_object_version"], ["amdgpu_code_object_version"])
        and isinstance(items[-1], s.Operand)
        and items[-1].bits < _FIRST_WITH_HIDDEN_SIZES
        for items in _entries(module, "!llvm.module.flags")
    )


def chip(function: s.Function) -> str | None:
    """The GPU that the function names. A CPU's name says nothing about waves."""
    name = _text(function, "target-cpu")
    return name if name.startswith(("gfx", "sm_")) else _PRODUCTS.get(name)


def _stated_size(function: s.Function) -> int | None:
    features = _text(function, "target-features").split(",")
    return next((size for size in (32, 64) if f"+wavefrontsize{size}" in features), None)


def wave_sizes(module: Module, function: s.Function, chosen: str | None) -> tuple[int, ...]:
    """The size that the file fixes, if it does. `chosen` is a chip that the user puts in place of the file's."""
    from smtsem.lowering.speclang.chips import parse_chip

    name, size = chosen or chip(function), _stated_size(function)
    if name:
        sizes = parse_chip(name, None if chosen else module.file.locate(function.at)).sizes
        return (size,) if size is not None and size in sizes else tuple(sizes[:1])
    if size:
        return (size,)
    return (32,) if module.triple.startswith("nvptx") or "@llvm.nvvm." in module.file.source.text else ()
