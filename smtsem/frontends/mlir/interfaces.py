"""Reads the attributes of functions and calls as LLVM's, following MLIR's translation to LLVM IR."""

from __future__ import annotations

import re

from smtsem.errors import Unsupported
from smtsem.frontends.mlir.operation import Tagged
from smtsem.frontends.mlir.site import Attributes
from smtsem.frontends.mlir.symbols import Symbol
from smtsem.ir.types import Int
from smtsem.lowering import attributes
from smtsem.lowering.attributes import Attribute, Interface

_FLAGS = {
    "convergent": "convergent",
    "no_unwind": "nounwind",
    "will_return": "willreturn",
    "noreturn": "noreturn",
}
_FLOAT_MODES = {
    f"{name}_fp_math": f'"{name.replace("_", "-")}-fp-math"'
    for name in ("no_infs", "no_nans", "no_signed_zeros", "unsafe", "approx_func")
}
_DENORMAL_MODES = dict(zip(("denormal_fp_math_f32", "denormal_fp_math"), attributes.DENORMAL_MODES, strict=True))
_HINTS = (
    *("no_inline", "always_inline", "inline_hint", "optimize_none", "frame_pointer", "tune_cpu", "uwtable_kind"),
    *("prefer_vector_width", "function_entry_count", "section", "comdat", "vec_type_hint", "work_group_size_hint"),
    *("rocdl.waves_per_eu", "nvvm.minctasm", "nvvm.maxnreg", "llvm.emit_c_interface", "llvm.bareptr"),
)
_READ_ELSEWHERE = ("sym_name", "function_type", "target_cpu", "target_features")
_LOCATIONS = {
    **{"other": "", "argMem": "argmem", "inaccessibleMem": "inaccessiblemem", "errnoMem": "errnomem"},
    **{"targetMem0": "target_mem0", "targetMem1": "target_mem1"},
}
_NUMBERED = ("dereferenceable", "dereferenceable_or_null", "alignstack")
_TYPED = ("byval", "byref", "sret")
_UNITS = attributes.ON_PARAMETERS - {"captures", "initializes", "nofpclass", "align", "range", *_NUMBERED, *_TYPED}
_VISIBILITIES = ("default", "hidden", "protected")
_UNNAMED = ("none", "local_unnamed_addr", "unnamed_addr")


def take_function(function: Symbol, given: Attributes) -> Interface:
    """Takes all but the attributes of linking and of the launch. Only llvm.func fixes a calling convention."""
    signature = function.signature
    stated = _on_function(given)
    given.ignore(*_READ_ELSEWHERE)
    for name, spelled in _FLOAT_MODES.items():
        if given.flag(name):
            stated[spelled] = Attribute(text="true")
    stated |= {
        spelled: Attribute(text=given.text(name)) for name, spelled in _DENORMAL_MODES.items() if name in given.left
    }
    if "alignment" in given.left:
        stated["align"] = Attribute(text=str(given.power_of_two("alignment")))
    if given.text("function_control", "None") not in ("None", "Inline", "DontInline"):
        raise given.unsupported("with a function control that promises purity")
    for name in attributes.settings(stated).keys() & {"strictfp", *attributes.FLOAT_MODES, *attributes.DENORMAL_MODES}:
        if function.body:
            raise given.unsupported(f"with the float mode {name}")
    for name in ("target-cpu", "target-features"):
        if f'"{name}"' in stated and name.replace("-", "_") not in function.op.attributes:
            raise given.unsupported(f'with "{name}" in passthrough alone')
    if isinstance(cpu := function.op.attributes.get("target_cpu"), str):
        stated['"target-cpu"'] = Attribute(text=cpu)
    if isinstance(features := function.op.attributes.get("target_features"), Tagged):
        listed = (word.strip('"') for word in features.words if word.startswith('"'))
        stated['"target-features"'] = Attribute(text=",".join(listed))
    convention = given.text("CConv", "ccc" if function.op.name == "llvm.func" else "")
    inputs = [type_ for type_ in signature.inputs if str(type_) != "..."]
    return Interface(convention, stated, *_on_values(given, len(signature.inputs), len(signature.results), len(inputs)))


def take_call(given: Attributes, arguments: int, results: int) -> Interface:
    stated = _on_function(given)
    convention = given.text("CConv", "ccc" if given.owner == "llvm.call" else "")
    return Interface(convention, stated, *_on_values(given, arguments, results, arguments))


def ignore_call(given: Attributes) -> None:
    """For an operation of which `take_call` has read a copy."""
    given.ignore(*_HINTS, *_FLAGS, "passthrough", "memory_effects", "CConv", "arg_attrs", "res_attrs")
    given.ignore("TailCallKind", "tail_call_kind", "operandSegmentSizes")


def take_linkage(given: Attributes) -> tuple[str, frozenset[str]]:
    """The linkage, and the words that say how the symbol is bound."""
    linkage = given.text("linkage", given.text("llvm.linkage", "external"))
    if given.text("sym_visibility", "") == "private" and linkage == "external":
        linkage = "internal"
    binding = {given.choice("visibility_", _VISIBILITIES, "default"), given.choice("unnamed_addr", _UNNAMED, "none")}
    if given.flag("dso_local") or "default" not in binding:
        binding.add("dso_local")
    return linkage, frozenset(binding - {"default", "none", "local_unnamed_addr"})


def passthrough(given: Attributes) -> attributes.Attributes:
    """LLVM's attributes that have no name in MLIR: each is a name, or a name and a value."""
    items, found = given.take("passthrough", []), {}
    for item in items if isinstance(items, list) else [items]:
        match item:
            case str(name):
                text = ""
            case [str(name), str(text)]:
                pass
            case _:
                raise given.invalid("needs names, or pairs of a name and a value, for 'passthrough'")
        spelled = name if name in attributes.ON_FUNCTIONS else f'"{name}"'
        if not attributes.is_allowed(spelled, on_function=True) or name == "memory":
            raise Unsupported(f"the attribute {name} in the passthrough of {given.owner}", given.loc)
        found[spelled] = Attribute(text=text)
    return found


def _on_function(given: Attributes) -> attributes.Attributes:
    given.ignore(*_HINTS)
    stated = passthrough(given) | {spelled: Attribute() for name, spelled in _FLAGS.items() if given.flag(name)}
    if "memory_effects" in given.left:
        effects = given.take("memory_effects")
        accesses = {key: effects.parameter(key) for key in _LOCATIONS} if isinstance(effects, Tagged) else {}
        text = ", ".join(f"{_LOCATIONS[key]}: {access}".lstrip(": ") for key, access in accesses.items() if access)
        if not accesses.get("other") or not attributes.is_well_formed("memory", text):
            raise given.invalid("needs an access to each kind of memory for 'memory_effects'")
        stated["memory"] = Attribute(text=text)
    return stated


def _on_values(
    given: Attributes, arguments: int, results: int, fixed: int
) -> tuple[attributes.Attributes, list[attributes.Attributes]]:
    """Those of the result and of the first `fixed` arguments. Several results are one struct, which has none."""
    if isinstance(listed := given.left.get("arg_attrs"), list) and len(listed) == fixed:
        arguments = fixed
    params = [of_value(each) for each in given.dictionaries("arg_attrs", arguments)][:fixed]
    lists = [of_value(each) for each in given.dictionaries("res_attrs", results)]
    return lists[0] if results == 1 else {}, params


def of_results(given: Attributes, count: int) -> list[attributes.Attributes]:
    """The attributes of each result, where there are several and `Interface.result` therefore has none."""
    lists = [of_value(each) for each in given.dictionaries("res_attrs", count)] if count > 1 else [{}] * count
    for name in set().union(*lists) - attributes.ON_VALUES:
        raise given.unsupported(f"with llvm.{name} on one of several results")
    return lists


def of_value(given: Attributes) -> attributes.Attributes:
    """Takes all the attributes of an argument or a result."""
    given.ignore("spirv.interface_var_abi")
    stated = {
        name: Attribute() for name in sorted(_UNITS) if f"llvm.{name}" in given.left and given.flag(f"llvm.{name}")
    }
    stated |= {name: Attribute(type=given.type(f"llvm.{name}")) for name in _TYPED if f"llvm.{name}" in given.left}
    for name in _NUMBERED:
        if number := given.integer(f"llvm.{name}", 0):
            stated[name] = Attribute(numbers=(number,))
    if "llvm.align" in given.left:
        stated["align"] = Attribute(numbers=(given.power_of_two("llvm.align"),))
    stated |= take_range(given, "llvm.range")
    given.finish()
    return stated


def take_range(given: Attributes, name: str) -> attributes.Attributes:
    """A `#llvm.constant_range`, if there is one."""
    if name not in given.left:
        return {}
    value = given.take(name)
    words = " ".join(value.words) if isinstance(value, Tagged) else ""
    if not (match := re.fullmatch(r"i([1-9]\d{0,5}) (-?\d{1,99}) (-?\d{1,99})", words)):
        raise given.invalid(f"needs a range of integers for '{name}'")
    return {"range": Attribute(numbers=(int(match[2]), int(match[3])), type=Int(int(match[1])))}
