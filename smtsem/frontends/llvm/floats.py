"""The floating-point environment of a function, and the fast-math flags of an instruction."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from smtsem.errors import Unsupported
from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.frame import Frame
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.lowering import attributes


def require_ieee(f: Frame, operands: Iterable[n.Value]) -> None:
    """Comes before arithmetic on these values, as opposed to moving their bits."""
    stated = f.function.interface.function
    if not any(isinstance(ir.element_type(operand.type), ir.Float) for operand in operands):
        return
    if "strictfp" in stated:
        raise Unsupported("float arithmetic in a strictfp function")
    for name, ieee in attributes.FLOAT_MODES.items():
        if name in stated and stated[name].text != ieee:
            raise Unsupported(f'float arithmetic under {name}="{stated[name].text}"')


def relax(f: Frame, instr: s.Instruction, op: str, args: Sequence[n.Value], exact: n.Value) -> n.Value:
    """The result of an operation that rounds, which its flags and !fpmath may let a later compiler change."""
    items = instr.metadata.get("!fpmath", s.Node()).items
    # The bits of positive floats are ordered as their values are.
    tolerance = items[0].bits if items and isinstance(items[0], s.Operand) else 0
    flags = instr.flags
    # CUDA and HIP mark every sum. In a routine that is taken by itself, a sum can fuse only with its own products.
    if f.pair.foreign == "source" and op in ("fadd", "fsub") and not _multiplies(f):
        flags -= {"contract"}
    return f.pair.fast_math.relax(f.b, op, args, exact, flags, f.side.is_source, tolerance)


def _multiplies(f: Frame) -> bool:
    return any(
        instr.opcode in ("fmul", "fdiv") or (instr.call and "mul" in (instr.call.assembly or ("",))[0] + instr.callee)
        for _, instr in f.program.instructions()
    )


def restrict(f: Frame, value: n.Value, flags: frozenset[str]) -> n.Value:
    return f.pair.fast_math.restrict(f.b, value, flags)
