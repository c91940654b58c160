import pytest

from smtsem.ir.types import F16, Float
from smtsem.kernel.solver import smtlib, z3_solver
from smtsem.kernel.terms.floats import exact_reciprocal, signs_apart
from smtsem.kernel.terms.graph import Graph


@pytest.mark.parametrize("exponent", range(32))
def test_a_reciprocal_gives_the_same_quotient(exponent):
    g = Graph(1)
    x, divisor = g.apply("x", 16), g.const(16, exponent % 2 << 15 | exponent << 10)
    factor = exact_reciprocal(g, divisor, F16)
    assert (factor is not None) == (1 <= exponent <= 29)
    if factor:
        quotient, product = (
            g.make("float", (x, y), 16, (op, F16, None)) for op, y in (("fdiv", divisor), ("fmul", factor))
        )
        assert z3_solver.solve(smtlib.write(g, g.ne(quotient, product)), 60).status == "unsat"


@pytest.mark.parametrize("op", ["fadd", "fsub", "fmul", "fdiv", "fma"])
def test_taking_the_signs_apart_changes_nothing(op):
    g, tiny = Graph(1), Float("f6", 3, 2)
    term = g.make("float", tuple(g.apply(name, 6) for name in "abc"[: 2 + (op == "fma")]), 6, (op, tiny, None))
    whole, inner = signs_apart(g, term)
    assert inner is not term
    assert z3_solver.solve(smtlib.write(g, g.ne(term, whole)), 120).status == "unsat"


def test_a_product_of_constants_can_be_abstracted():
    g = Graph(1)
    product = g.make("float", (g.const(16, 0x4000), g.const(16, 0x4200)), 16, ("fmul", F16, None))
    assert z3_solver.solve(smtlib.write(g, g.equals(product, 0x4600), abstract=True), 60).status == "sat"
