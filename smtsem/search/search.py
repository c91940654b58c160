"""Works on one goal with growing effort, and turns the solver's models into worlds."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from smtsem.interpreter.world import Table, World
from smtsem.ir import names
from smtsem.kernel.encodings.abstraction import abstract
from smtsem.kernel.solver import smtlib, z3_solver
from smtsem.kernel.symbolic.behaviour import Choice
from smtsem.kernel.symbolic.context import PREFIX_LENGTH, Context
from smtsem.search.outcome import Obligation, Options
from smtsem.search.queries import Goal, Queries, Query, input_names

EFFORTS = (400_000, 4_000_000, 40_000_000, 400_000_000, 4_000_000_000)
"""Z3's resource limit for each query, round by round. The first is roughly a tenth of a second."""

_SHORT = 3_000
"""A script with fewer characters is hard, if at all, for its arithmetic."""


@dataclass
class _Stream:
    queries: Iterator[Query]
    waits: bool = False
    """It sits out a round if another stream is stuck."""
    undecided: list[tuple[Query, smtlib.Script]] = field(default_factory=list)


@dataclass
class Search:
    """`choices` are the target's. `before_solver` is called when normal forms have not been enough."""

    context: Context
    goal: Goal
    options: Options
    choices: Sequence[Choice] = ()
    before_solver: Callable[[], None] | None = None
    proof: Query | None = None
    satisfiable: bool = False
    """The goal itself is, and not just an abstraction of it."""
    _streams: list[_Stream] = field(default_factory=list)

    def is_evident(self) -> bool:
        """Whether the goal is proved already, or can be without the solver."""
        if not self._streams:
            queries = Queries(self.context, self.goal, self.options.without)
            self.proof, (early, late) = queries.without_solver(), queries.streams()
            self._streams = [*map(_Stream, early), *[_Stream(found, waits=True) for found in late]]
        return self.proof is not None

    def run(self, effort: int) -> Iterator[World]:
        """Follows each stream until a query is too hard for this effort. Yields candidates for a counterexample."""
        if not self.is_evident() and self.before_solver:
            self.before_solver()
        for stream in self._streams:
            waits, stream.waits = stream.waits, False
            if waits and any(other.undecided for other in self._streams):
                continue
            earlier, stream.undecided = stream.undecided, []
            for query, script in earlier:
                yield from self._ask(stream, query, script, effort)
            stuck = len(stream.undecided)
            while not self._settled and len(stream.undecided) == stuck and (fresh := next(stream.queries, None)):
                if fresh.formula is not fresh.g.false:
                    yield from self._ask(stream, fresh, self._script(fresh), effort)
                elif fresh.proves:
                    self.proof = fresh
        if not self._settled:
            self.context.deadline.left()

    @property
    def may_be_proved(self) -> bool:
        """Some query that would be a proof has been too hard so far."""
        return not self._settled and any(query.proves for stream in self._streams for query, _ in stream.undecided)

    @property
    def _settled(self) -> bool:
        return self.satisfiable or self.proof is not None

    def _ask(self, stream: _Stream, query: Query, script: smtlib.Script, effort: int) -> Iterator[World]:
        if self._settled:
            return
        suggests = self.goal.refute and query.suggests
        asked = script if suggests else script._replace(unknowns=())
        at_first = (True, False) if len(script.commands) < _SHORT else (True,)
        for lazily in at_first if effort == EFFORTS[0] else (False, True):
            answer = z3_solver.solve(asked, self.context.deadline.left(), effort, lazily=lazily)
            if answer.status != "unknown":
                break
        if answer.status == "unknown":
            stream.undecided.append((query, script))
        elif answer.status == "unsat":
            self.proof = query if query.proves else None
        else:
            self.satisfiable = query.exact
            yield from self._worlds(query, answer.tables) if suggests else ()

    def _script(self, query: Query) -> smtlib.Script:
        formula = abstract(query.g, query.formula) if query.abstract else query.formula
        return smtlib.write(query.g, formula, forall=self.goal.forall)

    def prove(self, efforts: Sequence[int]) -> bool:
        for effort in efforts:
            for _ in self.run(effort):
                pass
        return self.proof is not None

    def obligation(self) -> Obligation:
        assert self.proof
        trivial = self.proof.formula is self.proof.g.false
        return Obligation(self.goal.name, self.proof.method, None if trivial else self._script(self.proof).text)

    def _worlds(self, query: Query, tables: dict[str, Table]) -> Iterator[World]:
        problem = self.context.problem
        size = problem.lanes
        assert size
        seen = sorted({args[0] for args in tables.get(names.ACTIVE, {})})
        if query.period:
            active = list(range(size))
        elif problem.active == "any":
            active = [lane for lane in seen if lane < size and tables[names.ACTIVE][lane,]] or [0]
        else:
            prefix = query.active or tables.get(PREFIX_LENGTH, {}).get((), size)
            active = list(range(size if problem.active == "full" else min(prefix, size)))
        # Keep what the interpreter asks for, and not the solver's own witnesses.
        inputs = input_names(problem)
        per_lane = {*inputs, *[choice.name for choice in self.choices]}
        world = World(
            size, {name: table for name, table in tables.items() if name in per_lane or names.is_shared(name)}
        )
        world.tables[names.ACTIVE] = {(lane,): 1 for lane in active}
        for name in inputs & tables.keys():
            if query.period and () not in (table := tables[name]):
                world.tables[name] = {(lane,): table.get((lane % query.period,), 0) for lane in active}
        for choice in self.choices:
            if choice.flip:
                table = world.tables.get(choice.name, {})
                world.tables[choice.name] = {(lane,): table.get((lane,), 0) ^ choice.flip for lane in active}
        yield world
        # A model that mentions few lanes says nothing of the other active ones. Let them follow one that it mentions.
        filled = world.copy()
        for name in per_lane & filled.tables.keys():
            table = filled.tables[name]
            if known := [table[lane,] for lane in active if (lane,) in table]:
                table |= {(lane,): known[0] for lane in active if (lane,) not in table}
        if filled != world:
            yield filled
