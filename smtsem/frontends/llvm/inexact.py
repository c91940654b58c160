"""Calls of a function of which the linker may choose another copy, such as a `linkonce_odr` one.

That copy may be less optimised, so its result and its stores may both be others. A target may inline the body that it
sees, but of a call that it keeps it knows only the attributes. Where a target may have drawn on more, the sides must
agree under another copy too. A counterexample that needs one is in doubt.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.frame import Frame
from smtsem.frontends.llvm.program import Program
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.lowering import attributes
from smtsem.lowering.calls.callees import public_accesses
from smtsem.lowering.memory.escapes import Effect


def amend(f: Frame, args: Sequence[n.Value], result: n.Value) -> n.Value:
    """Follows the current call, whose `result` is that of the body in the file."""
    callee = f.scope.call.definition
    if not callee or callee.is_exact or f.pair.source.entry is f.pair.target.entry:
        return result
    name, steps, sides = callee.name, callee.all_steps(), (f.pair.source, f.pair.target)
    before, after = (list(_uses_of_results(side, name)) for side in sides)
    stores = any("write" in public_accesses(step) for step in steps)
    if not before or not after or not (stores or any(step.observation for step in steps)):
        return result
    is_returned = any("returned" in stated for stated in callee.interface.params)
    folds_result = sum(after) < sum(before) and not is_returned
    folds_memory = stores and _accesses(sides[0], name) != _accesses(sides[1], name)
    if not folds_result and not folds_memory:
        return result
    if f.side.is_source and len(after) < len(before) and f.instr not in _kept(*sides):
        return result
    b, why = f.b, f"the linker may replace {name}, so what a call of it does may not follow from its body"
    b.emit(n.Shared(is_replaced := n.Var(1), f"the linker replaces {name}"))
    f.doubt(why, is_replaced)
    if folds_memory:
        _change_memory(f, args, is_replaced)
    return _another_result(f, result, is_replaced, why) if folds_result else result


@functools.lru_cache(maxsize=8)
def _kept(source: Program, target: Program) -> set[s.Instruction]:
    """A guess at the instructions that the target keeps. Any call may be inlined, so a wrong guess is sound."""
    old, new = ([instr for _, instr in side.instructions()] for side in (source, target))
    before, after = ([(instr.opcode, instr.callee) for instr in side] for side in (old, new))
    blocks = SequenceMatcher(None, before, after).get_matching_blocks()
    return {instr for start, _, size in blocks for instr in old[start : start + size]}


def _uses_of_results(side: Program, name: str) -> Iterator[int]:
    return (len(side.bodies[caller].users[each.name]) for caller, each in side.instructions() if each.callee == name)


def _accesses(side: Program, name: str) -> list[str]:
    """The calls of `name` in the order of the text, among the other functions' stores and the loads that they use."""
    found = []
    for function, instr in side.instructions():
        if instr.callee == name:
            found.append(name)
        elif function.name != name and (instr.type == s.VOID or side.bodies[function].users[instr.name]):
            found += (access for _, access in side.public_accesses(function, instr))
    return found


def _change_memory(f: Frame, args: Sequence[n.Value], cond: n.Operand) -> None:
    b, call = f.b, f.scope.call
    for index, arg in enumerate(args):
        effects: list[Effect] = ["written"] if attributes.may_access(call.argument(index), "write") else []
        f.memory.escape(b, arg, captures=bool(effects), effects=effects)
    changing, going = b.new_label(), b.new_label()
    b.end(n.Branch(cond, n.Edge(changing), n.Edge(going)))
    b.begin(changing)
    b.emit(n.Observe(f"another copy of {call.name}", (), writes=True))
    b.end(n.Jump(n.Edge(going)))
    b.begin(going)


def _another_result(f: Frame, result: n.Value, cond: n.Operand, why: str) -> n.Value:
    b, call, parts = f.b, f.scope.call, []
    if any(isinstance(leaf, ir.Pointer) for leaf in ir.leaves(result.type)):
        f.scope.unchecked(why)
        return result
    for index, part in enumerate(result.parts):
        b.emit(n.Shared(change := n.Var(part.width), f"another copy of {call.name}, {result.type}, part {index}"))
        parts.append(b.op("select", part.width, cond, b.op("xor", part.width, part, change), part))
    return f.scope.guards.apply(n.Value(result.type, tuple(parts)), call.declared.result, "the returned value")
