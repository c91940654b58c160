"""`!nvvm.annotations`, as the attributes that LLVM's AutoUpgrade.cpp makes of them."""

from __future__ import annotations

from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.lexer import words

_OF_THE_LAUNCH = words("kernel maxntidx maxntidy maxntidz reqntidx reqntidy reqntidz")
"""`target` reads these."""
_REGISTER_BUDGETS = words("minctasm maxnreg")
_CLUSTER_AXES = ("cluster_dim_x", "cluster_dim_y", "cluster_dim_z")


def apply(symbol: s.Function | s.Global, key: str, value: s.Metadata) -> None:
    """One that has no attribute joins the symbol's placement, on which the sides must agree."""
    if not (isinstance(symbol, s.Function) and _upgrade(symbol, key, value)):
        name = f"annotation {key}"
        symbol.placement[name] = symbol.placement.get(name, "") + s.spell_metadata(value)


def _upgrade(function: s.Function, key: str, value: s.Metadata) -> bool:
    interface, at = function.interface, function.at
    if key == "grid_constant" and isinstance(value, s.Node):
        marked = {item.bits for item in value.items if isinstance(item, s.Operand)}
        for number, stated in enumerate(interface.params, 1):
            if number in marked:
                stated['"nvvm.grid_constant"'] = s.Attribute(at)
        return True
    if not isinstance(value, s.Operand):
        return False
    if key in ("maxclusterrank", "cluster_max_blocks"):
        interface.function['"nvvm.maxclusterrank"'] = s.Attribute(at, str(value.bits))
    elif key in _CLUSTER_AXES:
        axis, shape = _CLUSTER_AXES.index(key), interface.function.get('"nvvm.cluster_dim"', s.Attribute(at, "1"))
        sizes = shape.text.split(",")
        sizes += ["1"] * (axis + 1 - len(sizes))
        sizes[axis] = str(value.bits)
        interface.function['"nvvm.cluster_dim"'] = s.Attribute(at, ",".join(sizes))
    elif key == "align" and value.bits >> 16 <= len(interface.params):
        number, align = divmod(value.bits, 1 << 16)
        (interface.result, *interface.params)[number]["alignstack"] = s.Attribute(at, str(align), (align,))
    else:
        return key in _OF_THE_LAUNCH | _REGISTER_BUDGETS
    return True
