"""What a pair of functions says about the machine: its chip and wave size, and the widths of `index` and pointers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from smtsem.errors import Unsupported
from smtsem.frontends.mlir import types as t
from smtsem.frontends.mlir.operation import Attribute, Literal, Operation, Tagged
from smtsem.frontends.mlir.scanner import integer_value
from smtsem.frontends.mlir.site import Attributes
from smtsem.frontends.mlir.symbols import Symbol
from smtsem.ir.types import I32, I64, MAX_LANES, Int
from smtsem.lowering.speclang.chips import parse_chip

_DEFAULT_CHIPS = {"rocdl.target": "gfx900", "nvvm.target": "sm_75"}
_DEFAULT_SUBGROUP = "32"
"""mlir-opt does not print a `subgroup_size` that has its default value."""


@dataclass(frozen=True, slots=True)
class Target:
    chip: str | None
    index: Int
    pointer_widths: dict[int, int]
    spirv: bool


def _attributes(function: Symbol) -> Iterator[tuple[str, Attribute]]:
    """Its own, then those of its modules from the inside out."""
    for symbol in (function, *function.modules):
        for name, value in symbol.op.attributes.items():
            yield from ((name, item) for item in (value if isinstance(value, list) else [value]))


def _tagged(functions: Sequence[Symbol], *names: str) -> list[Tagged]:
    found = (value for function in functions for _, value in _attributes(function))
    return [value for value in found if isinstance(value, Tagged) and value.name in names]


def reachable(function: Symbol) -> Iterator[Operation]:
    """Its operations, and those of the functions that it calls."""
    work, seen = [function], {function}
    while work:
        caller = work.pop()
        for op in caller.op.walk():
            yield op
            name = op.attributes.get("callee")
            if isinstance(name, str) and (callee := caller.find(name)) and callee not in seen:
                seen.add(callee)
                work.append(callee)


def _chips(functions: Sequence[Symbol]) -> list[str]:
    named = [value for f in functions for name, value in _attributes(f) if name == "target_cpu"]
    found = [tag.parameter("chip") or _DEFAULT_CHIPS[tag.name] for tag in _tagged(functions, *_DEFAULT_CHIPS)]
    return list(dict.fromkeys([*(name for name in named if isinstance(name, str)), *found]))


def wave_sizes(functions: Sequence[Symbol], chip: str | None) -> tuple[int, ...]:
    """The size that the text fixes, if any. `chip` is the user's choice."""
    features = " ".join(" ".join(tag.tokens) for tag in _tagged(functions, "rocdl.target", "llvm.target_features"))
    if match := re.search(r"\+wavefrontsize(32|64)", features):
        return (int(match[1]),)
    if chips := [chip] if chip else _chips(functions):
        return parse_chip(chips[0], functions[0].op.loc).sizes[:1]
    declared = [tag.parameter("subgroup_size") for tag in _tagged(functions, "spirv.entry_point_abi")]
    declared += [str(mode[0]) for function in functions if (mode := execution_mode(function, "SubgroupSize"))]
    declared += [tag.parameter("subgroup_size") or _DEFAULT_SUBGROUP for tag in _tagged(functions, "spirv.target_env")]
    for size in (integer_value(text) for text in declared if text):
        if size and 0 < size <= MAX_LANES:
            return (size,)
    return (32,) if any(op.name.startswith("nvvm.") for f in functions for op in reachable(f)) else ()


def execution_mode(function: Symbol, mode: str) -> list[int] | None:
    """The operands of a `spirv.ExecutionMode`."""
    for op in function.modules[0].op.children:
        if op.name == "spirv.ExecutionMode" and op.attributes.get("fn") == function.name:
            attributes = Attributes(op.name, op.loc, op.attributes)
            if attributes.text("execution_mode") == mode:
                return attributes.integers("values")
    return None


def describe(source: Symbol, target: Symbol, chip: str | None, converted_index: Int | None) -> Target:
    """`converted_index` is what `index` became in the target's signature, if that shows."""
    both = (target, source)
    chips = [chip] if chip else _chips(both)
    if len(chips) > 1:
        raise Unsupported(f"several chips ({', '.join(chips)})", target.op.loc, "choose one with --chip")
    widths: dict[int, int] = {}
    for name, value in (pair for function in both for pair in _attributes(function)):
        if name == "llvm.data_layout" and isinstance(value, str):
            if value.startswith("E"):
                raise Unsupported("a big-endian data layout", target.op.loc)
            found = re.findall(r"\bp([0-9]{0,8}):([0-9]{1,4})", value)
            widths |= {int(space or 0): int(width) for space, width in found}
        elif isinstance(value, Tagged) and value.name == "dlti.dl_spec" and '"big"' in value.tokens:
            raise Unsupported("a big-endian data layout", target.op.loc)
    spirv = any(function.op.name == "spirv.func" for function in both)
    return Target(chips[0] if chips else None, converted_index or _index(both, spirv), widths, spirv)


def _index(functions: Sequence[Symbol], spirv: bool) -> Int:
    """The width of `index`, from the traces that a conversion leaves, or else from the data layout."""
    for op in (op for function in functions for op in reachable(function)):
        value, operands = op.attributes.get("value"), [name.type for name in op.operands]
        traces: Sequence[t.Type | None] = ()
        if op.name == "llvm.mlir.constant" and isinstance(value, Literal) and value.type == t.INDEX:
            traces = op.result_types
        elif op.name == "builtin.unrealized_conversion_cast" and t.INDEX in (*operands, *op.result_types):
            traces = (*operands, *op.result_types)
        elif op.name == "spirv.AccessChain":
            traces = operands[-1:]
        for type_ in traces:
            if isinstance(type_, Int):
                return type_
    for tag in _tagged(functions, "dlti.dl_spec"):
        if match := re.search(r"\bindex [=,] (16|32|64)\b", " ".join(tag.tokens)):
            return Int(int(match[1]))
    return I32 if spirv else I64
