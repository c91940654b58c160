"""Barriers and fences. Each is the NVVM intrinsic, or the LLVM fence, that it is selected from."""

from __future__ import annotations

from smtsem.ir import types as ir
from smtsem.lowering import barriers
from smtsem.lowering.ptx import syntax as s
from smtsem.lowering.ptx.accesses import SCOPES
from smtsem.lowering.ptx.machine import Form, Machine


def barrier(m: Machine, form: Form) -> None:
    """bar is barrier with `.aligned`."""
    library = m.context.library
    if form.opcode == "bar" and form.take("warp"):
        form.need("sync")
        barriers.warp(m.b, library, m.read(form.operands(1)[0], s.U32))
        return
    form.take("cta")  # The manual says that it changes nothing.
    kind, aligned = form.need("sync", "arrive", "red"), form.opcode == "bar" or form.take("aligned")
    if not aligned:
        m.call("ptx._converged")
    if kind == "red":
        operation = form.need("popc", "and", "or")
        result: ir.Type = form.type(("u32",) if operation == "popc" else ("pred",)).ir
        d, *numbers, p = form.operands(3, 4)
        kind, votes = f"red.{operation}", [m.read(p, s.PRED)]
    else:
        d, numbers, votes, result = (
            s.SINK,
            list(form.operands(2) if kind == "arrive" else form.operands(1, 2)),
            [],
            ir.VOID,
        )
    name = f"nvvm.barrier.cta.{kind}{'.aligned' if aligned else ''}.{'count' if numbers[1:] else 'all'}"
    found = barriers.intrinsic(m.b, library, name, [*m.read_all(numbers, s.U32), *votes], result)
    if votes:
        m.write(d, m.defined(found))


def membar(m: Machine, form: Form) -> None:
    form.operands(0)
    barriers.intrinsic(m.b, m.context.library, f"nvvm.membar.{form.need('cta', 'gl', 'sys')}", [])


def fence(m: Machine, form: Form) -> None:
    form.operands(0)
    ordering = form.take("sc", "acq_rel", "acquire", "release") or "acq_rel"
    barriers.fence(m.b, "seq_cst" if ordering == "sc" else ordering, SCOPES[form.need(*SCOPES)])


def nanosleep(m: Machine, form: Form) -> None:
    barriers.intrinsic(m.b, m.context.library, "nvvm.nanosleep", m.read_all(form.operands(1), form.type(("u32",))))


MEANINGS = {"bar": barrier, "barrier": barrier, "membar": membar, "fence": fence, "nanosleep": nanosleep}
