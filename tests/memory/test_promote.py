"""Promotion, against the same programs with their allocas left in memory."""

from itertools import islice
from random import Random

import pytest

from smtsem.interpreter.interpreter import run
from smtsem.interpreter.sampling import worlds
from smtsem.ir import flow, values
from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder, edge
from smtsem.ir.problem import Input, Problem
from smtsem.ir.types import I1, I8, I16, I32, I64
from smtsem.lowering.memory.pointers import Pointers

INPUTS = (Input("x", I64), Input("y", I64, noundef=True))


def program(seed, promotable):
    """Loads and stores of mixed widths in an 8-byte alloca, among branches and loops that depend on the lane."""
    random, memory, b = Random(seed), Pointers({5: 32}), Builder("f")
    x, y = b.param(I64), b.param(I64)
    alloca = memory.alloca(b, 8, 8, 5)
    slot = memory.cast(b, alloca, 0)
    if not promotable:
        slot = values.select(b, values.icmp(b, "eq", y, y), slot, slot)

    def place(type_):
        offset = random.randrange(9 - type_.width // 8)
        return memory.gep(b, slot, [(n.Const(64, offset), 1)], {"inbounds"})

    def statement(depth):
        kind = random.choice(["move", "move", "move", "restart", "if", "loop"][: 6 if depth < 2 else 3])
        if kind == "move":
            read, written = random.choices([I8, I16, I32, I64], k=2)
            value = values.resize(b, "zext", memory.load(b, place(read), read, 1), I64)
            value = values.resize(b, "zext", values.integer(b, "add", value, random.choice([x, y, y])), written)
            memory.store(b, place(written), value, 1)
        elif kind == "restart":
            memory.lifetime(b, alloca, False)
            if random.random() < 0.8:
                memory.lifetime(b, alloca, True)
                memory.store(b, slot, y, 8)
        else:
            body, after, count = b.new_label(), b.new_label(), b.fresh(I64)
            start = values.integer(b, "and", y, values.constant(I64, random.randint(1, 3)))
            b.end(n.Branch(values.resize(b, "trunc", start, I1).scalar, edge(body, [count], [start]), edge(after)))
            b.begin(body)
            statement(depth + 1)
            statement(depth + 1)
            less = values.integer(b, "lshr", count, values.constant(I64, 1))
            again = values.resize(b, "trunc", less, I1).scalar if kind == "loop" else None
            b.end(n.Branch(again, edge(body, [count], [less]), edge(after)) if again else n.Jump(edge(after)))
            b.begin(after)

    memory.lifetime(b, alloca, True)
    memory.store(b, slot, y, 8)
    for _ in range(5):
        statement(0)
    b.end(n.Return(memory.load(b, slot, I64, 8).parts))
    memory.seal(b)
    return b.finish(I64)


def accesses(function):
    return [instr for instr in flow.instructions(function.body) if isinstance(instr, n.Load | n.Store)]


@pytest.mark.parametrize("first", range(0, 60, 20))
def test_promotion_changes_nothing(first):
    statuses = set()
    for seed in range(first, first + 20):
        problem = Problem(INPUTS, program(seed, promotable=False), program(seed, promotable=True), 4)
        assert accesses(problem.source)
        assert not accesses(problem.target)
        for world in islice(worlds(problem, 4, seed), 1, 6):
            kept, promoted = run(problem, "source", world), run(problem, "target", world)
            assert (kept.status, kept.returned) == (promoted.status, promoted.returned), f"seed {seed}"
            statuses.add(kept.status)
    assert statuses == {"returned", "ub"}


def test_a_promoted_alloca_leaves_nothing_behind():
    memory, b = Pointers({5: 32}), Builder("f")
    x, alloca = b.param(I32), memory.alloca(b, 8, 4, 5)
    field = memory.gep(b, memory.cast(b, alloca, 0), [(n.Const(32, 1), 4)], {"inbounds"})
    memory.lifetime(b, alloca, True)
    memory.store(b, field, x, 4)
    b.end(n.Jump(edge(1)))
    b.begin(1)
    result = memory.load(b, field, I32, 4)
    memory.lifetime(b, alloca, False)
    b.end(n.Return(result.parts))
    memory.seal(b)
    jump, end = flow.instructions(b.finish(I32).body)
    assert (jump.edge.moves, end.values) == ((), x.parts)
