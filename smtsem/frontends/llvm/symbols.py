"""What a module shows to the linker and the loader, apart from its functions' definitions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.fingerprint import has_same_contents, has_same_header
from smtsem.frontends.llvm.module import Module
from smtsem.frontends.llvm.uses import uses
from smtsem.lowering.calls.outline import LOCAL_LINKAGES

_MERGED = ("linkonce", "linkonce_odr")
DISCARDABLE = (*LOCAL_LINKAGES, *_MERGED, "available_externally")
_RUN_BY_THE_LOADER = ("@llvm.global_ctors", "@llvm.global_dtors")
_KEEP_ALIVE = ("@llvm.used", "@llvm.compiler.used")
_PROMISES = frozenset({"dso_local", "hidden", "protected", "unnamed_addr"})
_MEANINGLESS = frozenset({"default", "dso_preemptable", "local_unnamed_addr"})
_SHARED_SPACE = 3
"""The compiler lays out shared memory itself, and no other module sees it."""


class Change(NamedTuple):
    name: str
    what: str
    module: Module
    at: int


def changes(old: Module, new: Module) -> Iterator[Change]:
    """The differences that other modules can notice, even if no function of this one does."""
    if old is new:
        return
    if old.assembly != new.assembly:
        yield Change("module asm", "a change to the module's assembly", old, 0)
    for name in _RUN_BY_THE_LOADER:
        if name in new.globals and name not in old.globals:
            yield Change(name[1:], f"{name} in the target alone", new, new.globals[name].at)
    released = _kept_alive(old) - _kept_alive(new)
    symbols: list[s.Global | s.Function] = [*old.globals.values(), *old.functions.values()]
    for symbol in symbols:
        name = symbol.name
        if isinstance(symbol, s.Global) and symbol.space == _SHARED_SPACE and not _has_contents(symbol):
            continue
        what = _of_variable(old, new, symbol) if isinstance(symbol, s.Global) else _of_function(old, new, symbol)
        if name in released and symbol.linkage in DISCARDABLE:
            what = what or f"a target that no longer marks {name} as used"
        if what:
            yield Change(name[1:], what, old, symbol.at)


def _has_contents(variable: s.Global) -> bool:
    is_alias = variable.kind in ("alias", "ifunc")
    return is_alias or (variable.initializer is not None and variable.initializer.kind not in ("undef", "poison"))


def _kept_alive(module: Module) -> set[str]:
    lists = (name for name in _KEEP_ALIVE if name in module.globals)
    return {member for name in lists for member in uses(module).named_by(name)}


def _of_variable(old: Module, new: Module, variable: s.Global) -> str:
    name, after = variable.name, new.globals.get(variable.name)
    if variable.initializer is None and variable.kind in ("global", "constant"):
        is_kept = after is None or (after.initializer is None and _binds_alike(variable, after))
        return "" if is_kept else f"a change to the declaration of {name}"
    is_exported = variable.linkage not in (*DISCARDABLE, "appending")
    may_be_chosen = variable.linkage in _MERGED and after is not None and after.initializer is not None
    if (is_exported or may_be_chosen or name in _RUN_BY_THE_LOADER) and not has_same_contents(old, new, name):
        return f"a change to the initial value of {name}"
    return f"a change to the definition of {name}" if is_exported and not has_same_header(old, new, name) else ""


def _of_function(old: Module, new: Module, function: s.Function) -> str:
    name, after = function.name, new.functions.get(function.name)
    if after is None or after.body is not None or name.startswith("@llvm."):
        return ""
    if function.body is not None:
        is_lost = function.linkage in LOCAL_LINKAGES and not uses(old).is_confined(name)
        return f"a target that only declares {name}" if is_lost else ""
    is_kept = function.signature == after.signature and _binds_alike(function, after)
    return "" if is_kept else f"a change to the declaration of {name}"


def _binds_alike(before: s.Global | s.Function, after: s.Global | s.Function) -> bool:
    """Of two declarations. The target may promise less about where the definition is."""
    old, new = before.qualifiers - _MEANINGLESS, after.qualifiers - _MEANINGLESS
    is_as_weak = (before.linkage == "extern_weak") == (after.linkage == "extern_weak")
    return is_as_weak and before.placement == after.placement and old - _PROMISES <= new <= old
