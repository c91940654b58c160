"""The instructions that compute a value from their operands alone, which are also the constant expressions."""

from __future__ import annotations

from functools import partial

from smtsem.errors import Unsupported
from smtsem.frontends.llvm import floats, rules
from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.frame import Frame, lower_type
from smtsem.frontends.llvm.roots import steps
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.lowering import denormals, fastmath, pure


def lower(f: Frame, instr: s.Instruction) -> n.Value:
    op, b = instr.opcode, f.b
    if op == "shufflevector":
        return _shuffle(f, instr)
    if op == "getelementptr":
        return _getelementptr(f, instr)
    args = [f.value(operand) for operand in instr.operands]
    if op in rules.INTEGER_OPS:
        return values.integer(b, op, *args, flags=instr.flags)
    if op == "icmp":
        compare = f.memory.compare if isinstance(ir.element_type(args[0].type), ir.Pointer) else values.icmp
        return compare(b, instr.detail, args[0], args[1], instr.flags)
    if op in rules.FLOAT_OPS or op in ("fneg", "fcmp", "fptrunc", "fpext"):
        return _float(f, instr, args)
    if op in rules.CASTS:
        return _cast(f, instr, args[0])
    match op:
        case "select":
            return floats.restrict(f, values.select(b, *args), instr.flags)
        case "freeze":
            return values.freeze(b, args[0])
        case "extractelement":
            return values.extract_element(b, *args)
        case "insertelement":
            return values.insert_element(b, *args)
        case "insertvalue":
            return values.insert_value(args[0], instr.indices, args[1])
    return values.extract_value(args[0], instr.indices)


def _shuffle(f: Frame, instr: s.Instruction) -> n.Value:
    type_, mask = lower_type(instr.type), instr.operands[2]
    choices = (*f.value(instr.operands[0]).members, *f.value(instr.operands[1]).members)
    picks = mask.members or (mask,) * len(ir.members(type_))
    # An undef in the mask is the old spelling of poison.
    nothing = values.poison(ir.element_type(type_))
    return values.aggregate(type_, [choices[pick.bits] if pick.kind in ("bits", "zero") else nothing for pick in picks])


def _float(f: Frame, instr: s.Instruction, args: list[n.Value]) -> n.Value:
    b, type_ = f.b, lower_type(instr.type)
    op = "fpconvert" if instr.opcode in rules.CASTS else instr.opcode
    if op != "fneg":
        floats.require_ieee(f, [*args, values.poison(type_)])

    def compute(*operands: n.Value) -> n.Value:
        ieee = partial(pure.instruction, b, f.pair.library, op, instr.detail, type_)
        exact = ieee(*operands) if op == "fneg" else denormals.apply(f.scope, op, ieee, operands, type_)
        return floats.relax(f, instr, op, operands, exact) if op in fastmath.ROUNDING else exact

    return f.pair.fast_math.apply(b, op, compute, args, instr.flags)


def _cast(f: Frame, instr: s.Instruction, value: n.Value) -> n.Value:
    op, b, type_ = instr.opcode, f.b, lower_type(instr.type)
    to = ir.leaves(type_)[0]
    if op == "bitcast":
        return bitcast(f, value, type_)
    if isinstance(to, ir.Pointer):
        return (f.memory.cast if op == "addrspacecast" else f.memory.from_integer)(b, value, to.space)
    if isinstance(to, ir.Int) and op.startswith("ptrto"):
        return f.memory.to_integer(b, value, to, exposes=op == "ptrtoint")
    if isinstance(to, ir.Int) and op in ("zext", "sext", "trunc"):
        return values.resize(b, op, value, to, instr.flags)
    # No denormal is involved: as an operand it gives 0 whether or not it is flushed, and no integer converts to one.
    return values.floating(b, op, values.nonnegative(b, value) if "nneg" in instr.flags else value, to=to)


def bitcast(f: Frame, value: n.Value, type_: ir.Type) -> n.Value:
    if isinstance(ir.element_type(type_), ir.Pointer):
        return n.Value(type_, value.parts)
    if not f.layout.big_endian:
        return values.bitcast(f.b, value, type_)
    # A vector's first element is then the most significant.
    return n.Value(type_, values.bitcast(f.b, n.Value(value.type, value.parts[::-1]), type_).parts[::-1])


def _getelementptr(f: Frame, instr: s.Instruction) -> n.Value:
    type_ = lower_type(instr.type)
    pointer_type = ir.leaves(type_)[0]
    assert isinstance(pointer_type, ir.Pointer)
    if "inrange" in instr.flags:
        raise Unsupported("inrange")
    if not f.layout.has_plain_index(pointer_type):
        raise Unsupported(
            f"getelementptr in address space {pointer_type.space}, whose indices are narrower than its pointers"
        )
    base = f.value(instr.operands[0])
    path = [(f.value(i), scale) if i else (values.constant(ir.I64, scale), 1) for i, scale in steps(instr, f.layout)]

    def element(value: n.Value, position: int) -> n.Value:
        return value.members[position] if isinstance(value.type, ir.Vector) else value

    return values.aggregate(
        type_,
        [
            f.memory.gep(
                f.b, element(base, k), [(element(index, k).scalar, scale) for index, scale in path], instr.flags
            )
            for k in range(len(ir.members(type_)))
        ],
    )
