"""Atomics, fences and volatile accesses, which are observations named by their operation, scope and ordering."""

from __future__ import annotations

from smtsem.errors import Unsupported
from smtsem.frontends.llvm import attributes
from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.frame import Frame, lower_type
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.lowering import intrinsic_names


def lower(f: Frame, instr: s.Instruction, args: list[n.Value]) -> n.Value:
    words = [instr.opcode, *sorted(instr.flags), instr.detail]
    if args:
        pointer = args.pop(instr.opcode == "store")
        type_ = instr.type if instr.opcode == "load" else instr.operands[0 if instr.opcode == "store" else 1].type
        size = f.layout.store_size(type_)
        align = instr.align or (size if instr.detail and size.bit_count() == 1 else f.layout.align(type_))
        f.memory.expose(f.b, pointer, size, align, writes=instr.opcode != "load")
        for arg in args:
            f.memory.escape(f.b, arg)
        words.append(s.spell(type_))
        args.insert(0, pointer)
    name = " ".join(filter(None, words))
    if _is_weak(f, instr) and f.pair.callees.reorders:
        f.doubt(f"LLVM may move some accesses across {name}")
    if not f.side.is_source:
        _compare_with_source(f, instr, args)
    result = f.observe(name, args, lower_type(instr.type))
    return _exchanged(f, instr, result, args[1]) if instr.opcode == "cmpxchg" else result


def _is_weak(f: Frame, instr: s.Instruction) -> bool:
    """Whether it orders less than the model says, in which all memory is observed and may change."""
    if instr.opcode == "fence":  # a fence that goes with a barrier orders no less than the two together
        neighbours = f.body.home[instr].instructions
        if any(intrinsic_names.is_barrier(intrinsic_names.stem(other.callee)) for other in neighbours):
            return False
    return "singlethread" in instr.detail or not instr.detail.endswith(("acquire", "acq_rel", "seq_cst"))


def _exchanged(f: Frame, instr: s.Instruction, result: n.Value, expected: n.Value) -> n.Value:
    """cmpxchg succeeds if it finds what it expects, though a weak one may fail even then."""
    old, lucky = result.members
    success = values.icmp(f.b, "eq", old, expected)
    if "weak" in instr.flags:
        success = values.integer(f.b, "and", success, lucky)
    return values.aggregate(result.type, (old, success))


def _compare_with_source(f: Frame, instr: s.Instruction, args: list[n.Value]) -> None:
    kin = f.pair.source.synchronising.get(instr.opcode, [])
    like = [other for other in kin if other.detail == instr.detail]
    # Some metadata narrows where an atomic works.
    for kind in sorted(instr.metadata.keys() & attributes.METADATA_ON_ATOMICS):
        if like and not any(kind in other.metadata for other in like):
            raise Unsupported(f"{kind} in the target alone")
    if instr.opcode == "atomicrmw" and kin and not like and _is_canonical(instr.detail.split()[0], args[1]):
        f.doubt("LLVM spells alike the atomic operations that change nothing, or that leave one value")
    updates = [other for other in f.pair.source.synchronising.get("atomicrmw", []) if not other.flags]
    if updates and instr.opcode == "atomicrmw" and f.program.lane_calls > f.pair.source.lane_calls:
        f.doubt("one lane may do the atomic operations of several")
    if updates and instr.opcode == "cmpxchg" and not kin:
        f.doubt("a loop of cmpxchg may do the work of an atomicrmw")


def _is_canonical(operation: str, operand: n.Value) -> bool:
    """Whether InstCombine makes this of other operations: `or 0` of `add 0`, or `xchg 0` of `and 0`."""
    if not isinstance(operand.scalar, n.Const):
        return False
    sign, bits = 1 << operand.scalar.width - 1, operand.scalar.bits
    if operation == "xchg":
        return isinstance(operand.type, ir.Float) or bits in (0, sign, sign - 1, 2 * sign - 1)
    return (operation, bits) in (("or", 0), ("fadd", sign))
