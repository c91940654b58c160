"""Affine expressions take the form that MLIR's parser gives them, and keep their values."""

import operator
import random

import pytest

from smtsem.frontends.mlir.affine_expressions import Binary, Operand, combine, negated

D0, D1, S0 = Operand(0, False), Operand(1, False), Operand(2, True)
OPERATORS = {
    "+": operator.add,
    "*": operator.mul,
    "floordiv": operator.floordiv,
    "ceildiv": lambda x, y: -(-x // y),
    "mod": operator.mod,
}


def value(x, point):
    if isinstance(x, Binary):
        return OPERATORS[x.op](value(x.left, point), value(x.right, point))
    return x if isinstance(x, int) else point[x.position]


def simplified(x):
    return combine(x.op, simplified(x.left), simplified(x.right)) if isinstance(x, Binary) else x


def expression(rng, depth):
    if not depth:
        return rng.choice([D0, D0, D1, S0, -1, 0, 4])
    op = rng.choice(["+", "+", "*", *OPERATORS])
    right = (
        expression(rng, rng.randrange(depth)) if op == "+" else rng.choice([1, 2, 4, 6, S0] + [-1, -2] * (op == "*"))
    )
    return Binary(op, expression(rng, depth - 1), right)


def test_values_are_kept():
    rng = random.Random(0)
    for _ in range(5000):
        x, point = expression(rng, 4), (rng.randint(-99, 99), rng.randint(-99, 99), rng.randint(1, 9))
        assert value(simplified(x), point) == value(x, point), x


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (Binary("+", Binary("+", D0, 1), -1), D0),
        (Binary("+", Binary("+", D0, 2), D1), Binary("+", Binary("+", D0, D1), 2)),
        (Binary("+", Binary("*", D0, 2), negated(D0)), D0),
        (Binary("floordiv", Binary("*", D0, 128), 64), Binary("*", D0, 2)),
        (Binary("mod", Binary("+", Binary("*", D0, 8), D1), 4), Binary("mod", D1, 4)),
        (Binary("+", D0, Binary("*", Binary("floordiv", D0, 4), -4)), Binary("mod", D0, 4)),
    ],
)
def test_steps_that_could_overflow_are_gone(written, read):
    assert simplified(written) == read
