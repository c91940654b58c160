"""Puts together a value that was handled in two halves, as 64-bit values are by hardware with 32-bit lanes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from smtsem.kernel.terms.term import Term

if TYPE_CHECKING:
    from smtsem.kernel.terms.graph import Graph


def whole(g: Graph, low: Term, high: Term) -> Term | None:
    """`concat(low, high)`, if the halves are of one choice or of one sum."""
    if low.op == high.op == "add" and low.width == high.width:
        return _sum_with_carries(g, low, high)
    if low.op == high.op == "ite" and any(arm.op != "const" for arm in low.args[1:]):
        return _joined(g, low, high)
    return None


def _joined(g: Graph, low: Term, high: Term) -> Term | None:
    """`concat(low, high)`, if no concatenation is left in it."""
    if low.op != high.op:
        return None
    if low.op == "const" or (low.op == "extract" and low.args == high.args and low.data + low.width == high.data):
        return g.concat(low, high)
    if low.op == "ite" and low.args[0] is high.args[0]:
        then, otherwise = (_joined(g, low.args[arm], high.args[arm]) for arm in (1, 2))
        return g.ite(low.args[0], then, otherwise) if then and otherwise else None
    return None


def _sum_with_carries(g: Graph, low: Term, high: Term) -> Term | None:
    """With c = (p + q < p), zext(p + q) + (c << width) = zext(p) + zext(q). So each carry among the summands of `high`
    splits one summand of the low half in two. In the end the summands of the halves have to pair up.
    """
    carries: dict[Term, Term] = {}
    highs = []
    for term in high.args:
        flag = term.args[0] if term.op == "concat" and term.max == 1 else term
        if flag.op == "ult" and flag.args[0] not in carries:
            carries[flag.args[0]] = flag.args[1]
        else:
            highs.append(term)
    if low not in carries:
        return None
    lows, summands = [low], []
    while lows:
        if first := carries.pop(part := lows.pop(), None):
            lows += [first, g.sub(part, first)]
            continue
        for index, other in enumerate(highs):
            if joined := _joined(g, part, other):
                summands.append(joined)
                del highs[index]
                break
        else:
            return None
    return None if carries or highs else g.op("add", *summands)
