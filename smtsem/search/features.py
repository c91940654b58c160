"""What the heuristics ask about a problem, a side or a formula. No proof depends on the answers."""

from __future__ import annotations

from collections.abc import Iterable

from smtsem.ir import flow
from smtsem.ir import nodes as n
from smtsem.kernel.encodings.abstraction import NONLINEAR, is_long_reduction
from smtsem.kernel.symbolic.behaviour import Behaviour, Choice, NanKey
from smtsem.kernel.symbolic.context import Context
from smtsem.kernel.symbolic.memory import Write
from smtsem.kernel.terms.term import Term

OTHER_OPERAND = 4
"""The bit of a NaN's choice that tells the first operand from the second."""


def has_loops(context: Context) -> bool:
    callees = [instr.function for instr in context.instructions if isinstance(instr, n.Call)]
    functions = {context.problem.source, context.problem.target, *callees}
    return any(any(flow.loops(function.body)) for function in functions)


def has_hard_arithmetic(terms: Iterable[Term]) -> bool:
    return any(term.op in NONLINEAR or is_long_reduction(term) for term in terms)


def live_terms(side: Behaviour) -> list[Term]:
    """All that the side computes and that can matter."""
    found = [*side.ub, *side.facts, *[stop.cond for stop in side.stops], *[event.mask for event in side.events]]
    found += [part for step in side.memory.history if isinstance(step, Write) for part in (step.mask, step.address)]
    return found + [part for value in side.shown() for part in value]


def flip(choice: Choice) -> int:
    """The bits in which the value of the choice's symbol differs from the one that the interpreter expects."""
    return OTHER_OPERAND if isinstance(choice.key, NanKey) and choice.key.swapped else 0
