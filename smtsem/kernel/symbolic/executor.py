"""Runs one side's control flow under masks. `instructions` has the meaning of what stands in the blocks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from smtsem.errors import Location
from smtsem.ir import flow, names
from smtsem.ir import nodes as n
from smtsem.ir.types import part_widths
from smtsem.kernel.symbolic import accesses, instructions
from smtsem.kernel.symbolic.behaviour import Behaviour, Stop
from smtsem.kernel.symbolic.context import Context
from smtsem.kernel.symbolic.paths import Guard, Path, join
from smtsem.kernel.symbolic.scalars import Val
from smtsem.kernel.terms.term import Term

RETURNED = -1
"""The label at which lanes wait once they have returned."""

Chooser = Callable[[tuple[Hashable, ...], Hashable, str, Term], Term]
"""Fixes a choice of the source, given its kind, key and scope and a default."""

Watch = Callable[["Executor", Val], Val]
"""Sees each value that the user's own code computes, and may put an equal one in its place."""


@dataclass(slots=True)
class Frame:
    """One invocation of a function: the lanes that wait at each label."""

    function: n.Function
    pending: dict[int, list[Path]]
    results: list[n.Var] = field(default_factory=list)


class Executor:
    """`loops` runs a loop at whose header lanes wait. Without a `chooser`, each choice is a symbol of its own."""

    def __init__(
        self,
        context: Context,
        side: Literal["source", "target"],
        loops: Callable[[Executor, Frame, n.Loop], object],
        chooser: Chooser | None = None,
        watch: Watch | None = None,
    ) -> None:
        self.context = context
        self.g = g = context.g
        self.side = side
        self.loops = loops
        self.chooser = chooser
        self.watch = watch
        self.behaviour = Behaviour.start(g)
        self.mask = context.entry
        self.enclosing: Term | None = None
        self.reached = g.true
        """Some lane has come to the whole-wave computation that is running, if one is."""
        self.env: dict[n.Var, Val] = {}
        self.frames: list[Frame] = []
        self.trail: list[int] = []
        self.folds = 0
        """How many folds are open, each with a lane variable of its own."""
        self.scope = ""
        """The innermost summarised loop. Its name extends that of the loop around it, by a dot and a number."""
        self.skipped: Term = g.const(32, 0)
        """The observations of each lane that summarised loops have left out."""
        self.symbols: list[str] = []
        """The names of all that was made up for one dynamic instance."""
        self.undefs: Counter[str] = Counter()

    def run(self, function: n.Function, inputs: Sequence[Val] | None = None) -> Behaviour:
        self.behaviour.returned = self.call(function, inputs or self.context.inputs)
        return self.behaviour

    def call(self, function: n.Function, args: Sequence[Val]) -> tuple[Val, ...]:
        g, mask, env = self.g, self.mask, self.env
        entry = function.body[0].header if isinstance(function.body[0], n.Loop) else function.body[0]
        start = Path(Guard(g, None, mask), dict(zip(function.params, args, strict=True)))
        frame = Frame(function, {entry.label: [start]})
        self.frames.append(frame)
        try:
            self.region(frame, function.body)
        finally:
            self.frames.pop()
            self.mask, self.env = mask, env
        if (end := self.take(frame, RETURNED)) is not None:
            return tuple([end.env[var] for var in frame.results])
        # No lane comes back, so these are never looked at.
        widths = part_widths(function.result) if self.frames else ()
        return tuple([Val(g.const(width, 0), g.false) for width in widths])

    def region(self, frame: Frame, nodes: n.Region) -> None:
        for node in nodes:
            if isinstance(node, n.Loop):
                if node.header.label in frame.pending:
                    self.loops(self, frame, node)
            elif (path := self.take(frame, node.label)) is not None:
                self.block(frame, node, path)

    def take(self, frame: Frame, label: int) -> Path | None:
        """Joins the lanes that wait at `label`, and hands them over."""
        paths = frame.pending.pop(label, None)
        return join(self.g, paths, [p for waiting in frame.pending.values() for p in waiting]) if paths else None

    def block(self, frame: Frame, block: n.Block, path: Path) -> None:
        g, end = self.g, block.end
        self.context.deadline.left()
        self.mask, self.env = path.guard.mask, dict(path.env)
        # Inside a whole-wave computation or a fold, the mask does not say where a value matters.
        watch = None if frame.function.library or self.enclosing or self.folds else self.watch
        if watch:
            self.env |= {var: watch(self, value) for var, value in self.env.items() if value.bits.op == "ite"}
        self.execute(block.instrs, watch)
        accesses.record(self, end)
        if isinstance(end, n.Jump):
            self._follow(frame, path.guard, end.edge)
        elif isinstance(end, n.Branch):
            cond = self.get(end.cond)
            self.undefined_if(cond.poison)
            for edge, taken in ((end.then, cond.bits), (end.otherwise, g.not_(cond.bits))):
                guard = path.guard if taken is g.true else Guard(g, path.guard, taken)
                if guard.mask is not g.false:
                    self._follow(frame, guard, edge)
        elif isinstance(end, n.Return):
            frame.results = frame.results or [n.Var(value.width) for value in end.values]
            values = dict(zip(frame.results, [self.get(value) for value in end.values], strict=True))
            frame.pending.setdefault(RETURNED, []).append(Path(path.guard, values))
        else:
            self.undefined_if(g.true)

    def _follow(self, frame: Frame, guard: Guard, edge: n.Edge) -> None:
        live = self.context.live_in(frame.function)[edge.target]
        moved = {var: self.get(value) for var, value in edge.moves if var in live}
        env = {var: value for var, value in self.env.items() if var in live} | moved
        frame.pending.setdefault(edge.target, []).append(Path(guard, env))

    def execute(self, instrs: Sequence[n.Instr], watch: Watch | None = None) -> None:
        for instr in instrs:
            accesses.record(self, instr)
            instructions.execute(self, instr)
            if watch and not isinstance(instr, n.Whole):
                for var in flow.results(instr):
                    self.env[var] = watch(self, self.env[var])

    def get(self, operand: n.Operand) -> Val:
        if isinstance(operand, n.Var):
            return self.env[operand]
        g = self.g
        return Val(g.const(operand.width, operand.bits or 0), g.true if operand.bits is None else g.false)

    def where(self, cond: Term) -> Term:
        """The lanes that run this code and in which `cond` holds. An effect must be confined to them."""
        return self.g.and_(self.reached, self.mask, cond)

    def undefined_if(self, cond: Term) -> None:
        """UB in the active lanes where `cond` holds."""
        g = self.g
        if cond is not g.false and (ub := g.and_(self.behaviour.alive, self.where(cond))) is not g.false:
            assert not ub.free >> 1, "a fold's body has no effects"
            self.behaviour.ub.append(ub)

    def stop_if(
        self, kind: Literal["declined", "cutoff", "empty", "invalid"], cond: Term, why: str, loc: Location | None
    ) -> None:
        """Ends the run if `cond` holds in some active lane."""
        g, behaviour = self.g, self.behaviour
        happens = g.any(self.where(cond))
        if (reached := g.and_(behaviour.alive, happens)) is not g.false:
            if kind in ("empty", "invalid"):  # these count even against a source that has UB later
                reached = g.and_(reached, g.not_(g.any(g.or_(*behaviour.ub))))
            behaviour.stops.append(Stop(kind, reached, why, loc))
            behaviour.alive = g.and_(behaviour.alive, g.not_(happens))

    def symbol(self, name: str, width: int, *, each: bool) -> Term:
        self.symbols.append(name)
        return self.g.apply(name, width, *([self.g.lane()] if each else []))

    def choice_name(self, instr: n.Instr) -> str:
        return names.choice(self.side, [*self.trail, instr.site]) + (f" in {self.scope}" if self.scope else "")

    def exited(self) -> Term:
        g, top = self.g, self.frames[0]
        gone = [g.not_(self.context.entry)]
        if top.function.kernel:
            final = flow.final_blocks(top.function) | {RETURNED}
            gone += [path.guard.mask for label, paths in top.pending.items() if label in final for path in paths]
        return g.or_(*gone)
