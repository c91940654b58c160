"""Calls of `llvm.*`. Those that are functions of their operands are in `pure`."""

from __future__ import annotations

from smtsem.errors import Unsupported
from smtsem.frontends.llvm import accesses, dispatch, floats, guards
from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.frame import Frame, lower_type
from smtsem.frontends.llvm.lexer import words
from smtsem.frontends.llvm.program import TRANSFERS
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.lowering import barriers, intrinsic_names, pure

WITHOUT_EFFECT = words(
    "dbg.value dbg.declare dbg.assign dbg.label dbg.addr donothing sideeffect experimental.noalias.scope.decl"
)
TOKENS = tuple(f"experimental.convergence.{kind}" for kind in ("entry", "loop", "anchor"))

# Which operand each one moves between lanes.
_MOVES = {"amdgcn.readfirstlane": 0, "amdgcn.readlane": 0, "amdgcn.permlane64": 0, "amdgcn.ds.bpermute": 1}
_NOTHING = values.poison(ir.VOID)


def lower(f: Frame, instr: s.Instruction, name: str, args: list[n.Value]) -> n.Value:
    """`name` is the intrinsic's stem. The caller checks the type of the result."""
    type_ = lower_type(instr.type)
    if name in _MOVES and args[_MOVES[name] :] and instr.operands[_MOVES[name]].kind == "undef":
        return args[_MOVES[name]]  # LLVM takes undef to be one constant in every lane, active or not
    if name in TRANSFERS:
        return _transfer(f, instr, name, args)
    if name in ("lifetime.start", "lifetime.end"):
        f.memory.lifetime(f.b, pure.take(name, args[-1:], ir.Pointer)[0], alive=name.endswith("start"))
        return _NOTHING
    if name == "ptrmask":
        return _mask(f, *pure.take(name, args, ir.Pointer, ir.Int))
    if name == "assume":
        _assume(f, instr, args)
        return _NOTHING
    if name in dispatch.SEGMENTS:
        return dispatch.pointer(f, name)
    if intrinsic_names.is_observed(name):
        return barriers.intrinsic(f.b, f.pair.library, name, args, type_)
    if name == "assume.uniform" and type_ == ir.VOID:
        name += ".no_result"
    if pure.is_float_arithmetic(name):
        floats.require_ieee(f, args)
    args = args + f.pair.dispatch.operands_of(name)
    if result := pure.call(f.b, f.pair.library, name, args, type_):
        return result
    raise Unsupported(f"the intrinsic {instr.callee}", hint=pure.HINT)


def read_register(f: Frame, instr: s.Instruction) -> n.Value:
    node = instr.operands[0].metadata if instr.operands else None
    register = node.items[0] if isinstance(node, s.Node) and node.items else None
    type_ = lower_type(instr.type)
    if register == "exec":
        return f.call("amdgcn.ballot", values.constant(ir.I1, 1), result=type_)
    if register in ("exec_lo", "exec_hi") and type_ == ir.I32:
        mask = f.call("amdgcn.ballot", values.constant(ir.I1, 1), result=ir.I64)
        if register == "exec_lo" or f.pair.library.lanes == 64:
            return values.bitcast(f.b, mask, ir.Vector(ir.I32, 2)).members[register == "exec_hi"]
    raise Unsupported(f"a read of the register {register}" if isinstance(register, str) else "a read of this register")


def _mask(f: Frame, pointer: n.Value, mask: n.Value) -> n.Value:
    """As LangRef expands it: a getelementptr by the difference that the mask makes."""
    assert isinstance(pointer.type, ir.Pointer) and isinstance(mask.type, ir.Int)
    if not f.layout.has_plain_index(pointer.type) or mask.type.width != f.layout.store_size(pointer.type) * 8:
        raise Unsupported("llvm.ptrmask with a mask that is not as wide as its pointer")
    address = f.memory.to_integer(f.b, pointer, mask.type, exposes=False)
    step = values.integer(f.b, "sub", values.integer(f.b, "and", address, mask), address)
    return f.memory.gep(f.b, pointer, [(step.scalar, 1)])


def _transfer(f: Frame, instr: s.Instruction, name: str, args: list[n.Value]) -> n.Value:
    assert instr.call
    accesses.require_little_endian(f)
    fills = name.startswith("memset")
    dest, source, size, volatile = pure.take(name, args, ir.Pointer, ir.Int if fills else ir.Pointer, ir.Int, ir.Int)
    if volatile.scalar != n.FALSE:
        raise Unsupported(f"a volatile {name}")
    if not isinstance(size.scalar, n.Const) or size.scalar.bits is None:
        raise Unsupported(f"a {name} of variable size")
    aligns = [stated["align"].numbers[0] if "align" in stated else 1 for stated in instr.call.interface.params]
    if not fills:
        f.memory.copy(f.b, dest, source, size.scalar.bits, aligns[0], aligns[1], may_overlap=name == "memmove")
    elif source.type == ir.I8:
        f.memory.fill(f.b, dest, source.scalar, size.scalar.bits, aligns[0])
    else:
        raise pure.mismatch(name, args)
    accesses.doubt_aliasing(f, instr)
    return _NOTHING


def _assume(f: Frame, instr: s.Instruction, args: list[n.Value]) -> None:
    assert instr.call
    if [arg.type for arg in args] != [ir.I1]:
        raise pure.mismatch("assume", args)
    f.b.assume(args[0].scalar, "llvm.assume of a condition that does not hold")
    for tag, operands in instr.call.bundles:
        if tag in ("ignore", "cold"):
            continue
        numbers = tuple(operand.bits for operand in operands[1:] if operand.kind == "bits")
        arities = {"noundef": (1,), "nonnull": (1,), "align": (2, 3), "dereferenceable": (2,)}.get(tag, ())
        if (
            len(operands) not in arities
            or len(numbers) != len(operands) - 1
            or (tag == "align" and numbers[0].bit_count() != 1)
        ):
            raise Unsupported(f'the operand bundle "{tag}" with these operands')
        value = f.value(operands[0])
        if numbers[1:] and isinstance(value.type, ir.Pointer):  # the pointer less an offset is aligned
            value = f.memory.gep(f.b, value, [(n.Const(64, -numbers[1] % (1 << 64)), 1)])
        stated = {"noundef": s.Attribute(instr.at), tag: s.Attribute(instr.at, numbers=numbers[:1])}
        guards.apply(f, value, stated, "an operand of llvm.assume")
