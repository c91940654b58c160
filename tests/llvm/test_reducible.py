"""Any control-flow graph can be made reducible, and a lane then still visits the same blocks in the same order."""

import random

import pytest

from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder
from smtsem.ir.reducible import make_reducible
from smtsem.ir.structure import structure


def walk(blocks, originals, turns):
    """The original blocks that a lane visits if it takes these turns at their branches, with what each receives."""
    label, known, visited = 0, {}, []

    def value(operand):
        return known[operand] if isinstance(operand, n.Var) else operand.bits

    while len(visited) < len(turns):
        block = blocks[label]
        for instr in block.instrs:
            known[instr.dest] = value(instr.args[0]) == value(instr.args[1])
        if label in originals:
            visited.append((label, known.get(originals[label])))
        if isinstance(block.end, n.Jump):
            edge = block.end.edge
        else:
            taken = turns[len(visited) - 1] if label in originals else known[block.end.cond]
            edge = block.end.then if taken else block.end.otherwise
        known |= {phi: value(operand) for phi, operand in edge.moves}
        label = edge.target
    return visited


@pytest.mark.parametrize("size", [3, 5, 9])
def test_random_graphs(size):
    rng, changed = random.Random(size), 0
    for _ in range(200):
        b = Builder("graph")
        phis = {label: n.Var(8) for label in (0, *(b.new_label() for _ in range(size)))}
        for label in phis:
            if label:
                b.begin(label)
            targets = rng.choices(range(1, size + 1), k=2)
            b.end(n.Branch(n.Var(1), *(n.Edge(to, ((phis[to], n.Const(8, label)),)) for to in targets)))
        turns = rng.choices((False, True), k=40)
        before = walk(b.blocks, phis, turns)
        changed += bool(make_reducible(b))
        assert walk(b.blocks, phis, turns) == before
        structure(b.blocks, (), ())
    assert changed
