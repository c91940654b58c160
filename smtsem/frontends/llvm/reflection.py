"""`__nvvm_reflect`, by which libdevice asks how it is compiled. It follows NVPTXUsage, "Linking with Libdevice"."""

from __future__ import annotations

from smtsem.errors import Unsupported
from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm import target
from smtsem.frontends.llvm.frame import Frame
from smtsem.frontends.llvm.roots import constant_offset
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values

_SAME_ADDRESS = ("addrspacecast", "bitcast", "getelementptr")
_FLAGS = {"__CUDA_FTZ": "nvvm-reflect-ftz"}


def lower(f: Frame, instr: s.Instruction) -> n.Value:
    """What the module's flags and the chip leave open is one unknown number, which a later step may settle."""
    key = _key(f, instr)
    for name in f.scope.call.argument(0).keys() & {"align", "dereferenceable", "dereferenceable_or_null"}:
        raise Unsupported(f"{name} on the argument of {instr.callee}")
    known = target.module_flag(f.module, _FLAGS[key]) if key in _FLAGS else None
    if key == "__CUDA_ARCH" and f.pair.library.chip.sm:
        known = 10 * f.pair.library.chip.sm
    if known is not None:
        return values.constant(ir.I32, known)
    f.doubt(f'nothing settles __nvvm_reflect("{key}")')
    f.b.emit(n.Shared(answer := n.Var(32), f"__nvvm_reflect of {key.encode().hex()}"))
    return n.Value(ir.I32, (answer,))


def _key(f: Frame, instr: s.Instruction) -> str:
    if len(instr.operands) == 1:
        pointer, offset = constant_offset(instr.operands[0], f.body, f.layout)
        while (made := pointer.expression) and made.opcode in _SAME_ADDRESS and _has_no_offset(made):
            pointer = made.operands[0]
        variable = f.module.globals.get(pointer.name) if pointer.kind == "global" and not offset else None
        text = f.layout.contents(variable.initializer) if variable and variable.initializer else None
        if text and None not in text:
            return "".join(chr(byte or 0) for byte in text).removesuffix("\0")
    raise Unsupported(f"{instr.callee} of something other than a constant string")


def _has_no_offset(expression: s.Instruction) -> bool:
    return all(index.kind in ("bits", "zero") and not index.bits for index in expression.operands[1:])
