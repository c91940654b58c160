"""Convergence tokens, as in LLVM's "Convergent Operation Semantics".

Without tokens, lanes meet at a block when they are in the same iteration of each loop that contains it. A token can
only add to those loops: an operation that uses one from inside a loop runs in each iteration, even on the way out.
"""

from __future__ import annotations

from collections import defaultdict

from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.body import Body
from smtsem.frontends.llvm.module import Module
from smtsem.lowering import intrinsic_names

_PREFIX = "experimental.convergence."


def loops(body: Body) -> dict[s.Block, set[s.Block]]:
    """The blocks of each natural loop, by its header."""
    predecessors = defaultdict(list)
    for block in body.order if body.back_edges else ():
        for name in block.successors:
            predecessors[name].append(block)
    found: dict[s.Block, set[s.Block]] = {}
    for latch, header in body.back_edges:
        inside, work = found.setdefault(header, {header}), [latch]
        while work:
            if (block := work.pop()) not in inside:
                inside.add(block)
                work += predecessors[block.name]
    return found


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


def _is_convergent(module: Module, instr: s.Instruction) -> bool:
    assert instr.call
    if name := intrinsic_names.stem(instr.callee):
        return intrinsic_names.is_convergent(name)
    callee = module.functions.get(instr.callee)
    return "convergent" in instr.call.interface.function or bool(callee and "convergent" in callee.interface.function)
