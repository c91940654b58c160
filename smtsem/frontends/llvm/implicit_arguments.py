"""Which of an AMDGPU kernel's implicit arguments a function reads. An "amdgpu-no-*" attribute says that it does not."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm import target
from smtsem.frontends.llvm.body import Body
from smtsem.frontends.llvm.module import Module
from smtsem.frontends.llvm.roots import steps
from smtsem.ir.integers import signed
from smtsem.ir.types import Int, Pointer
from smtsem.lowering import intrinsic_names

_OFFSETS = {
    "hostcall-ptr": (24, 80),
    "default-queue": (32, 104),
    "completion-action": (40, 112),
    "multigrid-sync-arg": (48, 88),
    "heap-ptr": (None, 96),
    "queue-ptr": (None, 200),
}
"""Where each pointer lies, before code object 5 and from then on (AMDGPUUsage, "Code Object V5 Metadata")."""
_MAX_VISITS = 1000
_NO_QUEUE, _NO_IMPLICIT = '"amdgpu-no-queue-ptr"', '"amdgpu-no-implicitarg-ptr"'
_WINDOWED = (Pointer(3), Pointer(5))


def needed(instr: s.Instruction, body: Body, module: Module, generation: int) -> set[str]:
    """The attributes that an instruction may break, as in AMDGPUAttributor.cpp. `generation` is 0 for no chip."""
    name = intrinsic_names.stem(instr.callee)
    if name == "amdgcn.implicitarg.ptr":
        return _read_through(instr, body, module)
    # Before gfx9 the queue tells the trap handler whom to signal, and says where the shared and private windows lie.
    needs_queue = name == "amdgcn.queue.ptr" or (generation < 9 and name in (*intrinsic_names.TRAPS, "debugtrap"))
    needs_window = generation < 9 and (name in ("amdgcn.is.shared", "amdgcn.is.private") or _casts_to_flat(instr))
    if not (needs_queue or needs_window):
        return set()
    if not target.has_hidden_sizes(module):
        return {_NO_QUEUE}
    return {_NO_IMPLICIT, _NO_QUEUE} if needs_queue else {_NO_IMPLICIT}


def _casts_to_flat(instr: s.Instruction) -> bool:
    """Whether it, or a constant expression in it, casts a shared or private pointer."""
    if instr.opcode == "addrspacecast" and s.element(instr.operands[0].type) in _WINDOWED:
        return True
    constants = (each for operand in instr.operands for each in (operand, *operand.members))
    return any(_casts_to_flat(each.expression) for each in constants if each.expression)


def _read_through(instr: s.Instruction, body: Body, module: Module) -> set[str]:
    """For a call of llvm.amdgcn.implicitarg.ptr, by what is loaded through its result."""
    spans = list(_loaded(instr.name, body, module))
    return {
        f'"amdgpu-no-{name}"'
        for name, offsets in _OFFSETS.items()
        if (start := offsets[target.has_hidden_sizes(module)]) is not None
        and any(span is None or (span.start < start + 8 and start < span.stop) for span in spans)
    }


def _loaded(pointer: str, body: Body, module: Module) -> Iterator[range | None]:
    """The bytes that each load reads, or None for a use that cannot be followed."""
    seen, work = set(), [(pointer, 0)]
    while work:
        if (state := work.pop()) in seen:
            continue
        seen.add(state)
        name, offset = state
        for user in body.users[name]:
            if user.opcode == "load":
                yield range(offset, offset + module.layout.store_size(user.type))
            elif len(seen) > _MAX_VISITS:
                yield None
            elif user.opcode in ("select", "phi", "addrspacecast", "bitcast"):
                work.append((user.name, offset))
            elif user.opcode == "getelementptr" and (found := moves(user, body, module)):
                work += [(user.name, offset + move) for move in found]
            else:
                yield None


def moves(gep: s.Instruction, body: Body, module: Module) -> set[int]:
    """The offsets that it can add, or none if they are not known."""
    found = {0}
    for index, scale in steps(gep, module.layout):
        found = {at + scale * value for at, value in product(found, _constants(index, body) if index else {1})}
        if len(found) > _MAX_VISITS:
            return set()
    return found


def _constants(operand: s.Operand, body: Body, depth: int = 3) -> set[int]:
    """The values of a constant or of a choice among constants, or none."""
    if operand.kind in ("bits", "zero") and isinstance(operand.type, Int):
        return {signed(operand.bits, operand.type.width)}
    made = body.definitions.get(operand.name) if operand.kind == "local" and depth else None
    if made is None or made.opcode not in ("select", "phi"):
        return set()
    arms = [_constants(arm, body, depth - 1) for arm in made.operands[made.opcode == "select" :]]
    return set().union(*arms) if all(arms) else set()
