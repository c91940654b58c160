"""Turns "is this value uniform?" into refinement: a copy of the function that has UB wherever it is not."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from smtsem.ir import flow
from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder
from smtsem.ir.problem import Input, Problem
from smtsem.ir.types import Float, Pointer, leaves

_NO_FLOAT_RESULT = frozenset({"foeq", "folt", "funo", "fptosi", "fptoui"})


def prepare(problem: Problem) -> tuple[Problem, list[n.Note]]:
    """The source on both sides, and a note for each of its arguments and values. It changes the source in place.

    Two freedoms are taken away, which no uniformity analysis counts as divergence: undef is a constant, so it is the
    same in every lane, and an operation that yields NaN yields the same one for the same operands.
    """
    function = problem.source
    callees = [i.function for i in flow.walk(flow.instructions(function.body)) if isinstance(i, n.Call)]
    for number, each in enumerate(dict.fromkeys([function, *callees])):
        for block in flow.blocks(each.body):
            block.instrs = _settled(block.instrs, number)
    named = {i.name for i in flow.instructions(function.body) if isinstance(i, n.Note)}
    next(flow.blocks(function.body)).instrs[:0] = [note for note in _arguments(problem) if note.name not in named]
    notes = [instr for instr in flow.instructions(function.body) if isinstance(instr, n.Note) and instr.value.parts]
    return replace(problem, target=function), sorted(notes, key=lambda note: note.loc[1:] if note.loc else ())


def spelled(argument: Input) -> str:
    return "%" + argument.name.removeprefix("%")


def _arguments(problem: Problem) -> Iterator[n.Note]:
    params = iter(problem.source.params)
    for input_ in problem.inputs:
        parts = [
            part for leaf in leaves(input_.type) for part in [next(params)] * (3 if isinstance(leaf, Pointer) else 1)
        ]
        if not input_.hidden:
            yield n.Note(spelled(input_), n.Value(input_.type, tuple(parts)), loc=problem.source.loc)


def _settled(instrs: Iterable[n.Instr], function: int) -> list[n.Instr]:
    b = Builder("")
    for instr in instrs:
        b.loc = instr.loc
        if isinstance(instr, n.Undef):
            b.emit(n.Shared(instr.dest, f"undef {function}.{instr.site}"))
        elif isinstance(instr, n.FloatOp) and instr.op not in _NO_FLOAT_RESULT:
            _with_one_nan(b, instr, instr.result or instr.format, instr.args)
        elif isinstance(instr, n.Fold) and instr.format:
            _with_one_nan(b, instr, instr.format, ())
        elif isinstance(instr, n.Whole):
            # What is computed with every lane active is judged in the lanes that go on to use it.
            body = _settled(instr.body, function)
            b.instrs.append(replace(instr, body=tuple(inner for inner in body if not isinstance(inner, n.Note))))
            b.instrs += [inner for inner in body if isinstance(inner, n.Note)]
        else:
            b.instrs.append(instr)
    return b.instrs


def _with_one_nan(b: Builder, instr: n.FloatOp | n.Fold, format_: Float, args: tuple[n.Operand, ...]) -> None:
    width, raw, payload = format_.width, n.Var(format_.width), n.Var(format_.width)
    b.instrs.append(replace(instr, dest=raw))
    infinity = ((1 << format_.exponent) - 1) << format_.fraction
    magnitude = b.op("and", width, raw, n.Const(width, (1 << width - 1) - 1))
    b.emit(n.Shared(payload, f"NaN of {instr.op} {format_} {[arg.width for arg in args]}", args))
    nan = b.op("or", width, payload, n.Const(width, infinity | 1 << format_.fraction - 1))
    b.emit(n.Op(instr.dest, "select", (b.op("ult", 1, n.Const(width, infinity), magnitude), nan, raw)))


def asserting(problem: Problem, notes: Collection[n.Note]) -> Problem:
    """A problem that holds exactly if these values are uniform in every run that has no UB."""

    def probed(node: n.Block | n.Loop) -> n.Block | n.Loop:
        if isinstance(node, n.Loop):
            return replace(node, body=tuple(map(probed, node.body)))
        b = Builder("")
        for instr in node.instrs:
            b.instrs.append(instr)
            if isinstance(instr, n.Note) and instr in notes:
                _assert_uniform(b, instr)
        return replace(node, instrs=b.instrs)

    return replace(problem, target=replace(problem.source, body=tuple(map(probed, problem.source.body))))


def _assert_uniform(b: Builder, note: n.Note) -> None:
    b.loc = note.loc
    first, index, active = n.Var(32), n.Var(32), n.Var(1)
    b.emit(n.Fold(first, "first", index, (n.InMask(active, "active", index),), active, index))
    for own in note.value.visible:
        b.emit(n.Read(other := n.Var(own.width), own, first))
        poison = b.op("is_poison", 1, own), b.op("is_poison", 1, other)
        same = b.op("select", 1, b.op("or", 1, *poison), b.op("and", 1, *poison), b.op("eq", 1, own, other))
        b.assume(same, f"{note.name} is not uniform")


def without_later_loops(problem: Problem, notes: Collection[n.Note]) -> Problem | None:
    """The function cut short at the loops that come after all of `notes`, if there are any.

    It knows less about UB, so it can prove but not refute.
    """
    body = problem.source.body
    last = max(at for at, node in enumerate(body) if any(instr in notes for instr in flow.instructions((node,))))
    if not any(isinstance(node, n.Loop) for node in body[last + 1 :]):
        return None
    ends = [block.end for block in flow.blocks(body) if isinstance(block.end, n.Return)]
    result = tuple(n.Const(value.width, None) for value in ends[0].values) if ends else ()
    kept, reached = list(body[: last + 1]), set[int]()
    for at, node in enumerate(body):
        if at > last and (node.header if isinstance(node, n.Loop) else node).label not in reached:
            continue
        if at > last and isinstance(node, n.Loop):
            # The observation keeps the lanes that wait here from counting as exited.
            node = n.Block(node.header.label, [n.Observe("loop", ())], n.Return(result))
        if at > last:
            kept.append(node)
        reached |= {edge.target for block in flow.blocks((node,)) for edge in flow.edges(block)}
    function = replace(problem.source, body=tuple(kept))
    return replace(problem, source=function, target=function)
