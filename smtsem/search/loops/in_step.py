"""A loop of the source that runs in step with one of the target.

The source's variables are written in terms of the target's. Guesses at that relation, and at facts about the target's
variables, are dropped until those that remain hold on entry and are preserved by the body.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from smtsem.ir import flow
from smtsem.ir import nodes as n
from smtsem.kernel.symbolic import memory
from smtsem.kernel.symbolic.behaviour import Behaviour
from smtsem.kernel.symbolic.executor import Executor, Frame
from smtsem.kernel.symbolic.paths import Guard, Path
from smtsem.kernel.symbolic.scalars import Val, not_refined
from smtsem.kernel.terms.substitute import substitute
from smtsem.kernel.terms.term import Term, operands_of
from smtsem.search import observations
from smtsem.search.loops import iteration
from smtsem.search.loops.iteration import Cycle, Iteration
from smtsem.search.loops.leaving import LastIteration, leave
from smtsem.search.prover import Prover

Env = Mapping[n.Var, Val]


class Guess(NamedTuple):
    """The source's `var` is `value`, a term over the target's state. Without a `var`, `value` is true."""

    var: n.Var | None
    value: Val


class InStep:
    def __init__(self, x: Executor, prover: Prover, theirs: Iteration) -> None:
        self.x = x
        self.g = x.g
        self.prover = prover
        self.theirs = theirs
        self.thorough = False
        """Guess at offsets, and at facts about the target's variables, too."""

    def run(self, frame: Frame, cycle: Cycle, entry: Path, save: Callable[[], Callable[[], None]]) -> bool:
        """Whether the loops run in step. If not, the caller has to undo what was executed."""
        x, g, theirs = self.x, self.g, self.theirs
        x.behaviour.alive = g.and_(x.behaviour.alive, theirs.before.alive)
        mask = theirs.entry.guard.mask
        if not self._never("the same lanes enter the loops", g.ne(entry.guard.mask, mask), theirs.before, quick=True):
            return False
        if not self._memory_is_alike("before the loops", theirs.before):
            return False
        guard = Guard(g, entry.guard, g.true)
        guard.mask = mask  # it is equal, and as one term it lets the two bodies share what they compute
        undo = save()
        # With a loop inside, an attempt costs too much to make two.
        for thorough in (True,) if any(flow.loops(cycle.nodes)) else (False, True):
            self.thorough = thorough
            if self._attempt(frame, cycle, Path(guard, entry.env), save):
                return True
            undo()
        return False

    def _attempt(self, frame: Frame, cycle: Cycle, entry: Path, save: Callable[[], Callable[[], None]]) -> bool:
        x, g, theirs = self.x, self.g, self.theirs
        ours = self._settle(frame, cycle, entry, save)
        if ours is None:
            return False
        it, invariant = ours
        for name, differ in (
            ("the same lanes go round again", g.and_(it.mask, g.ne(it.step.stays(g), theirs.step.stays(g)))),
            ("an iteration makes the same observations", self._events_differ(it)),
        ):
            if not self._never(name, differ, theirs.after):
                return False
        if not self._memory_is_alike("after an iteration", theirs.after):
            return False
        stricter = theirs.cycle.loop.must_finish and not cycle.loop.must_finish
        if stricter and not self._never("the loops end", iteration.never_shrinks(g, it), theirs.after):
            return False
        ended = leave(x, frame, it, it.symbols | theirs.symbols, invariant)
        # The loops end together or not at all.
        assert theirs.ended
        x.behaviour.alive = g.and_(x.behaviour.alive, theirs.ended)
        x.behaviour.facts.append(g.or_(g.not_(x.behaviour.alive), ended))
        return True

    def _settle(
        self, frame: Frame, cycle: Cycle, entry: Path, save: Callable[[], Callable[[], None]]
    ) -> tuple[Iteration, Term] | None:
        """The generic iteration under the guesses that survive, and those of them that it only takes as facts."""
        x, g, theirs = self.x, self.g, self.theirs
        shape, carried = replace(theirs.shape, spread={}), cycle.carried()
        guesses = [
            guess
            for var in (*filter(carried.__contains__, entry.env), None)
            for guess in self._guesses(var, entry)
            if self._holds("on entry", guess, entry, theirs.entry.env, theirs.before)
        ]
        while True:
            undo, mark = save(), len(x.symbols)
            defined = {guess.var: guess.value for guess in reversed(guesses) if guess.var}
            state = iteration.open_state(x, theirs.name, entry, shape) | defined
            invariant = g.and_(*[g.not_(self._broken(guess, state, theirs.state)) for guess in guesses])
            holds = g.all(g.or_(g.not_(theirs.mask), invariant))
            x.behaviour.facts.append(g.or_(g.not_(x.behaviour.alive), holds))
            it = iteration.run_generic(x, frame, cycle, theirs.name, entry, shape, state, mark)
            needed = iteration.effects(g, it)
            if needed.origins & ~shape.origins or needed.observes > shape.observes:
                return None
            if not iteration.widen_values(g, it, keep=defined):
                ours, again = it.step.again, theirs.step.again
                kept = [
                    guess
                    for guess in guesses
                    if not ours or not again or self._holds("after an iteration", guess, ours, again.env, theirs.after)
                ]
                if len(kept) == len(guesses):
                    return it, invariant
                guesses = kept
            undo()

    def _guesses(self, var: n.Var | None, entry: Path) -> Iterator[Guess]:
        g, theirs = self.g, self.theirs
        changing = [(value, theirs.entry.env[v]) for v, value in theirs.state.items() if value != theirs.entry.env[v]]
        if var is None:
            yield from [Guess(None, Val(fact, g.false)) for fact in self._facts(changing)] if self.thorough else ()
            return
        for (bits, poison), first in sorted(changing, key=lambda pair: pair[1] != entry.env[var]):
            if bits.width == var.width or min(bits.width, var.width) >= 8:
                for resize in (g.zext, g.sext) if bits.width < var.width else (g.zext,):
                    offset = g.sub(entry.env[var].bits, resize(first.bits, var.width))
                    shifted = offset.op == "const" and var.width > 1 and (self.thorough or not offset.data)
                    if shifted or offset.op != "const":
                        value = resize(bits, var.width)
                        yield Guess(var, Val(g.op("add", value, offset) if shifted else value, poison))

    def _facts(self, changing: list[tuple[Val, Val]]) -> Iterator[Term]:
        """What optimisers know about induction variables: their sign, their width and their bound."""
        g, theirs = self.g, self.theirs
        for (bits, poison), _ in changing:
            yield g.not_(poison)
            if bits.width > 8:
                yield g.not_(g.extract(bits, bits.width - 1, 1))
            if bits.width > 32:
                yield from [g.eq(extend(g.extract(bits, 0, 32), bits.width), bits) for extend in (g.zext, g.sext)]
        if again := theirs.step.again:
            # The test that the next value passed is one that the present value passed before.
            earlier = {again.env[v].bits: value.bits for v, value in theirs.state.items() if again.env[v] != value}
            state = {part.data for value, _ in changing for part in value if part.op == "apply"}
            other = LastIteration(self.x, theirs, theirs.symbols - state)
            stays = theirs.step.stays(g)
            for test in operands_of("and", stays):
                if not other.varies(fact := substitute(g, test, earlier)):
                    yield fact
                    if fact.op == "not" and fact.args[0].op == "eq":
                        a, b = fact.args[0].args
                        yield from [g.op(less, *pair) for less in ("ult", "slt") for pair in ((a, b), (b, a))]

    def _broken(self, guess: Guess, ours: Env, theirs: Env) -> Term:
        g, state = self.g, self.theirs.state
        now = {
            symbol: value
            for var, first in self.theirs.entry.env.items()
            for symbol, value, fixed in zip(state[var], theirs[var], first, strict=True)
            if symbol is not fixed
        }
        value = Val(*[substitute(g, part, now) for part in guess.value])
        if guess.var is None:
            return g.not_(value.bits)
        # With the target's value in place of one that it refines, monotone code can only behave in fewer ways.
        broken = not_refined(g, ours[guess.var], value)
        return broken if self.x.context.monotone else g.or_(broken, not_refined(g, value, ours[guess.var]))

    def _holds(self, when: str, guess: Guess, ours: Path, theirs: Env, target: Behaviour) -> bool:
        broken = self.g.and_(ours.guard.mask, self._broken(guess, ours.env, theirs))
        return self._never(f"the loop invariant holds {when}", broken, target, quick=True)

    def _memory_is_alike(self, when: str, target: Behaviour) -> bool:
        return any(
            self._never(f"memory is alike {when}", self._memory_differs(target, easy), target) for easy in (True, False)
        )

    def _memory_differs(self, target: Behaviour, stepwise: bool) -> Term:
        g, ours, theirs = self.g, self.x.behaviour.memory, target.memory
        if not self.theirs.shape.origins:
            return g.false
        orders = [(ours, theirs)] if self.x.context.monotone else [(ours, theirs), (theirs, ours)]
        differ = [memory.differs(g, *order, final=True, stepwise=stepwise) for order in orders]
        return g.and_(self.theirs.entry.guard.mask, g.or_(g.ne(ours.epoch, theirs.epoch), *differ))

    def _events_differ(self, it: Iteration) -> Term:
        if not it.shape.observes:
            return self.g.false
        differ = observations.events_differ(self.g, it.after.events, self.theirs.after.events, stepwise=False)
        return self.g.and_(it.entry.guard.mask, differ)

    def _never(self, name: str, cond: Term, target: Behaviour, *, quick: bool = False) -> bool:
        g, source = self.g, self.x.behaviour
        return self.prover.never(name, g.and_(source.alive, target.alive, g.any(cond)), source, target, quick=quick)
