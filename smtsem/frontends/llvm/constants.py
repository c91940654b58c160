"""Constants, the addresses of globals, and undef."""

from __future__ import annotations

from collections import deque

from smtsem.errors import Unsupported, did_you_mean
from smtsem.frontends.llvm import operations
from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.frame import Frame, lower_type
from smtsem.frontends.llvm.program import LOCAL_LINKAGES, REPLACEABLE_LINKAGES
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values

_MAX_CONTENTS = 1 << 16
_MAX_FOLLOWED = 256


def constant(f: Frame, operand: s.Operand) -> n.Value:
    type_ = lower_type(operand.type)
    match operand.kind:
        case "bits":
            return values.constant(type_, operand.bits)
        case "poison":
            return values.poison(type_)
        case "members":
            return values.aggregate(type_, [constant(f, member) for member in operand.members])
        case "zero":
            return f.memory.zero(f.b, type_)
        case "undef":
            return values.aggregate(type_, [_undef(f, operand, leaf) for leaf in ir.leaves(type_)])
        case "global":
            return _address(f, operand)
        case "expression" if operand.expression:
            return operations.lower(f, operand.expression)
    raise Unsupported(operand.name)


def _undef(f: Frame, operand: s.Operand, leaf: ir.Scalar) -> n.Value:
    f.b.emit(n.Undef(bits := n.Var(leaf.width), _key(f, operand, leaf)))
    return f.from_bits(leaf, [bits])


def _key(f: Frame, operand: s.Operand, leaf: ir.Scalar) -> str:
    """Names the place of an undef, so that it is matched with the other side's in the same place.

    Each use of an undef may see another value, which one matched unknown does not show. So the target's is matched
    only if what it flows into is not used more often than in the source.
    """
    instr = f.instr
    position = sum(use.at <= operand.at for use in instr.inputs) if instr.opcode != "phi" else 0
    shape = f"{instr.opcode} {instr.detail}{instr.callee} {s.spell(instr.type)}"
    place = f"{'' if f.is_outermost else f.function.name} {shape} operand {position} {leaf}"
    f.undefs[place] += 1
    key, reuses = f"{place} number {f.undefs[place]}".strip(), _reuses(f, instr)
    offered = f.pair.undefs.setdefault(leaf, {})
    if f.side.is_source:
        offered[key] = reuses
        return key
    # The source is free to pick what the target does, so its last undef of this type will do in any place.
    if key not in offered and len(offered) == 1 and not reuses and not f.program.has_loops:
        key = next(iter(offered))
    return key if reuses <= offered.pop(key, -1) else ""


def _reuses(f: Frame, instr: s.Instruction) -> int:
    """How many uses beyond the first the result has, and the nearest values that are computed from it."""
    count, seen, work = 0, {instr}, deque([instr])
    while work and len(seen) < _MAX_FOLLOWED:
        users = f.body.users.get(work.popleft().name, [])
        count += len(users[1:])
        for user in users:
            if user not in seen and user.opcode != "freeze":
                seen.add(user)
                work.append(user)
    return count


def _address(f: Frame, operand: s.Operand) -> n.Value:
    name, module = operand.name, f.module
    if name in module.functions:
        raise Unsupported(f"the address of the function {name}")
    if name not in module.globals:
        raise module.file.error(f"{name} is not defined", operand.at, did_you_mean(name, module.globals))
    variable = module.globals[name]
    if variable.kind not in ("global", "constant"):
        raise Unsupported(f"the {variable.kind} {name}")
    if variable.linkage == "extern_weak" or "thread_local" in variable.qualifiers:
        raise Unsupported(f"the {'weak' if variable.linkage == 'extern_weak' else 'thread-local'} variable {name}")
    if operand.type != ir.Pointer(variable.space):
        message = f"{name} has type {ir.Pointer(variable.space)}, not {s.spell(operand.type)}"
        raise module.file.error(message, operand.at)
    on_both_sides = all(name in side.module.globals for side in (f.pair.source, f.pair.target))
    if variable.linkage in LOCAL_LINKAGES and variable.kind == "global" and not on_both_sides:
        f.doubt(f"{name} is on one side only, and what becomes of it depends on the whole module")
    is_opaque = isinstance(variable.type, s.Opaque)
    size = 0 if is_opaque else f.layout.size(variable.type)
    align = variable.align or (1 if is_opaque else f.layout.align(variable.type))
    is_constant = variable.kind == "constant"
    is_final = variable.linkage not in REPLACEABLE_LINKAGES and "externally_initialized" not in variable.qualifiers
    contents = None
    if variable.initializer and is_constant and is_final and size <= _MAX_CONTENTS:
        contents = f.layout.contents(variable.initializer)
    unnamed = is_constant and "unnamed_addr" in variable.qualifiers
    return f.memory.variable(f.b, name[1:], variable.space, size or None, align, is_constant, contents, unnamed)
