"""The intrinsics by which SIAnnotateControlFlow tells the back end how to keep the mask of active lanes.

`if`, `else` and `loop` switch lanes off, and `else` and `end.cf` switch those of a mask back on (SILowerControlFlow).
The model already runs lanes that way, so what is left to check is that the hardware agrees with it: the lanes that a
branch switches off must be the ones that are switched on where they wait.
"""

from __future__ import annotations

from functools import lru_cache

from smtsem.errors import Unsupported
from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.body import Body
from smtsem.frontends.llvm.frame import Frame, lower_type
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.ir.graph import ControlFlowGraph
from smtsem.lowering import intrinsic_names, pure

IF, ELSE, BREAK, LOOP, END = intrinsic_names.MASKS
UNIFORM = frozenset({"!amdgpu.uniform", "!structurizecfg.uniform"})
"""With this metadata the back end branches on a scalar register, or loads through one."""


def check_metadata(f: Frame, instr: s.Instruction, value: n.Value) -> None:
    for kind in sorted(UNIFORM.intersection(instr.metadata)):
        for agrees in _agreement(f, value):
            f.b.assume(agrees, f"{kind} on a value that differs between lanes")


def check_branch(f: Frame, branch: s.Instruction) -> None:
    """Once a function keeps its masks, the whole wave goes one way at each branch that keeps none."""
    cond = branch.operands[0]
    if not UNIFORM.isdisjoint(branch.metadata):
        check_metadata(f, branch, f.value(cond))
    elif _is_annotated(f.body):
        made = _definition(f.body, cond)
        if made and made.opcode == "extractvalue":
            made = _definition(f.body, made.operands[0])
        if not made or _stem(made) not in (IF, ELSE, LOOP) or f.body.home[made] is not f.body.home[branch]:
            for agrees in _agreement(f, f.value(cond)):
                _require(f, agrees, "lanes part at a branch that has no llvm.amdgcn.if, else or loop")


def _agreement(f: Frame, value: n.Value) -> list[n.Operand]:
    return [f.call("llvm.amdgpu.uniform", n.Value(ir.Int(part.width), (part,))).scalar for part in value.visible]


def _require(f: Frame, holds: n.Operand, why: str) -> None:
    """The hardware has no UB here. It leaves the model, so a source that does so excuses nothing."""
    if f.side.is_source:
        f.b.emit(n.Decline(f.b.op("xor", 1, holds, n.TRUE), why))
    else:
        f.b.assume(holds, why)


@lru_cache(maxsize=16)
def _is_annotated(body: Body) -> bool:
    return any(_stem(instr) in intrinsic_names.MASKS for instr in body.instructions)


def lower(f: Frame, instr: s.Instruction, name: str, args: list[n.Value]) -> n.Value:
    b, lanes = f.b, f.call("amdgcn.wavefrontsize").scalar
    assert isinstance(lanes, n.Const) and lanes.bits
    mask = ir.Int(lanes.bits)
    if [arg.type for arg in args] != {IF: [ir.I1], BREAK: [ir.I1, mask]}.get(name, [mask]):
        if all(arg.type in (ir.I1, ir.I32, ir.I64) for arg in args):
            raise Unsupported(f"llvm.{name} with a mask that is not as wide as the wave")
        raise pure.mismatch(name, args)
    partner = _partners(f.body).get(instr)
    if name == BREAK:
        return values.poison(mask)  # `_loop` has seen to it that only the loop's own intrinsics read it
    if name == LOOP:
        assert partner
        return f.value(partner.operands[0])
    if name == IF:
        enters = args[0]
    elif partner and _stem(partner) == LOOP:
        return values.poison(ir.VOID)
    else:
        assert partner
        enters = _resume(f, instr, partner, args[0])
        if name == END:
            return values.poison(ir.VOID)
    skipping = f.call("amdgcn.ballot", values.integer(b, "xor", enters, values.constant(ir.I1, 1)), result=mask)
    if lower_type(instr.type) != ir.Struct((ir.I1, mask)):
        raise Unsupported(f"llvm.{name} with a mask that is not as wide as the wave")
    return values.aggregate(lower_type(instr.type), (enters, skipping))


def _resume(f: Frame, instr: s.Instruction, opener: s.Instruction, given: n.Value) -> n.Value:
    """Checks the mask that `instr` switches on. Returns whether this lane has waited since `opener`."""
    if opener.name not in f.values:
        raise Unsupported(f"llvm.{_stem(instr)} after an unsupported llvm.{_stem(opener)}")
    b, (entered, waiting) = f.b, f.values[opener.name].members
    if given != waiting:
        spared = values.constant(given.type, 0)
        if _stem(instr) == END:  # it does no harm to switch on a lane that is on
            spared = f.call("amdgcn.ballot", entered, result=given.type)
        on, wanted = (values.integer(b, "or", each, spared) for each in (given, waiting))
        holds = values.icmp(b, "eq", on, wanted).scalar
        why = f"llvm.{_stem(instr)} switches on other lanes than llvm.{_stem(opener)} has switched off"
        _require(f, holds, why)
    return values.integer(b, "xor", entered, values.constant(ir.I1, 1))


def _stem(instr: s.Instruction | None) -> str:
    return intrinsic_names.stem(instr.callee) if instr else ""


def _misplaced(instr: s.Instruction) -> Unsupported:
    return Unsupported(f"llvm.{_stem(instr)} in control flow that is not shaped as SIAnnotateControlFlow leaves it")


@lru_cache(maxsize=16)
def _partners(body: Body) -> dict[s.Instruction, s.Instruction]:
    """For `else` and `end.cf`, the call whose lanes wait there. For `loop`, its `if.break`."""
    found: dict[s.Instruction, s.Instruction] = {}
    for instr in body.instructions:
        if _stem(instr) not in (IF, ELSE, LOOP):
            continue
        if _stem(instr) == LOOP:
            found[instr], join = _loop(body, instr)
        else:
            join = _branch(body, instr)
        first = next(each for each in join.instructions if each.opcode != "phi")
        if first.opcode == "unreachable":
            continue
        closer = first if _stem(first) == END else next((it for it in join.instructions if _stem(it) == ELSE), None)
        if closer is None or closer in found or (_stem(instr) == LOOP and not _ends_loop(body, closer, found[instr])):
            raise _misplaced(instr)
        found[closer] = instr
    for instr in body.instructions:
        if (_stem(instr) in (ELSE, END) and instr not in found) or (
            _stem(instr) == BREAK and instr not in found.values()
        ):
            raise _misplaced(instr)
    return found


def _definition(body: Body, operand: s.Operand) -> s.Instruction | None:
    return body.definitions.get(operand.name) if operand.kind == "local" else None


def _branch(body: Body, opener: s.Instruction) -> s.Block:
    """The block at which the lanes that skip a region wait. All that enter it must arrive there too."""
    block = body.home[opener]
    branch = block.instructions[-1]
    flag = _definition(body, branch.operands[0]) if branch.opcode == "br" and branch.operands else None
    if not flag or flag.opcode != "extractvalue" or flag.operands[0].name != opener.name:
        raise _misplaced(opener)
    then, join = body.graph.successors[block][::-1]
    if join.instructions[0].opcode == "unreachable":  # no lane may wait there
        return join
    region = ControlFlowGraph(then, lambda node: [] if node is join else body.graph.successors[node])
    is_closed = block not in region and all(
        node.instructions[-1].opcode != "ret" or node is join for node in region.order
    )
    has_one_entry = all(
        other is block or (other in region and other is not join)
        for node in (*region.order, join)
        for other in body.graph.predecessors[node]
    )
    if not is_closed or not has_one_entry or then is join:
        raise _misplaced(opener)
    return join


def _loop(body: Body, call: s.Instruction) -> tuple[s.Instruction, s.Block]:
    """The `if.break` that adds each iteration's leaving lanes to a mask which starts empty, and the loop's one exit."""
    latch = body.home[call]
    branch, leave = latch.instructions[-1], _definition(body, call.operands[0]) if call.operands else None
    is_tested = branch.opcode == "br" and [operand.name for operand in branch.operands] == [call.name]
    if not is_tested or not leave or _stem(leave) != BREAK or len(leave.operands) != 2:
        raise _misplaced(call)
    exit_, header = body.graph.successors[latch][::-1]
    phi, loops = _definition(body, leave.operands[1]), body.graph.natural_loops()
    if not phi or phi.opcode != "phi" or body.home[phi] is not header or latch not in loops.get(header, ()):
        raise _misplaced(call)
    inside = loops[header]
    accumulates = all(
        value.name == leave.name if label.name == latch.name else value.kind in ("bits", "zero") and not value.bits
        for label, value in zip(phi.labels, phi.operands, strict=True)
    )
    edges = [(node, to) for node in inside for to in body.graph.successors[node] if to is header or to not in inside]
    # An if.break anywhere else would miss the lanes that are not with it, or hear twice from them.
    is_in_step = all(body.home[leave] not in loop for loop in loops.values() if loop < inside)
    is_private = body.users[phi.name] == [leave] and all(
        user in (phi, call) or _carries(body, user, exit_) for user in body.users[leave.name]
    )
    has_one_exit = set(edges) == {(latch, header), (latch, exit_)} and body.graph.predecessors[exit_] == [latch]
    if not (accumulates and is_in_step and is_private and has_one_exit):
        raise _misplaced(call)
    return leave, exit_


def _carries(body: Body, user: s.Instruction, exit_: s.Block) -> bool:
    """Whether it is the loop's `end.cf`, or the phi that LCSSA form puts before that."""
    users = body.users[user.name] if user.opcode == "phi" else [user]
    return all(body.home[each] is exit_ for each in (user, *users)) and all(_stem(each) == END for each in users)


def _ends_loop(body: Body, closer: s.Instruction, leave: s.Instruction) -> bool:
    made = _definition(body, closer.operands[0]) if _stem(closer) == END and closer.operands else None
    if made and made.opcode == "phi" and body.home[made] is body.home[closer]:
        return all(value.name == leave.name for value in made.operands)
    return made is leave
