"""Every rewrite rule and every law is true."""

import re

import pytest
import z3

from smtsem.kernel.terms import graph, rules
from smtsem.kernel.terms.graph import Graph
from smtsem.tools.proofs import laws, lemmas

LAWS = {law.name: law for group in (*laws.LAWS.values(), laws.BOUNDS) for law in group}


def status(script):
    solver = z3.SolverFor(re.match(r"\(set-logic (\w+)\)", script)[1])
    solver.from_string(script)
    return str(solver.check())


@pytest.mark.parametrize("name", rules.RULES)
def test_the_rule_is_true(name):
    widths = (1,) if lemmas.is_boolean(name) else (1, 2, 7, 32)
    assert {status(lemmas.rule_script(name, width)) for width in widths} == {"unsat"}


@pytest.mark.parametrize("name", rules.RULES)
def test_the_rule_can_apply(name):
    """Otherwise an earlier one hides it."""
    rule, plain, g = rules.parse(name, rules.RULES[name]), Graph(4, simplify=False), Graph(4)
    width = 1 if lemmas.is_boolean(name) else 8
    bound = {letter: plain.apply(letter, 1 if letter in rules.BOOLEANS else width) for letter in "abcdepq"}
    bound |= {letter: plain.const(width, value) for letter, value in zip("JKM", (3, 5, 9), strict=True)}

    def moved(term):
        return g.const(term.width, term.data) if term.op == "const" else g.node(term.op, arguments(term), *kind(term))

    def arguments(term):
        return tuple(map(moved, term.args))

    def kind(term):
        return term.width, term.data

    left = rules.instantiate(plain, rule.left, bound, width)
    assert rules.rewrite(g, left.op, arguments(left), left.width)
    assert name in g.used


@pytest.mark.parametrize("statement", ["ite(ult(a, b), a, b) = smin(a, b)", "ult(p, q) = and(p, q)", "sdiv(a, -1) = a"])
def test_a_false_rule_would_be_found(monkeypatch, statement):
    monkeypatch.setitem(rules.RULES, "false", statement)
    assert status(lemmas.rule_script("false", 1 if lemmas.is_boolean("false") else 7)) == "sat"


@pytest.mark.parametrize("name", LAWS)
def test_the_law_is_true(name):
    law = LAWS[name]
    shapes = [(5, 1), (5, 4)] + [(32, 5)] * (not law.narrow)
    assert {status(laws.script([law], *shape)) for shape in shapes} == {"unsat"}


@pytest.mark.parametrize("name", [name for name, law in LAWS.items() if law.formula.startswith("(=>")])
def test_the_condition_of_the_law_can_be_met(name):
    without_conclusion = f"(and {LAWS[name].formula.replace('(=>', '(not (and', 1)}))"
    assert status(laws.script([laws.Law("met", without_conclusion)], laws.NARROW, 3)) == "sat"


def test_a_false_law_among_true_ones_would_be_found():
    false = laws.Law("sub-commutes", "(= (bvsub a b) (bvsub b a))")
    assert status(laws.script([*laws.LAWS["normal form of add"], false], 8, 3)) == "sat"


def test_a_name_stands_for_one_law():
    assert all(LAWS[law.name] == law for group in laws.LAWS.values() for law in group)


def test_every_normal_form_has_its_laws():
    assert {f"normal form of {op}" for op in graph._NORMAL_FORMS if op != "at"} <= set(laws.LAWS)
