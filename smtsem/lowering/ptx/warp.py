"""The instructions that cross lanes. Each is one of the library's NVVM operations, with its member mask moved first."""

from __future__ import annotations

from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.lowering.ptx import syntax as s
from smtsem.lowering.ptx.machine import Form, Held, Machine, pair


def shfl(m: Machine, form: Form) -> None:
    form.need("sync")
    destinations, a, b, c, mask = form.operands(5)
    op = f"nvvm.shfl.sync.{form.need('up', 'down', 'bfly', 'idx')}.p"
    value, in_range = m.call(op, *m.read_all((mask, a, b, c), form.type(("b32",)))).members
    d, p = pair(destinations)
    m.write(d, m.defined(value))
    m.write(p, in_range)


def vote(m: Machine, form: Form) -> None:
    form.need("sync")
    mode = form.need("all", "any", "uni", "ballot")
    form.type(("b32",) if mode == "ballot" else ("pred",))
    d, p, mask = form.operands(3)
    m.write(d, m.call(f"nvvm.vote.{mode}.sync", m.read(mask, s.U32), m.read(p, s.PRED)))


def match(m: Machine, form: Form) -> None:
    form.need("sync")
    mode = form.need("any", "all")
    destinations, a, mask = form.operands(3)
    result = m.call(f"nvvm.match.{mode}.sync", m.read(mask, s.U32), m.read(a, form.type(("b32", "b64"))))
    for destination, value in zip(pair(destinations) if mode == "all" else [destinations], result.members, strict=True):
        m.write(destination, value)


def redux(m: Machine, form: Form) -> None:
    form.need("sync")
    op = form.need("add", "min", "max", "and", "or", "xor")
    is_order = op in ("min", "max")
    type_ = form.type(("u32", "s32", "f32") if is_order else ("u32", "s32") if op == "add" else ("b32",))
    if type_.kind == "f":
        op = ".".join(filter(None, ("f" + op, form.take("abs"), form.take("NaN"))))
    elif is_order and not type_.signed:
        op = "u" + op
    d, a, mask = form.operands(3)
    m.write(d, m.call(f"nvvm.redux.sync.{op}", m.read(a, type_), m.read(mask, s.U32)))


def activemask(m: Machine, form: Form) -> None:
    form.type(("b32",))
    m.write(form.operands(1)[0], m.call("nvvm.activemask"))


def elect(m: Machine, form: Form) -> None:
    form.need("sync")
    destinations, mask = form.operands(2)
    result = m.call("nvvm.elect.sync", m.read(mask, s.U32))
    for destination, value in zip(pair(destinations), result.members, strict=True):
        m.write(destination, value)


def require_whole_warp(m: Machine, form: Form) -> None:
    """For `.sync.aligned`: every lane of the warp runs this instruction, and none has exited."""
    form.need("sync")
    form.need("aligned")
    everyone = values.icmp(m.b, "eq", m.call("nvvm.activemask"), values.constant(ir.I32, -1))
    m.b.assume(everyone.scalar, f"only some lanes of the warp run {form.opcode}")


def mma(m: Machine, form: Form) -> None:
    """Opaque: both sides must run the same instruction on the same registers, and then get the same results."""
    require_whole_warp(m, form)
    form.left.clear()
    d, *sources = form.operands(4, 5, 6)
    args = []
    for source in (leaf for operand in sources for leaf in s.leaves(operand)):
        width = (
            source.width
            if isinstance(source, s.Register)
            else source.format.width
            if isinstance(source, s.Real)
            else 32
        )
        args.append(m.read(source, s.Type("b", ir.Int(width))))
    destinations = list(s.registers(d))
    if len(destinations) != len(list(s.leaves(d))):
        raise form.unsupported()
    results = tuple(n.Var(register.width) for register in destinations)
    m.b.emit(n.Doubt(n.TRUE, f"what {form.instruction} computes is not modelled", about=str(form.instruction)))
    m.b.emit(n.Observe(str(form.instruction), tuple(args), results, convergent=True))
    for register, bits in zip(destinations, results, strict=True):
        m.hold(register, Held(m.defined(n.Value(ir.Int(bits.width), (bits,))).scalar))


MEANINGS = {each.__name__: each for each in (shfl, vote, match, redux, activemask, elect, mma)}
