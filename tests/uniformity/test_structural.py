"""The dataflow analysis against concrete runs, on random control flow."""

from itertools import islice
from random import Random

from smtsem.checks.uniformity import probes, structural
from smtsem.checks.uniformity.witnesses import witnesses
from smtsem.errors import Unsupported
from smtsem.interpreter.sampling import worlds
from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder
from smtsem.ir.problem import Input, Problem
from smtsem.ir.types import VOID, Int

I2 = Int(2)


def program(random):
    """Blocks that reassign three variables and branch anywhere. Each loop steps a counter, so most runs end."""
    b = Builder("f")
    uniform, divergent = b.param(I2).scalar, b.param(I2).scalar
    variables, steps = [n.Var(2) for _ in range(3)], n.Var(2)
    for var in (*variables, steps):
        b.emit(n.Op(var, "copy", (random.choice([uniform, n.Const(2, 0)]),)))
    b.end(n.Jump(n.Edge(1)))
    count = random.randint(3, 8)

    def operand():
        return random.choice([*variables, *variables, uniform, n.Const(2, 1), n.Const(2, 2), steps])

    def edge(label, back):
        target = random.randint(1, label) if back else random.randint(label + 1, min(label + 3, count + 1))
        if back and random.random() < 0.3 and label < count:
            b.pins.append((label + 1, target))
        return n.Edge(target, tuple((var, operand()) for var in variables if random.random() < 0.2))

    for label in range(1, count + 2):
        b.begin(label)
        for var in variables:
            b.emit(n.Note("v", n.Value(I2, (var,))))
        if label > count:
            b.end(n.Return(()))
            continue
        if random.random() < 0.5:
            b.emit(n.Op(random.choice(variables), random.choice(["add", "xor"]), (operand(), operand())))
        if back := random.random() < 0.3:
            b.emit(n.Op(steps, "add", (steps, n.Const(2, 1))))
        against = divergent if random.random() < 0.35 else operand()
        cond = b.op("ult", 1, steps if back else random.choice(variables), against)
        b.end(n.Branch(cond, edge(label, back), edge(label, False)))
    function = b.finish(VOID)
    return Problem((Input("u", I2, uniform=True, noundef=True), Input("x", I2, noundef=True)), function, function, 8)


def test_what_it_calls_uniform_never_differs():
    proved = refuted = 0
    for seed in range(400):
        try:
            problem, notes = probes.prepare(program(Random(seed)))
        except Unsupported:
            continue
        uniform = structural.uniform_notes(problem.source, problem.source.params[:1])
        found = set()
        for world in islice(worlds(problem, 8, seed), 1, 13):
            found |= witnesses(problem, world, set(notes) - found, 2000).keys()
        assert not uniform & found, f"seed {seed}"
        proved, refuted = proved + len(uniform), refuted + len(found)
    assert proved > 1000
    assert refuted > 500
