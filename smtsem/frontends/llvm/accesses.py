"""The instructions that act on memory."""

from __future__ import annotations

from functools import reduce

from smtsem.errors import Unsupported
from smtsem.frontends.llvm import aliasing, atomics, attributes, dispatch
from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.frame import Frame, lower_type
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values

OPCODES = ("load", "store", "alloca", "atomicrmw", "cmpxchg", "fence")


def lower(f: Frame, instr: s.Instruction) -> n.Value:
    if instr.opcode == "alloca":
        return _alloca(f, instr)
    require_little_endian(f)
    args = [f.value(operand) for operand in instr.operands]
    if f.program.is_synchronising(instr):
        result = atomics.lower(f, instr, args)
    elif instr.opcode == "store":
        type_ = instr.operands[0].type
        stored = n.Value(_as_held(f, type_), args[0].parts)
        f.memory.store(f.b, args[1], stored, instr.align or f.layout.align(type_), _offsets(f, type_))
        result = values.poison(ir.VOID)
    else:
        type_, align = instr.type, instr.align or f.layout.align(instr.type)
        loaded = dispatch.load(f, instr, align)
        loaded = loaded or f.memory.load(f.b, args[0], _as_held(f, type_), align, _offsets(f, type_))
        result = n.Value(lower_type(type_), loaded.parts)
    doubt_aliasing(f, instr)
    return f.scope.guards.apply(result, attributes.of_metadata(f, instr), "the loaded value")


def require_little_endian(f: Frame) -> None:
    if f.layout.big_endian:
        raise Unsupported("memory on a big-endian target")


def _as_held(f: Frame, type_: s.Type) -> ir.Type:
    """In memory, 64-bit pointers are all alike. HIP stores a kernel's global pointers and loads them as generic."""
    widths = f.layout.pointer_widths
    if isinstance(type_, ir.Pointer) and widths.get(type_.space) == widths[0]:
        return ir.Pointer()
    return lower_type(type_)


def _offsets(f: Frame, type_: s.Type) -> list[int] | None:
    return f.layout.leaf_offsets(type_) if isinstance(type_, s.Record | s.Array) else None


def _alloca(f: Frame, instr: s.Instruction) -> n.Value:
    if instr.flags:
        raise Unsupported(f"{min(instr.flags)} on an alloca")
    if instr.operands and instr.operands[0].kind != "bits":
        raise Unsupported("an alloca of variable size")
    if f.body.home[instr] is not f.body.order[0] and f.body.back_edges:
        raise Unsupported("an alloca outside the entry block of a function with loops")
    assert isinstance(instr.type, ir.Pointer)
    size = f.layout.size(instr.subject) * (instr.operands[0].bits if instr.operands else 1)
    return f.memory.alloca(f.b, size, instr.align or f.layout.align(instr.subject), instr.type.space)


def doubt_aliasing(f: Frame, instr: s.Instruction) -> None:
    """Keeps a counterexample from going against what the source's metadata says of this access."""
    b, typing = f.b, f.side.typing
    if typing is None or not instr.metadata:
        return
    if f.scope.program.writes and aliasing.claims_invariance(instr):
        f.doubt("!invariant.load may exclude this run")
    if f.scope.program.writes and "!noalias" in instr.metadata:
        f.doubt("!noalias may exclude this run")
    if aliasing.excludes_spaces(instr):
        f.doubt("!noalias.addrspace may exclude this run")
    for access in typing.accesses.get(instr, ()):
        address = f.value(access.pointer).scalar
        for offset in access.span[:: typing.granule]:
            granule = b.op("add", 64, address, n.Const(64, offset)) if offset else address
            b.emit(n.Shared(held := n.Var(len(typing.paths).bit_length()), "!tbaa type", (granule,)))
            differs = [b.op("ne", 1, held, n.Const(held.width, number)) for number in typing.suitable(access)]
            f.doubt("!tbaa may exclude this run", reduce(lambda p, q: b.op("and", 1, p, q), differs))
