"""Finds the meaning of an instruction."""

from __future__ import annotations

from collections.abc import Callable

from smtsem.lowering.ptx import accesses, comparisons, floats, integers, special, synchronisation, warp
from smtsem.lowering.ptx import syntax as s
from smtsem.lowering.ptx.machine import Form, Machine

Meaning = Callable[[Machine, Form], None]

_WITH_EFFECTS: dict[str, Meaning] = {**accesses.MEANINGS, **synchronisation.MEANINGS, **warp.MEANINGS}
_PURE: dict[str, Meaning] = {**floats.MEANINGS, **integers.MEANINGS, **comparisons.MEANINGS}


def meaning(instruction: s.Instruction) -> Meaning | None:
    """None for an instruction that smtsem does not know, and for those of control flow."""
    opcode = instruction.opcode
    if floats.is_opaque(instruction):
        return floats.opaque
    if opcode in floats.MEANINGS and any(modifier in floats.FLOATS for modifier in instruction.modifiers):
        return floats.MEANINGS[opcode]
    return _PURE.get(opcode) or _WITH_EFFECTS.get(opcode)


def is_pure(instruction: s.Instruction) -> bool:
    """Whether it only computes registers from registers, within each lane."""
    is_known = instruction.opcode in _PURE or floats.is_opaque(instruction)
    return is_known and not reads_volatile(instruction)


def reads_volatile(instruction: s.Instruction) -> bool:
    leaves = (leaf for operand in instruction.operands for leaf in s.leaves(operand))
    return any(isinstance(leaf, s.Symbol) and leaf.name in special.VOLATILE for leaf in leaves)
