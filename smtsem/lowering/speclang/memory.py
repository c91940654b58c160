"""The built-in functions on pointers. They mean what LLVM's instructions do, in global memory."""

from __future__ import annotations

from typing import TYPE_CHECKING

from smtsem.errors import InputError
from smtsem.ir import nodes as n
from smtsem.ir.integers import ATOMIC_UPDATES
from smtsem.ir.types import Float, Int, Pointer, Type
from smtsem.lowering import atomics
from smtsem.lowering.speclang import builtins
from smtsem.lowering.speclang import compile_time as t
from smtsem.lowering.speclang.compile_time import Thing
from smtsem.lowering.speclang.emitter import Emitter

if TYPE_CHECKING:
    from smtsem.lowering.memory.pointers import Pointers

_ARITY = {"load": 2, "store": 2, "gep": 3, "atomicrmw": 3}
_UPDATES = {op: update for update, op in ATOMIC_UPDATES.items()}


def call(b: Emitter, memory: Pointers | None, name: str, args: list[Thing]) -> Thing:
    if len(args) != _ARITY[name]:
        raise InputError(f"'{name}' takes {_ARITY[name]} arguments, not {len(args)}")
    pointer = args[name != "store"]
    if memory is None or not isinstance(pointer, n.Value) or not isinstance(pointer.type, Pointer):
        raise InputError(f"'{name}' needs a pointer that comes from a transform's input of type ptr")
    if b.nesting:
        raise InputError(f"'{name}' is not allowed inside a fold or a choose", None, "compute it first")
    if name == "load":
        return memory.load(b, pointer, type_ := t.as_type(args[0]), _size(type_))
    value = t.typed(args[-1])
    if name == "gep":
        if not isinstance(t.sized(value.type), Int):
            raise InputError(f"an index is an integer, not {t.show(value.type)}")
        return memory.gep(b, pointer, [(value.scalar, _size(t.as_type(args[0])))])
    size = _size(value.type)
    if name == "store":
        memory.store(b, pointer, value, size)
        return t.Items(())
    builtins.check_kind(name, value.type, Int)
    atomic = atomics.Atomic(_UPDATES[builtins.word(args[0], list(_UPDATES), "the operator")])
    return atomics.access(b, memory, atomic, pointer, [value], value.type, size, size)


def _size(type_: Type) -> int:
    """In bytes, which is also the alignment."""
    t.sized(type_)
    if not isinstance(type_, Int | Float) or type_.width not in (8, 16, 32, 64):
        raise InputError(f"memory holds integers and floats of 8, 16, 32 or 64 bits, not {t.show(type_)}")
    return type_.width // 8
