"""Calls of functions whose bodies are not known."""

from __future__ import annotations

from smtsem.errors import NeedsSize
from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.callees import Callee
from smtsem.frontends.llvm.frame import Frame, lower_type
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.lowering.memory.escapes import Effect

_EFFECTS: dict[str, Effect] = {"read": "read", "write": "written", "capture": "captured"}
_NEVER_RETURNS = n.Const(8, 0xD3)
"""The value of a call's extra result that stands for not returning. Most runs are more use without it."""


def call(f: Frame, instr: s.Instruction, args: list[n.Value], defined: list[bool]) -> n.Value:
    """`defined` says which arguments cannot be poison."""
    callee, type_ = f.pair.callees[instr.callee], lower_type(instr.type)
    if callee.doubt:
        f.doubt(callee.doubt)
    for index, arg in enumerate(args):
        f.memory.escape(f.b, arg, effects=[done for does, done in _EFFECTS.items() if callee.argument_may(index, does)])
    if callee.is_pure:
        return _function(f, instr.callee, callee, args, defined, type_)
    never = "noreturn" in callee.promises
    may_stop = f.pair.callees.may_stop and not callee.returns and not never
    result, fate = f.observe(
        instr.callee,
        args,
        ir.Struct((type_, ir.I8 if may_stop else ir.VOID)),
        convergent=callee.convergent,
        reads=callee.may("read") or callee.may("write"),
        writes=callee.may("write"),
    ).members
    if never or may_stop:
        b = f.b
        stops = (
            n.TRUE
            if never
            else b.op("select", 1, values.any_poison(b, fate), n.FALSE, b.op("eq", 1, fate.scalar, _NEVER_RETURNS))
        )
        _stop(f, callee, stops)
    return result


def _stop(f: Frame, callee: Callee, stops: n.Operand) -> None:
    """A lane that the call never returns to leaves the function, so that no later UB counts."""
    pair, sides = f.pair, (f.pair.source, f.pair.target)
    if pair.callees.any_convergent or any(side.lane_calls for side in sides):
        if stops != n.TRUE:  # in lock step, the lanes that are with it never go on either
            f.b.emit(n.Require(f.call("uniform", n.Value(ir.I1, (stops,))).scalar))
        if not f.is_outermost or f.body.home[f.instr] is not f.body.order[0]:
            f.doubt("some lanes never return from a call, and the others go on without them", stops)
    is_hidden = not callee.may("read", "other") or any("noalias" in p for p in pair.source.entry.interface.params)
    if is_hidden and pair.source.stores:
        f.doubt("a call never returns, and memory that it cannot see is taken to be observed", stops)
    f.stop_if(stops)


def _function(f: Frame, name: str, callee: Callee, args: list[n.Value], defined: list[bool], type_: ir.Type) -> n.Value:
    """The callee as an uninterpreted function, which says what each leaf of the result is and whether it is poison."""
    b, inputs = f.b, []
    for arg, is_defined in zip(args, defined, strict=True):
        for part in arg.visible:
            inputs += [n.FALSE, part] if is_defined else _told_apart(f, name, part)
    if callee.convergent:
        inputs = [_whole_wave(f, part) for part in (n.TRUE, *inputs)]
        b.emit(n.Position(lane := n.Var(32), "lane"))
        inputs.append(lane)
    signature = f"{name}({', '.join(str(arg.type) for arg in args)})"
    parts = []
    for index, leaf in enumerate(ir.leaves(type_)):
        b.emit(n.Shared(bits := n.Var(leaf.width), f"{signature} result {index} {leaf}", tuple(inputs)))
        b.emit(n.Shared(fails := n.Var(1), f"{signature} result {index} is poison", tuple(inputs)))
        parts.append(b.op("select", leaf.width, fails, n.Const(leaf.width, None), bits))
    return f.from_bits(type_, parts)


def _told_apart(f: Frame, name: str, part: n.Operand) -> list[n.Operand]:
    """An argument as a flag for poison and a value, neither of them poison, for the callee may well ignore it.

    What a function makes of poison is refined by what it makes of any value, so one may be passed in its place.
    """
    b = f.b
    is_poison = b.op("is_poison", 1, part)
    if is_poison == n.FALSE:
        return [n.FALSE, part]
    f.doubt(f"{name} is called with poison", is_poison)
    b.emit(n.Choose(keeps := n.Var(1), each=True, lane=False))
    b.emit(n.Freeze(frozen := n.Var(part.width), part))
    flag = b.op("and", 1, is_poison, keeps)
    return [flag, b.op("select", part.width, flag, n.Const(part.width, 0), frozen)]


def _whole_wave(f: Frame, part: n.Operand) -> n.Operand:
    """What all the active lanes hold, side by side."""
    b, lanes = f.b, f.pair.library.lanes
    if lanes is None:
        raise NeedsSize("a convergent function of the whole wave", b.loc)
    index = n.Var(32)
    with b.nested() as body:
        b.emit(n.InMask(active := n.Var(1), "active", index))
        b.emit(n.Read(held := n.Var(part.width), part, index))
    b.emit(n.Fold(gathered := n.Var(lanes * part.width), "gather", index, tuple(body), active, held))
    return gathered
