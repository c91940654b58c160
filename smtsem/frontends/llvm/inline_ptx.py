"""Reads `asm` for NVPTX. What it means is in `lowering.ptx`."""

from __future__ import annotations

from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.frame import Frame, lower_type
from smtsem.ir import nodes as n
from smtsem.ir.types import Int
from smtsem.lowering.calls.outline import Call, Step
from smtsem.lowering.ptx import inline, inline_calls


def _immediates(instr: s.Instruction) -> list[int | None]:
    return [
        inline.immediate(operand.bits, operand.type.width)
        if operand.kind in ("bits", "zero") and isinstance(operand.type, Int)
        else None
        for operand in instr.operands
    ]


def step(instr: s.Instruction, unknown: Call) -> Step:
    assert instr.call and instr.call.assembly
    return inline_calls.step(unknown, instr.call.assembly, _immediates(instr))


def require_readable(instr: s.Instruction) -> None:
    assert instr.call and instr.call.assembly
    inline_calls.require_readable(instr.call.assembly, _immediates(instr))


def lower(f: Frame, instr: s.Instruction, args: list[n.Value]) -> n.Value:
    assert instr.call and instr.call.assembly
    fusable = (each.opcode for _, each in f.program.instructions() if not each.flags.isdisjoint(("contract", "fast")))
    contracting = {"fadd" if opcode == "fsub" else opcode for opcode in fusable}
    assembly, result = instr.call.assembly, lower_type(instr.type)
    return inline_calls.lower(f.scope, f.pair.fast_math, assembly, _immediates(instr), args, result, contracting)
