"""The built-in inputs of a compute shader (Vulkan, "Built-In Variables"), as 32-bit integers."""

from __future__ import annotations

from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.ir.builder import Builder
from smtsem.lowering.launch import AXES, Dispatch, Position

_POSITIONS: dict[str, Position] = {
    "LocalInvocationId": "local_id",
    "WorkgroupSize": "size",
    "WorkgroupId": "id",
    "NumWorkgroups": "count",
}
_MASKS = {f"Subgroup{relation}Mask": relation.lower() for relation in ("Eq", "Ge", "Gt", "Le", "Lt")}


def built_in(b: Builder, dispatch: Dispatch, name: str) -> n.Value | None:
    """None if the built-in has no meaning here."""
    library = dispatch.library

    def vector(what: Position) -> n.Value:
        return values.aggregate(ir.Vector(ir.I32, 3), [dispatch.position(b, what, axis) for axis in AXES])

    match name:
        case _ if name in _POSITIONS:
            return vector(_POSITIONS[name])
        case _ if name in _MASKS:
            return library.call(b, "spirv.SubgroupMask", [_MASKS[name]])
        case "GlobalInvocationId":
            return values.integer(b, "add", values.integer(b, "mul", vector("id"), vector("size")), vector("local_id"))
        case "LocalInvocationIndex":
            return library.call(b, "spirv.LocalInvocationIndex", dispatch.shape())
        case "SubgroupLocalInvocationId" | "SubgroupSize":
            b.emit(n.Position(position := n.Var(32), "lanes" if name == "SubgroupSize" else "lane"))
            return n.Value(ir.I32, (position,))
        case "SubgroupId":
            return library.call(b, "workgroup.wave", dispatch.shape())
        case "NumSubgroups":
            return values.resize(b, "trunc", library.call(b, "gpu.num_subgroups", dispatch.shape()), ir.I32)
    return None
