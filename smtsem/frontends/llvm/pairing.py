"""Makes a `Problem` of two functions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from smtsem.errors import SmtsemError
from smtsem.frontends.llvm import aliasing, guards, lowering, target
from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.callees import Callees
from smtsem.frontends.llvm.effects import Effects
from smtsem.frontends.llvm.frame import Pair, Side, lower_type
from smtsem.frontends.llvm.module import Module
from smtsem.frontends.llvm.program import Program
from smtsem.ir import flow, values
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir.builder import Builder
from smtsem.ir.problem import Input, Problem, Settings
from smtsem.lowering import fastmath, pure
from smtsem.lowering.memory.pointers import Pointers
from smtsem.lowering.speclang.library import Library

Located = tuple[Module, s.Function]


def problem(before: Located, after: Located, settings: Settings, lanes: int | None, doubt: str = "") -> Problem:
    """`doubt` is a reason why no counterexample counts."""
    _check_machines(before, after)
    return fastmath.attempt(partial(_problem, before, after, settings, lanes, doubt), before[1] is after[1])


def _problem(
    before: Located, after: Located, settings: Settings, lanes: int | None, doubt: str, licences: fastmath.Licences
) -> Problem:
    library = Library(settings, lanes, settings.chip or target.chip(before[1]) or target.chip(after[1]))

    def in_library(name: str) -> bool:
        return bool(settings.libraries) and pure.is_users(library, name)

    try:
        programs = Program(*before, in_library), Program(*after, in_library)
        memory = Pointers(before[0].layout.pointer_widths)
        pair = Pair(
            *programs,
            Callees(*programs),
            library,
            memory,
            target.launch(*before),
            fastmath.FastMath(library, licences),
        )
        inputs = _inputs(*before)
        source = lowering.lower(
            Side(pair, pair.source, True, Effects(pair.source, pair.callees), aliasing.Typing(pair.source)), inputs
        )
        result = lowering.lower(Side(pair, pair.target, False, Effects(pair.target, pair.callees), None), inputs)
        trusted = aliasing.assumptions(*programs)
        precondition = _precondition(pair, inputs)
    except SmtsemError as error:
        raise (
            error if error.loc else type(error)(error.message, before[0].file.locate(before[1].at), error.hint)
        ) from None
    if doubt:
        next(flow.blocks(source.body)).instrs.insert(0, n.Doubt(n.TRUE, doubt, loc=source.loc))
    assumptions = (*library.assumptions, *pair.assumptions, *trusted, *_reconvergence(pair))
    return memory.finish(Problem(inputs, source, result, lanes, settings.active or "any", precondition, assumptions))


def _check_machines(before: Located, after: Located) -> None:
    (module, function), (old_module, old) = after, before
    widths = old_module.layout.pointer_widths
    if not _agree(widths, module.layout.pointer_widths) or old_module.layout.big_endian != module.layout.big_endian:
        raise module.unsupported("a change of data layout", function.at)
    if len({target.chip(old), target.chip(function)} - {None}) > 1:
        raise module.unsupported("a change of chip", function.at)
    if len({*target.wave_sizes(*before, None), *target.wave_sizes(*after, None)}) > 1:
        raise module.unsupported("a change of wave size", function.at)
    if not target.launch(*before).covers(target.launch(*after)):
        raise module.unsupported(
            "a target that takes more for granted about its workgroup than the source does", function.at
        )


def _agree(first: dict[int, int], second: dict[int, int]) -> bool:
    return all(first.get(space, first[0]) == second.get(space, second[0]) for space in {*first, *second})


def _input_name(name: str) -> str:
    """A bare number would read as a value, so that keeps its sigil."""
    return name if name[1:].isdigit() else name[1:]


def _inputs(module: Module, function: s.Function) -> tuple[Input, ...]:
    is_kernel = target.is_kernel(module, function)
    return tuple(
        Input(
            _input_name(param.name), lower_type(param.type), is_kernel or "inreg" in stated, guards.is_noundef(stated)
        )
        for param, stated in zip(function.params, function.interface.params, strict=True)
    )


def _precondition(pair: Pair, inputs: Sequence[Input]) -> n.Function | None:
    """What is known about the launch."""
    launch, library = pair.launch, pair.library
    if not pair.uses_launch and not any(launch.shape):
        return None
    b = Builder("launch", pair.source.module.file.locate(pair.source.entry.at))
    for item in inputs:
        for _, width in item.leaves:
            b.param(ir.Int(width))

    def require(predicate: str, value: n.Value, bound: int) -> None:
        b.emit(n.Require(values.icmp(b, predicate, value, values.constant(value.type, bound)).scalar))

    shape = [values.constant(ir.I32, size) for size in launch.shape]
    library.call(b, "workgroup.launch", shape)
    for predicate, bound in zip(("uge", "ule"), launch.items, strict=True):
        if bound > (predicate == "uge") and bound < 1 << 32:
            require(predicate, library.call(b, "workgroup.items", shape), bound)
    for dimension, most in zip("xyz", launch.groups, strict=True):
        if most:
            require("ule", library.call(b, "workgroup.count", [dimension, values.constant(ir.I32, 0)]), most)
    b.end(n.Return(()))
    return library.finish(b, ir.VOID)


def _reconvergence(pair: Pair) -> list[str]:
    """LLVM promises nothing about which lanes meet at a convergent call that has no token."""
    for program in (pair.source, pair.target):
        instructions = [instr for _, instr in program.instructions()]
        branches = any(len(instr.labels) > 1 and instr.opcode != "phi" for instr in instructions)
        has_tokens = any(instr.type == s.TOKEN for instr in instructions)
        if branches and not has_tokens and (program.lane_calls or pair.callees.any_convergent):
            return ["maximal reconvergence: without convergence tokens, lanes rejoin as early as they can"]
    return []
