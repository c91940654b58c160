"""What symbolic execution finds out about one side."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from smtsem.errors import Location
from smtsem.kernel.symbolic.accesses import Entry
from smtsem.kernel.symbolic.memory import Memory, Write
from smtsem.kernel.symbolic.scalars import Val
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.term import Term


class Event(NamedTuple):
    """An observation by the lanes of `mask`, with the memory that it shows, if any."""

    name: str
    mask: Term
    args: tuple[Val, ...] = ()
    convergent: bool = False
    memory: Memory | None = None


class Stop(NamedTuple):
    """A way for the run to end before the function does.

    declined: it left the model. cutoff: a loop outran the bound. empty: nothing to choose from.
    invalid: the choice named `why` broke its own condition, so this is no run at all.
    """

    kind: Literal["declined", "cutoff", "empty", "invalid"]
    cond: Term
    why: str
    loc: Location | None


OTHER_OPERAND = 4
"""The bit of a NaN's choice that tells the first operand from the second."""


@dataclass(frozen=True, slots=True)
class NanKey:
    """The key of a float operation's choice, which numbers `operands`. If they commute, they may be `swapped`."""

    result: Term
    operands: tuple[Term, ...] = field(compare=False)
    swapped: bool = field(compare=False)


class Choice(NamedTuple):
    """One dynamic choice. Choices of one `kind` can stand in for each other; an equal `key` suggests that they should.

    `outcome` is what came of it. `scope` names the summarised loop in whose generic iteration it is made.
    """

    name: str
    kind: tuple[Hashable, ...]
    key: Hashable
    value: Term
    outcome: Term
    scope: str

    @property
    def flip(self) -> int:
        """Turns the symbol's value into the one that the concrete interpreter expects."""
        return OTHER_OPERAND if isinstance(self.key, NanKey) and self.key.swapped else 0


@dataclass(slots=True)
class Behaviour:
    """Terms in `ub`, `doubts`, `returned` and events range over the own lane; the others hold for the whole wave."""

    alive: Term
    """The run has got this far: it has not stopped, and summarised loops have ended."""
    memory: Memory
    ub: list[Term] = field(default_factory=list)
    facts: list[Term] = field(default_factory=list)
    """True in every world that counts."""
    stops: list[Stop] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    approximations: list[str] = field(default_factory=list)
    """Why a model of the obligations may not be a real counterexample."""
    doubts: list[Term] = field(default_factory=list)
    """Where one of these holds, it is not."""
    log: list[Entry] = field(default_factory=list)
    """The accesses to memory, and what orders them."""
    returned: tuple[Val, ...] = ()

    @staticmethod
    def start(g: Graph) -> Behaviour:
        return Behaviour(g.true, Memory(g.const(32, 0)))

    def shown(self) -> list[Val]:
        """The values that the side returns, passes to observations and stores."""
        stored = [step.value for step in self.memory.history if isinstance(step, Write)]
        return [*self.returned, *[arg for event in self.events for arg in event.args], *stored]

    def terms(self) -> list[Term]:
        """All that the side computes and that can matter."""
        found = [*self.ub, *self.facts, *[stop.cond for stop in self.stops], *[event.mask for event in self.events]]
        found += [part for step in self.memory.history if isinstance(step, Write) for part in (step.mask, step.address)]
        return found + [part for value in self.shown() for part in value]

    def copy(self) -> Behaviour:
        return replace(
            self,
            ub=self.ub[:],
            facts=self.facts[:],
            stops=self.stops[:],
            events=self.events[:],
            choices=self.choices[:],
            approximations=self.approximations[:],
            doubts=self.doubts[:],
            log=self.log[:],
        )
