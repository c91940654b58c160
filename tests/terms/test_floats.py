import pytest

from smtsem.ir.types import F16, Float
from smtsem.kernel.encodings.abstraction import abstract
from smtsem.kernel.solver import smtlib, z3_solver
from smtsem.kernel.terms.floats import exact_reciprocal, signs_apart
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.term import FloatInfo


@pytest.mark.parametrize("exponent", range(32))
def test_a_reciprocal_gives_the_same_quotient(exponent):
    g = Graph(1)
    x, divisor = g.apply("x", 16), g.const(16, exponent % 2 << 15 | exponent << 10)
    factor = exact_reciprocal(g, divisor, F16)
    assert (factor is not None) == (1 <= exponent <= 29)
    if factor:
        quotient, product = (
            g.make("float", (x, y), 16, FloatInfo(op, F16)) for op, y in (("fdiv", divisor), ("fmul", factor))
        )
        assert z3_solver.solve(smtlib.write(g, g.ne(quotient, product)), 60).status == "unsat"


@pytest.mark.parametrize("op", ["fadd", "fsub", "fmul", "fdiv", "fma"])
def test_taking_the_signs_apart_changes_nothing(op):
    g, tiny = Graph(1), Float("f6", 3, 2)
    term = g.make("float", tuple(g.apply(name, 6) for name in "abc"[: 2 + (op == "fma")]), 6, FloatInfo(op, tiny))
    whole, inner = signs_apart(g, term)
    assert inner is not term
    assert z3_solver.solve(smtlib.write(g, g.ne(term, whole)), 120).status == "unsat"


def test_a_product_of_constants_can_be_abstracted():
    g = Graph(1)
    product = g.make("float", (g.const(16, 0x4000), g.const(16, 0x4200)), 16, FloatInfo("fmul", F16))
    assert z3_solver.solve(smtlib.write(g, abstract(g, g.equals(product, 0x4600))), 60).status == "sat"
