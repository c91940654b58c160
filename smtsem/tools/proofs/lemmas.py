"""The simplifier's rules and laws as SMT-LIB scripts."""

from __future__ import annotations

import re
from collections.abc import Collection

from smtsem.kernel.solver.smtlib import write
from smtsem.kernel.terms import rules
from smtsem.kernel.terms.graph import Graph
from smtsem.tools.proofs import laws

BOUNDS = "upper bounds"
CUTS = {laws.NARROW: 3, 32: 16, 64: 32}
"""The widths at which lemmas are shipped, and for each, how many bits a law counts as low."""


def needed(used: Collection[str]) -> list[str]:
    """The lemmas for what `Graph.used` names."""
    found = sorted(name for name in used if name in rules.RULES or name in laws.LAWS)
    return found + [BOUNDS] * any(name in laws.LAWS for name in found)


def scripts(name: str) -> list[str]:
    """Each is unsatisfiable if the lemma holds at one width."""
    if name in rules.RULES:
        by_width = {width: rule_script(name, width) for width in ((1,) if is_boolean(name) else (1, *CUTS))}
        return [f"; {name}, at i{width}: {rules.RULES[name]}\n{text}" for width, text in by_width.items()]
    stated = laws.BOUNDS if name == BOUNDS else laws.LAWS[name]
    chosen = {width: [law for law in stated if width <= laws.NARROW or not law.narrow] for width in CUTS}
    return [
        f"; The laws behind the {name}, at i{width}\n{laws.script(some, width, CUTS[width])}"
        for width, some in chosen.items()
        if some
    ]


def is_boolean(rule: str) -> bool:
    """Whether it matches only at one bit."""
    return bool(re.search(r"\b[pq]\b", rules.RULES[rule]))


def rule_script(name: str, width: int) -> str:
    rule, g = rules.parse(name, rules.RULES[name]), Graph(None, simplify=False)
    letters = sorted(set(re.findall(r"\b[a-zA-Z]\b", rules.RULES[name])))
    bound = {letter: g.apply(letter, 1 if letter in rules.BOOLEANS else width) for letter in letters}
    left = rules.instantiate(g, rule.left, bound, width)
    return write(g, g.ne(left, rules.instantiate(g, rule.right, bound, left.width))).text
