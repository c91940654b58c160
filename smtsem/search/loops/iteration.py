"""One arbitrary iteration of a loop.

The loop's state is made of fresh symbols. For any real run and any one iteration, they can be given that iteration's
values, so what is proved of the generic iteration holds of all.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from smtsem.ir import flow, names
from smtsem.ir import nodes as n
from smtsem.ir.memory import PRIVATE
from smtsem.kernel.symbolic.behaviour import Behaviour, Event
from smtsem.kernel.symbolic.executor import RETURNED, Executor, Frame
from smtsem.kernel.symbolic.memory import Memory, Reset, Write
from smtsem.kernel.symbolic.paths import Guard, Path, merge
from smtsem.kernel.symbolic.scalars import Val
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.substitute import given
from smtsem.kernel.terms.term import Term, ones

ELSEWHERE = -2
"""A label for lanes that have left the loop, but not the kernel."""


class NoInduction(Exception):
    """This loop needs an argument that we do not have."""


class Cycle(NamedTuple):
    """A loop's nodes, in the order in which they run from the label `start`."""

    nodes: n.Region
    start: int
    loop: n.Loop

    def carried(self) -> set[n.Var]:
        """The variables that the loop assigns."""
        moved = {var for block in flow.blocks(self.nodes) for edge in flow.edges(block) for var, _ in edge.moves}
        return moved.union(*[flow.results(instr) for instr in flow.instructions(self.nodes)])

    def rotated(self) -> tuple[n.Region, Cycle] | None:
        """The nodes up to the first exit, and the same loop begun after them: `while` as `if` and `do`."""
        inside = {block.label for block in flow.blocks(self.nodes)}
        for cut, node in enumerate(self.nodes[:-1], 1):
            head, rest = self.nodes[:cut], self.nodes[cut:]
            targets = {edge.target for block in flow.blocks(head) for edge in flow.edges(block)}
            if isinstance(node, n.Block) and targets - inside:
                start = next(flow.blocks(rest)).label
                onward = (targets & inside) - {block.label for block in flow.blocks(head[1:])}
                return (head, Cycle(rest + head, start, self.loop)) if onward == {start} else None
        return None


@dataclass
class Shape:
    """How much of the state has to be left open. It starts with nothing, and grows until the body preserves it."""

    spread: dict[tuple[n.Var, int], int] = field(default_factory=dict)
    """For a variable's bits (0) and poison (1): absent if they never change, 1 if equal in all lanes, else 2."""
    divergent: bool = False
    """Lanes can leave in different iterations."""
    origins: int = 0
    """The regions of memory that the body writes, unless it does so only when the whole wave is on its way out."""
    observes: bool = False
    """The body's observations are more than a lane's own, made on its way out."""
    solitary: bool = False
    """The loop will get no partner, so its summary need not look like that of another."""


class Step(NamedTuple):
    """Where the lanes of `guard` are after one run of the body."""

    guard: Guard
    again: Path | None
    exits: dict[int, Path]

    def stays(self, g: Graph) -> Term:
        return self.again.guard.within(g, self.guard) if self.again else g.false


@dataclass
class Iteration:
    name: str
    cycle: Cycle
    shape: Shape
    entry: Path
    state: dict[n.Var, Val]
    step: Step
    before: Behaviour
    after: Behaviour
    skipped: Term
    """`Executor.skipped` before the loop."""
    symbols: set[str]
    """All that differs from one iteration to the next."""
    ended: Term | None = None
    """For a loop of the target: what holds if it has ended."""
    ends: bool = False
    """It has been shown to end, though its mask may not shrink."""

    @property
    def mask(self) -> Term:
        return self.step.guard.mask

    @property
    def memory_steps(self) -> tuple[Write | Reset, ...]:
        return self.after.memory.history[len(self.before.memory.history) + bool(self.shape.origins) :]

    @property
    def events(self) -> list[Event]:
        return self.after.events[len(self.before.events) + self.shape.observes :]


def run_once(x: Executor, frame: Frame, cycle: Cycle, path: Path, rest_at: int | None = None) -> Step:
    """Runs the body, and takes the lanes that come out of it off the frame.

    Meanwhile the other lanes of the guard's parent wait at the label `rest_at`.
    """
    outside = frame.pending
    frame.pending = {label: paths[:] for label, paths in outside.items()}
    if rest_at is not None:
        rest = Guard(x.g, path.guard.parent, x.g.not_(path.guard.cond))
        frame.pending.setdefault(rest_at, []).append(Path(rest, {}))
    waiting = {label: len(paths) for label, paths in frame.pending.items()}
    frame.pending[cycle.start] = [path]
    x.region(frame, cycle.nodes)
    new = {label: paths[waiting.get(label, 0) :] for label, paths in frame.pending.items()}
    arrived = {label: merge(x.g, paths) for label, paths in new.items() if paths}
    frame.pending = outside
    return Step(path.guard, arrived.pop(cycle.start, None), arrived)


def open_state(x: Executor, name: str, entry: Path, shape: Shape) -> dict[n.Var, Val]:
    state = {}
    for number, (var, first) in enumerate(entry.env.items()):
        parts = list(first)
        for part, symbol in enumerate((label := f"{name} {x.side} {var.name}#{number}", names.poison_of(label))):
            if spread := shape.spread.get((var, part)):
                parts[part] = x.symbol(symbol, first[part].width, each=spread == 2)
        state[var] = Val(*parts)
    return state


def forget(x: Executor, name: str, shape: Shape, mask: Term) -> None:
    """Stands for the effects of any number of iterations. Loops that run in step use one `name`, and so agree."""
    g, memory = x.g, x.behaviour.memory
    if shape.observes:
        x.behaviour.events.append(Event(name, mask))
        x.skipped = g.ite(mask, x.symbol(f"{name} observations", 32, each=True), x.skipped)
    if shape.origins:
        x.symbols += [contents := f"{name} memory", names.poison_of(contents)]
        epoch = g.ite(g.any(mask), x.symbol(f"{name} epoch", 32, each=False), memory.epoch)
        reset = Reset(g.any(mask), shape.origins, contents, g.const(32, 0), x.context.cell_bits)
        x.behaviour.memory = Memory(
            epoch if shape.observes or shape.solitary else memory.epoch, (*memory.history, reset)
        )


def run_generic(
    x: Executor, frame: Frame, cycle: Cycle, name: str, entry: Path, shape: Shape, state: dict[n.Var, Val], mark: int
) -> Iteration:
    """Runs the body from `state`. `mark` is where in `x.symbols` the symbols of that state begin."""
    g, guard, before, outer, skipped = x.g, entry.guard, x.behaviour.copy(), x.scope, x.skipped
    forget(x, name, shape, entry.guard.mask)
    if shape.divergent:
        inside = x.symbol(f"{name} mask", 1, each=True)
        guard = Guard(g, entry.guard, inside)
    x.scope = name
    try:
        step = run_once(
            x, frame, cycle, Path(guard, state), _label_of_leavers(x, frame, cycle) if shape.divergent else None
        )
    finally:
        x.scope = outer
    return Iteration(name, cycle, shape, entry, state, step, before, x.behaviour.copy(), skipped, set(x.symbols[mark:]))


def _label_of_leavers(x: Executor, frame: Frame, cycle: Cycle) -> int:
    blocks = list(flow.blocks(cycle.nodes))
    exits = {edge.target for block in blocks for edge in flow.edges(block)} - {block.label for block in blocks}
    final = [label in flow.final_blocks(frame.function) for label in exits]
    final += [True for block in blocks if isinstance(block.end, n.Return)]
    asks = any(isinstance(instr, n.InMask) and instr.mask == "exited" for instr in x.context.instructions)
    if asks and any(final) and not all(final):
        raise NoInduction
    return RETURNED if all(final) else ELSEWHERE


def widen_values(g: Graph, it: Iteration, keep: Mapping[n.Var, object]) -> bool:
    """Opens what the body changes, but for the variables in `keep`. False if there was nothing to open."""
    spread, changed = it.shape.spread, False
    # What changes only in the lanes that leave, as a done flag does, is as it was in those that go round again.
    stays = it.step.stays(g) if it.shape.solitary else g.true
    for var, value in it.step.again.env.items() if it.step.again else ():
        for part in (0, 1) if var not in keep else ():
            old, new = it.state[var][part], value[part]
            if new is not old and (stays is g.true or _changes_in(g, stays, new, old)):
                wanted = 2 if new.free or it.entry.env[var][part].free else 1
                if wanted > spread.get((var, part), 0):
                    spread[var, part], changed = wanted, True
    return changed


def _changes_in(g: Graph, lanes: Term, new: Term, old: Term) -> bool:
    return given(g, new, lanes) is not old and given(g, lanes, assigned(g, new, old)) is not g.false


def assigned(g: Graph, new: Term, old: Term) -> Term:
    """Where this does not hold, `new` is `old`."""

    @cache
    def visit(term: Term) -> Term:
        if term.op == "ite" and term is not old:
            return g.ite(term.args[0], visit(term.args[1]), visit(term.args[2]))
        return g.const(1, term is not old)

    return visit(new)


def effects(g: Graph, it: Iteration) -> Shape:
    """The least shape, variables aside, that covers what the body did."""
    origins, divergent = 0, bool(it.step.stays(g).free)
    together = not (divergent or it.shape.divergent or it.shape.origins)
    for step in () if together and _only_stores_on_the_way_out(g, it) else it.memory_steps:
        if isinstance(step, Reset):
            origins |= step.origins
        else:
            origins |= step.origin.data if step.origin.op == "const" else ones(step.origin.max.bit_length())
    if origins & PRIVATE:
        raise NoInduction
    may_show_memory = it.shape.solitary and not together and _only_calls_change_memory(g, it)
    observes = any(e.convergent or (e.memory and not may_show_memory) or _may_stay(g, it, e.mask) for e in it.events)
    return Shape({}, divergent, origins, observes)


def is_parting(g: Graph, it: Iteration) -> bool:
    """Whether each lane has its effects on its way out only, so that they can be told without a partner."""
    if it.shape.observes or not it.shape.origins:
        return not it.shape.observes
    waterfall = it.shape.solitary and it.shape.divergent
    return waterfall and (_only_stores_on_the_way_out(g, it) or _only_calls_change_memory(g, it))


def _may_stay(g: Graph, it: Iteration, mask: Term) -> bool:
    return g.and_(mask, given(g, it.step.stays(g), mask)) is not g.false


def _only_stores_on_the_way_out(g: Graph, it: Iteration) -> bool:
    return all(isinstance(step, Write) and not _may_stay(g, it, step.mask) for step in it.memory_steps)


def _only_calls_change_memory(g: Graph, it: Iteration) -> bool:
    calls = {g.any(event.mask) for event in it.events}
    return all(isinstance(s, Reset) and s.name == names.MEMORY and s.happens in calls for s in it.memory_steps)


def never_shrinks(g: Graph, it: Iteration) -> Term:
    """An iteration that no lane leaves. If there is none, the loop ends within as many iterations as it has lanes."""
    return g.and_(it.after.alive, g.any(it.mask), g.all(g.or_(g.not_(it.mask), it.step.stays(g))))
