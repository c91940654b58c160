"""Convergence tokens, as in LLVM's "Convergent Operation Semantics".

Without tokens, lanes meet at a block when they are in the same iteration of each loop that contains it. A token can
only add to those loops: an operation that uses one from inside a loop runs in each iteration, even on the way out.
"""

from __future__ import annotations

from smtsem.errors import Unsupported
from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.body import Body
from smtsem.frontends.llvm.fingerprint import is_unchanged
from smtsem.frontends.llvm.frame import Frame
from smtsem.frontends.llvm.module import Module
from smtsem.lowering import intrinsic_names

_PREFIX = "experimental.convergence."


def kind(instr: s.Instruction | None) -> str:
    """entry, loop or anchor if the instruction makes such a token; otherwise empty."""
    name = intrinsic_names.stem(instr.callee) if instr else ""
    return name[len(_PREFIX) :] if name.startswith(_PREFIX) else ""


def pins(module: Module, body: Body, cycles: dict[s.Block, set[s.Block]]) -> dict[s.Instruction, list[s.Block]]:
    """For each use of a token, the headers of the loops whose iterations it belongs to. Checks the static rules."""
    found: dict[s.Instruction, list[s.Block]] = {}
    makers = [instr for instr in body.instructions if kind(instr)]
    for instr in body.instructions:
        if not instr.call:
            continue
        tokens = [use for tag, uses in instr.call.bundles if tag == "convergencectrl" for use in uses]
        if kind(instr) and bool(tokens) != (kind(instr) == "loop"):
            raise module.file.error("of the convergence intrinsics, just `loop` takes a token, and it must", instr.at)
        if kind(instr) == "entry" and body.home[instr] is not body.order[0]:
            raise module.file.error("the entry token must be made in the entry block", instr.at)
        if not tokens:
            if makers and not kind(instr) and _is_convergent(module, instr):
                raise module.file.error("a function cannot mix convergent calls with and without tokens", instr.at)
            continue
        maker = body.definitions.get(tokens[0].name)
        if len(tokens) > 1 or not maker or not kind(maker):
            raise module.file.error("convergencectrl takes one token, from a convergence intrinsic", tokens[0].at)
        here, there = body.home[instr], body.home[maker]
        for header, blocks in cycles.items():
            if here in blocks and there not in blocks and (kind(instr) != "loop" or here is not header):
                raise module.file.error(
                    "only the loop intrinsic in a loop's header may use a token from outside it", instr.at
                )
        found[instr] = [header for header, blocks in cycles.items() if there in blocks] + found.get(maker, [])
    return found


def anchor(f: Frame, instr: s.Instruction) -> None:
    """An anchor gathers an implementation-defined set of the active lanes. It is lowered as all of them.

    That is one of the source's choices, but a target must be right for every choice.
    """
    source, target = f.pair.source, f.pair.target
    if source.entry is target.entry or not f.body.users.get(instr.name):
        return
    if f.side.is_source:
        f.doubt("an anchor token may stand for fewer lanes than are active")
        return
    # Where an anchor on entry is all that either side has, each set of lanes is just another entry mask.
    bodies = source.bodies[source.entry], target.bodies[target.entry]
    if f.is_outermost and f.pair.library.has_caller and all(map(_only_anchors_on_entry, bodies)):
        return
    name = source.entry.name
    if name != target.entry.name or not is_unchanged(source.module, target.module, name):
        raise Unsupported("an anchor token in the target, which may stand for any subset of the active lanes")


def _only_anchors_on_entry(body: Body) -> bool:
    roots = [instr for instr in body.instructions if kind(instr) in ("entry", "anchor")]
    return [(kind(root), body.home[root]) for root in roots] == [("anchor", body.order[0])]


def _is_convergent(module: Module, instr: s.Instruction) -> bool:
    assert instr.call
    if name := intrinsic_names.stem(instr.callee):
        return intrinsic_names.is_convergent(name)
    callee = module.functions.get(instr.callee)
    return "convergent" in instr.call.interface.function or bool(callee and "convergent" in callee.interface.function)
