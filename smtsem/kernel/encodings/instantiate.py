"""Copies a term into another graph with its lane variables filled in. Subclasses say what becomes of the binders."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable

from smtsem.kernel.symbolic.context import Deadline
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.term import Term

Lanes = dict[int, Term]
"""The value of each lane variable."""


class TooLarge(Exception):
    pass


class Instantiator(ABC):
    def __init__(self, out: Graph, deadline: Deadline, limit: int) -> None:
        self.g = out
        self.deadline = deadline
        self.limit = limit
        self.done: dict[Hashable, Term] = {}

    def term(self, term: Term, lanes: Lanes) -> Term:
        free = term.free
        key: Hashable = term
        if free == 1:
            key = (term, lanes[0])
        elif free:
            key = (term, *[lanes[k] for k in range(free.bit_length()) if free >> k & 1])
        found = self.done.get(key)
        if found is None:
            found = self.done[key] = self._build(term, lanes)
            if not len(self.done) & 0xFFF:
                self.deadline.left()
                if len(self.done) > self.limit:
                    raise TooLarge
        return found

    def _build(self, term: Term, lanes: Lanes) -> Term:
        g, op, args = self.g, term.op, term.args
        if op == "const":
            return g.const(term.width, term.data)
        if op == "lane":
            return lanes[term.data]
        if op == "ite":  # With the lane known, conditions often are too. Leave the other arm alone.
            cond = self.term(args[0], lanes)
            if cond.op == "const":
                return self.term(args[1] if cond.data else args[2], lanes)
        elif op == "at":
            return self.at(args[0], self.index(args[1], lanes), lanes)
        elif op == "fold":
            return self.fold(term, lanes)
        elif op == "apply":
            return self.apply(term.data, term.width, [self.term(arg, lanes) for arg in args])
        elif term.width == 1 and op in ("and", "or"):
            decisive = g.false if op == "and" else g.true
            for arg in args:
                if self.term(arg, lanes) is decisive:
                    return decisive
        return g.make(op, tuple([self.term(arg, lanes) for arg in args]), term.width, term.data)

    def apply(self, name: str, width: int, args: list[Term]) -> Term:
        return self.g.apply(name, width, *args)

    def index(self, term: Term, lanes: Lanes) -> Term:
        """The lane that an `at` with this index reads."""
        return self.g.wrap(self.term(term, lanes))

    @abstractmethod
    def at(self, body: Term, index: Term, lanes: Lanes) -> Term: ...

    @abstractmethod
    def fold(self, term: Term, lanes: Lanes) -> Term: ...
