"""A simplified term means what it did before."""

import itertools

import pytest
import z3

from smtsem.ir.types import F16
from smtsem.kernel.solver import z3_solver
from smtsem.kernel.solver.smtlib import write
from smtsem.kernel.terms import algebra, graph, rules
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.linearity import distribute
from smtsem.kernel.terms.term import FloatInfo, subterms
from smtsem.tools.proofs import laws
from tests.terms.random_terms import WIDTHS, Maker
from tests.terms.reference import Meaning

BATCHES, SEEDS_PER_BATCH = 6, 100


def simplified(seed):
    """The wave size, the graph, and pairs of terms that should be equal."""
    size = (2, 3, 3)[seed % 3]
    maker = Maker(seed, size, None if seed % 5 == 0 else size)
    raw = subterms([maker.term(maker.random.choice(WIDTHS), 3) for _ in range(2)])
    g, new = Graph(maker.g.lanes, limit=(4, 12, 40)[seed // 3 % 3]), {}
    for term in raw:
        new[term] = g.rebuild(term, [new[arg] for arg in term.args])
    pairs = [(term, new[term]) for term in raw if term.args and term.op != "apply"]
    distributed = [(old, distribute(g, simpler)) for old, simpler in pairs if old.op in ("fold", "ctpop", "xor")]
    return size, g, list(dict.fromkeys(pairs + distributed))


def fault(seed):
    """The first term that was simplified wrongly, or that exceeds its bound."""
    size, _, pairs = simplified(seed)
    meaning, claims = Meaning(size), []
    for old, new in pairs:
        variables = sorted(meaning.variables(old) | meaning.variables(new))
        assert new.free == sum(1 << variable for variable in meaning.variables(new))
        for numbers in itertools.product(range(size), repeat=len(variables)):
            lanes = dict(zip(variables, numbers, strict=True))
            value = meaning.of(old, lanes)
            claims.append((z3.And(value == meaning.of(new, lanes), z3.ULE(value, min(old.max, new.max))), old, new))
    solver = z3.SolverFor("QF_BV")
    solver.add(z3.Not(z3.And([claim for claim, _, _ in claims])))
    solver.set(rlimit=20_000_000)
    if (status := solver.check()) == z3.unsat:
        return None
    assert status == z3.sat, f"seed {seed} is too hard"
    model = solver.model()
    old, new = next((old, new) for claim, old, new in claims if z3.is_false(model.eval(claim, True)))
    return f"seed {seed}: {old.show(6)} became {new.show(6)}, at most {new.max}"


@pytest.mark.parametrize("batch", range(BATCHES))
def test_random_terms_keep_their_meaning(batch):
    assert list(filter(None, map(fault, range(batch * SEEDS_PER_BATCH, (batch + 1) * SEEDS_PER_BATCH)))) == []


def test_the_random_terms_reach_every_normal_form_and_each_has_lemmas():
    used = set().union(*[simplified(seed)[1].used for seed in range(BATCHES * SEEDS_PER_BATCH)])
    assert used >= {"linearity of folds", *(f"normal form of {op}" for op in graph._NORMAL_FORMS if op != "float")}
    assert used <= {*rules.RULES, *laws.LAWS, "normal form of at"}


def test_a_wrong_normal_form_would_be_found(monkeypatch):
    monkeypatch.setitem(algebra._ON_BOOLEANS, "smin", "and")
    assert any(map(fault, range(BATCHES * SEEDS_PER_BATCH)))


@pytest.mark.parametrize("op", ["minimum", "maximumnum", "foeq", "folt", "funo"])
def test_a_float_operation_may_order_its_operands_and_ignore_which_nan_they_are(op):
    g = Graph(1)
    a, b, c = (g.apply(name, 16) for name in "abc")
    inner = g.node("float", (a, b), 16, FloatInfo("maximum", F16))
    chosen = g.node("nan", (inner, g.apply("choice", 4), a, b), 16, F16)
    width, data = 1 if op in ("foeq", "folt", "funo") else 16, FloatInfo(op, F16)
    old, new = g.node("float", (chosen, c), width, data), g.make("float", (chosen, c), width, data)
    assert new is not old
    differ = g.node("not", (g.node("eq", (old, new), 1),), 1)
    assert z3_solver.solve(write(g, differ), 120).status == "unsat"
