"""AMDGPU's buffer resources, and the raw loads and stores through them. Errors have no location.

A resource has 128 bits. Here it is a pointer whose address is only a name for those bits, and whose provenance is that
of the memory behind it. `buffer.spec` says which bytes an access reaches.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from smtsem.errors import Unsupported
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.lowering import pure
from smtsem.lowering.calls.scope import Scope
from smtsem.lowering.intrinsic_names import BUFFER_LOAD, BUFFER_RESOURCE
from smtsem.lowering.memory.spaces import AMDGPU_RESOURCE

_RESOURCE, _GLOBAL = ir.Pointer(AMDGPU_RESOURCE), ir.Pointer(1)
_DWORD = 32


def lower(scope: Scope, name: str, args: Sequence[n.Value], result: ir.Type) -> n.Value:
    if not scope.memory.spaces.is_resource(AMDGPU_RESOURCE):
        raise Unsupported(f"llvm.{name} without AMDGPU's data layout")
    if name == BUFFER_RESOURCE:
        return _make(scope, args, result)
    is_load = name == BUFFER_LOAD
    operands = args if is_load else args[1:]
    if [arg.type for arg in operands] != [_RESOURCE, ir.I32, ir.I32, ir.I32]:
        raise pure.mismatch(name, args)
    if operands[-1].scalar != n.Const(32, 0):
        raise Unsupported(f"llvm.{name} with a cache policy")
    # Poison stands for any value. Some resource reaches no object, but every offset may well be a safe one.
    b, (resource, *offsets) = scope.b, operands[:-1]
    values.assume_defined(b, [resource.scalar], "buffer access with a poison resource")
    place = [resource, *(values.freeze(b, offset) for offset in offsets)]
    if not is_load:
        return _store(scope, place, args[0])
    loaded = _load(scope, place, result)
    for offset in offsets:
        loaded = values.poison_unless(b, values.icmp(b, "eq", offset, offset), loaded)
    return loaded


def _make(scope: Scope, args: Sequence[n.Value], result: ir.Type) -> n.Value:
    base, stride, records, flags = pure.take(BUFFER_RESOURCE, args, ir.Pointer, ir.Int, ir.Int, ir.Int)
    if result != _RESOURCE or base.type not in (ir.Pointer(), _GLOBAL):
        raise Unsupported(f"llvm.{BUFFER_RESOURCE} from {base.type} to {result}")
    address = scope.memory.to_integer(scope.b, base, ir.I64, exposes=False)
    fields = address, stride, values.resize(scope.b, "zext", records, ir.I64), flags
    return n.Value(result, (scope.library.call(scope.b, "buffer.resource", fields).scalar, *base.parts[1:]))


def _pieces(type_: ir.Type) -> ir.Vector:
    """The hardware checks the range of each dword by itself."""
    leaves = ir.leaves(type_)
    bits = sum(leaf.width for leaf in leaves)
    is_plain = isinstance(ir.element_type(type_), ir.Int | ir.Float)
    if not is_plain or (bits not in (8, 16) and bits % _DWORD):
        raise Unsupported(f"a buffer access to a value of type {type_}")
    return ir.Vector(ir.Int(min(bits, _DWORD)), max(bits // _DWORD, 1))


def _locate(scope: Scope, operands: Sequence[n.Value], piece: ir.Type, index: int) -> tuple[n.Value, n.Value]:
    """Whether a piece is in range, and the pointer to it."""
    resource, *offsets = operands
    size = ir.leaves(piece)[0].width // 8
    place = (values.constant(ir.I32, number) for number in (index * size, size))
    found = scope.library.call(scope.b, "buffer.locate", [n.Value(ir.I64, (resource.scalar,)), *offsets, *place])
    in_range, address = found.members
    return in_range, n.Value(_GLOBAL, (address.scalar, *resource.parts[1:]))


def _load(scope: Scope, operands: Sequence[n.Value], result: ir.Type) -> n.Value:
    b, pieces = scope.b, _pieces(result)
    loaded = []
    for index, piece in enumerate(ir.leaves(pieces)):
        in_range, pointer = _locate(scope, operands, piece, index)
        read = partial(scope.memory.load, b, pointer, piece, 1)
        loaded.append(values.when(b, in_range, read, values.constant(piece, 0)))
    return values.bitcast(b, values.aggregate(pieces, loaded), result)


def _store(scope: Scope, operands: Sequence[n.Value], stored: n.Value) -> n.Value:
    b = scope.b
    for index, piece in enumerate(values.bitcast(b, stored, _pieces(stored.type)).members):
        in_range, pointer = _locate(scope, operands, piece.type, index)
        values.when(b, in_range, partial(scope.memory.store, b, pointer, piece, 1))
    return values.poison(ir.VOID)
