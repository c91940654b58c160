"""Narrows a problem, for the explorer: by conditions that the user types, and to worlds not yet seen."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from smtsem.errors import InputError, Source
from smtsem.explain import inputs, strengthen
from smtsem.frontends.spec import reader
from smtsem.interpreter.lanes import mask_of
from smtsem.interpreter.world import World
from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder
from smtsem.ir.problem import Problem, Settings
from smtsem.ir.types import VOID, Int, Pointer, Struct, Type, element_type, with_element

_NAME = re.compile(r"%[\w$.]+|(?<![\w.])[A-Za-z_]\w*(?![\w(])")


def requiring(problem: Problem, condition: str, settings: Settings) -> Problem:
    """`condition` is an expression of the spec language over the inputs, in whatever language those were declared."""
    spellings = {input_.name.removeprefix("%"): index for index, input_ in enumerate(problem.inputs)}
    used: dict[str, int] = {}

    def spelled(match: re.Match[str]) -> str:
        name, has_sigil = match[0].removeprefix("%"), match[0].startswith("%")
        if name not in spellings or (not has_sigil and name in ("lane", "lanes", "active")):
            return match[0]
        plain = "_" + re.sub(r"\W", "_", name) if has_sigil else name
        used[plain] = spellings[name]
        return plain

    text = _NAME.sub(spelled, condition)
    if re.search(r"[;{}\n]", text):
        raise InputError("a constraint is one expression")
    params = ", ".join(f"{name}: {_in_spec(problem.inputs[index].type)}" for name, index in used.items())
    source = Source(
        "constraint", f"transform constraint({params}) {{ require (\n{text}\n); source {{}} target {{}} }}\n"
    )
    function = reader.read(source, replace(settings, variants={}))[0].build(problem.lanes).precondition
    assert function
    starts = [0, *accumulate(len(input_.leaves) for input_ in problem.inputs)]
    return strengthen.requiring(problem, function, [k for i in used.values() for k in range(starts[i], starts[i + 1])])


def _in_spec(type_: Type) -> str:
    if isinstance(type_, Struct):
        return f"({', '.join(map(_in_spec, type_.fields))})"
    return str(with_element(type_, Int(64)) if isinstance(element_type(type_), Pointer) else type_)


def avoiding(problem: Problem, seen: Sequence[World]) -> Problem:
    """Leaves out each world that has the mask and the inputs of one in `seen`."""
    for world in seen:
        b = Builder("not seen")
        params = [[b.param(Int(width), name).scalar for name, width in input_.leaves] for input_ in problem.inputs]
        b.emit(n.Position(lane := n.Var(32), "lane"))
        differs: n.Operand = n.TRUE
        for k in world.active:
            here: n.Operand = n.FALSE
            for input_, parts in zip(problem.inputs, params, strict=True):
                for part, bits in zip(parts, inputs.get(world, input_, k), strict=True):
                    is_poison = b.op("is_poison", 1, part)
                    other = n.TRUE if bits is None else b.op("ne", 1, part, n.Const(part.width, bits))
                    here = b.op("or", 1, here, b.op("select", 1, is_poison, n.Const(1, int(bits is not None)), other))
            differs = b.op("select", 1, b.op("eq", 1, lane, n.Const(32, k)), here, differs)
        index, active, read = n.Var(32), n.Var(1), n.Var(1)
        with b.nested() as body:
            b.emit(n.InMask(active, "active", index))
            b.emit(n.Read(read, differs, index))
            wanted = b.op("lshr", 128, n.Const(128, mask_of(world.active)), b.op("zext", 128, index))
            novel = b.op("select", 1, active, read, b.op("trunc", 1, wanted))
        b.emit(n.Fold(anywhere := n.Var(1), "or", index, tuple(body), n.TRUE, novel))
        b.emit(n.Require(anywhere))
        b.end(n.Return(()))
        problem = strengthen.requiring(problem, b.finish(VOID))
    return problem
