"""The allow-list of attributes and metadata. What is in none of these sets makes a function unsupported."""

from __future__ import annotations

import re

from smtsem.frontends.llvm.lexer import words
from smtsem.frontends.llvm.syntax import Attributes


def _strings(text: str) -> frozenset[str]:
    return frozenset(f'"{word}"' for word in text.split())


# On a parameter, an argument or a result

ON_VALUES = words("noundef range nonnull align nofpclass dereferenceable dereferenceable_or_null")
"""Modelled by `guards`, on either side."""

ON_POINTERS = words("captures nocapture readonly writeonly readnone initializes noalias writable byval byref sret")
"""What a function does through a pointer: checked against its body, or for an unknown callee, against the source."""

HARMLESS_ON_VALUES = words("signext zeroext noext inreg immarg alignstack nofree dead_on_unwind")
"""These say how a value is passed, or speak of freeing and of what is left after unwinding, which nothing observes."""

# On a function or a call

ABOUT_CALLEES = words("nounwind willreturn nofree nosync norecurse nocallback")
"""Promises that a function keeps if its unknown callees do: see `callees`."""

ABOUT_BODIES = words(
    "memory readnone readonly writeonly argmemonly inaccessiblememonly inaccessiblemem_or_argmemonly "
    "convergent mustprogress noreturn strictfp"
)

UNCHECKED = words("speculatable nocreateundeforpoison dead_on_return")
"""Promises that the target may make only where the source does."""

FLOAT_MODES = {
    **dict.fromkeys(
        _strings("no-nans-fp-math no-infs-fp-math no-signed-zeros-fp-math unsafe-fp-math approx-func-fp-math"), "false"
    ),
    '"less-precise-fpmad"': "false",
    '"amdgpu-ieee"': "true",
    '"nvptx-f32ftz"': "false",
}
"""With any other value, these make float arithmetic unsupported. So do strictfp and a denormal mode but ieee."""

DENORMAL_MODES = ('"denormal-fp-math-f32"', '"denormal-fp-math"')

OF_THE_TARGET = _strings(
    "target-cpu target-features amdgpu-flat-work-group-size amdgpu-max-num-workgroups uniform-work-group-size "
    "nvvm.maxntid nvvm.reqntid"
)
"""Read by `target`."""

HINTS = words(
    "alwaysinline builtin nobuiltin cold hot inlinehint jumptable minsize optsize optdebug optnone optforfuzzing "
    "noinline nomerge noduplicate nodivergencesource noimplicitfloat nonlazybind noredzone nocf_check noprofile "
    "skipprofile ssp sspreq sspstrong safestack shadowcallstack uwtable align alignstack vscale_range "
    "disable_sanitizer_instrumentation nosanitize_bounds nosanitize_coverage fn_ret_thunk_extern"
) | _strings(
    "frame-pointer no-trapping-math stack-protector-buffer-size min-legal-vector-width tune-cpu no-jump-tables "
    "disable-tail-calls use-soft-float no-frame-pointer-elim no-frame-pointer-elim-non-leaf no-inline-line-tables "
    "correctly-rounded-divide-sqrt-fp-math stackrealign probe-stack prefer-vector-width no-builtins enqueued-block "
    "amdgpu-waves-per-eu amdgpu-num-sgpr amdgpu-num-vgpr amdgpu-agpr-alloc amdgpu-implicitarg-num-bytes "
    "amdgpu-lds-size amdgpu-memory-bound amdgpu-wave-limiter amdgpu-unroll-threshold amdgpu-cluster-dims "
    "amdgpu-dx10-clamp amdgpu-unsafe-fp-atomics nvvm.minctasm nvvm.maxnreg nvvm.maxclusterrank nvvm.cluster_dim kernel "
    "amdgpu-max-work-group-size amdgpu-sched-strategy amdgpu-gds-size amdgpu-git-ptr-high amdgpu-color-export "
    "amdgpu-depth-export InitialPSInputAddr amdgpu-promote-alloca-to-vector-max-regs warn-stack-size"
)
"""These steer optimisation or code generation, or concern only operations that are unsupported or merely observed."""

_ON_FUNCTIONS = frozenset(
    {*ABOUT_CALLEES, *ABOUT_BODIES, *UNCHECKED, *FLOAT_MODES, *DENORMAL_MODES, *OF_THE_TARGET, *HINTS}
)
_ON_PARAMETERS = ON_VALUES | ON_POINTERS | HARMLESS_ON_VALUES | UNCHECKED | {"returned", '"nvvm.grid_constant"'}
_UNMODELLED = words(
    "allocalign allockind allocptr allocsize elementtype hybrid_patchable inalloca naked nest null_pointer_is_valid "
    "preallocated returns_twice sanitize_address sanitize_thread sanitize_type sanitize_memory sanitize_hwaddress "
    "sanitize_memtag sanitize_numerical_stability sanitize_realtime sanitize_realtime_blocking sanitize_alloc_token "
    "speculative_load_hardening swifterror swiftself swiftasync presplitcoroutine coro_only_destroy_when_complete "
    "coro_elide_safe denormal_fpenv"
)

KEYWORDS = _ON_FUNCTIONS | _ON_PARAMETERS | _UNMODELLED
WITH_TYPE = words("byval byref sret inalloca preallocated elementtype")

# Metadata

METADATA_ON_VALUES = words("!range !noundef !nonnull !align !dereferenceable !dereferenceable_or_null")
METADATA_ON_ALIASING = words(
    "!tbaa !tbaa.struct !invariant.load !alias.scope !noalias !noalias.addrspace !amdgpu.noclobber"
)
METADATA_HINTS = words(
    "!dbg !DIAssignID !prof !unpredictable !annotation !srcloc !nontemporal !nosanitize !callees !irr_loop "
    "!make.implicit !amdgpu.last.use !kernel_arg_addr_space !kernel_arg_access_qual !kernel_arg_type "
    "!kernel_arg_base_type !kernel_arg_type_qual !kernel_arg_name !work_group_size_hint !vec_type_hint"
)
METADATA_ON_ATOMICS = words(
    "!amdgpu.no.fine.grained.memory !amdgpu.no.remote.memory !amdgpu.ignore.denormal.mode !mmra"
)
"""Part of what the observation is."""

_ACCESS = "(?:none|read|write|readwrite)"
_LOCATIONS = ("argmem", "inaccessiblemem", "errnomem", "target_mem0", "target_mem1")
_CLASS_BITS = ("snan", "qnan", "ninf", "nnorm", "nsub", "nzero", "pzero", "psub", "pnorm", "pinf")
_CLASSES = {
    **{name: 1 << bit for bit, name in enumerate(_CLASS_BITS)},
    **{"nan": 0x3, "inf": 0x204, "norm": 0x108, "sub": 0x90, "zero": 0x60, "all": 0x3FF},
}
WITH_ARGUMENTS = {
    "memory": rf"(?:(?:(?:{'|'.join(_LOCATIONS)}) ?: ?)?{_ACCESS} ?(?:, ?|$))+",
    "captures": r"(?:(?:ret ?: ?)?(?:none|address|address_is_null|provenance|read_provenance) ?(?:, ?|$))+",
    "initializes": r"(?:\( ?-?[0-9]{1,19} ?, ?-?[0-9]{1,19} ?\) ?(?:, ?|$))+",
    "nofpclass": rf"[0-9]{{1,4}}|(?:(?:{'|'.join(_CLASSES)})(?: |$))+",
}

Effect = tuple[str, str]
"""A location (argmem, inaccessiblemem or other) and an access (read or write)."""

EFFECTS = frozenset((place, access) for place in ("argmem", "inaccessiblemem", "other") for access in ("read", "write"))
_OLD_MEMORY = {
    "readnone": "none",
    "readonly": "read",
    "writeonly": "write",
    "argmemonly": "argmem: readwrite",
    "inaccessiblememonly": "inaccessiblemem: readwrite",
    "inaccessiblemem_or_argmemonly": "argmem: readwrite, inaccessiblemem: readwrite",
}


def is_well_formed(name: str, text: str) -> bool:
    return name not in WITH_ARGUMENTS or re.fullmatch(WITH_ARGUMENTS[name], text) is not None


def is_allowed(name: str, on_function: bool) -> bool:
    if on_function:
        return name in _ON_FUNCTIONS or name.startswith(('"amdgpu-no-', '"no-builtin-'))
    return name in _ON_PARAMETERS


def memory_effects(attributes: Attributes) -> frozenset[Effect]:
    """What the attributes of a function or call let it do."""
    allowed = EFFECTS
    for name, attribute in attributes.items():
        if text := attribute.text if name == "memory" else _OLD_MEMORY.get(name):
            access = dict(part.replace(" ", "").rpartition(":")[::2] for part in text.split(",") if part.strip())
            default = access.get("", "none")
            # errno is an ordinary variable, and the target's state is out of the module's reach.
            places = {
                "other": ("", "errnomem"),
                "argmem": ("argmem",),
                "inaccessiblemem": (_LOCATIONS[1], *_LOCATIONS[3:]),
            }
            allowed &= {(p, a) for p, a in EFFECTS if any(a in access.get(key, default) for key in places[p])}
    return allowed


def may_capture(attributes: Attributes) -> bool:
    return "nocapture" not in attributes and ("captures" not in attributes or attributes["captures"].text != "none")


def may_access(attributes: Attributes, access: str) -> bool:
    """Whether a function may read, or write, through the parameter that has these attributes."""
    return "readnone" not in attributes and ("writeonly" if access == "read" else "readonly") not in attributes


def initialized_ranges(attributes: Attributes) -> list[range]:
    text = attributes["initializes"].text if "initializes" in attributes else ""
    bounds = [int(bound) for bound in re.findall(r"-?[0-9]+", text)]
    return [range(low, high) for low, high in zip(bounds[::2], bounds[1::2], strict=True)]


def float_classes(text: str) -> int:
    """The argument of nofpclass, as the test of llvm.is.fpclass."""
    mask = 0
    for word in text.split():
        mask |= _CLASSES[word] if word in _CLASSES else int(word)
    return mask
