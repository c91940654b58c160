"""What is left of a loop's generic iteration when the loop has ended."""

from __future__ import annotations

from functools import cache
from itertools import permutations

from smtsem.ir import names
from smtsem.ir.memory import PUBLIC
from smtsem.kernel.loops.iteration import Iteration, effects_only_on_exit, havoc_effects, may_stay
from smtsem.kernel.loops.peers import Peers
from smtsem.kernel.symbolic.accesses import Access, Order
from smtsem.kernel.symbolic.behaviour import Choice, ChoiceKind, Event, NanKey
from smtsem.kernel.symbolic.executor import Executor, Frame
from smtsem.kernel.symbolic.memory import Memory, Reset, Write, within
from smtsem.kernel.symbolic.paths import Guard, Path
from smtsem.kernel.symbolic.scalars import Val
from smtsem.kernel.terms.term import Term, operands_of


class LastIteration:
    """A term's value in the iteration in which the own lane leaves the loop, or in its last one with `when`."""

    def __init__(self, x: Executor, it: Iteration, symbols: set[str], when: Term | None = None) -> None:
        g = x.g
        self.x = x
        self.it = it
        self.symbols = symbols
        self._by_lane = it.shape.divergent or when is not None
        self._name = f"{it.name} last" if when is None else f"{it.name} last with #{when.id}"
        self._when = when = when or g.not_(it.step.stays(g))
        self._done = {it.step.guard.cond: g.true} if it.shape.divergent else {}
        self._varies: dict[Term, bool] = {}
        self._equal: list[tuple[Term, Term]] = []
        keys: dict[Term, Term] = {}
        # If a lane leaves when a == b and b is loop-invariant, then a is b in its last iteration.
        for test in operands_of("and", when):
            for a, b in (test.args, test.args[::-1]) if test.op == "eq" and self._by_lane else ():
                if self.varies(a) and not self.varies(b):
                    self._done[a] = b
                    if a.op not in ("apply", "at", "fold"):
                        self._equal.append((a, b))
                    if not a.free:
                        keys[a] = b
        # Loops in lock step agree by sharing unknowns, so neither may replace one by a term over the keys.
        self._peers = Peers(g, it, when, keys) if keys and it.shape.solitary else None

    def varies(self, term: Term) -> bool:
        if term not in self._varies:
            self._varies[term] = self._is_own(term) or True in [self.varies(arg) for arg in term.args]
        return self._varies[term]

    def term(self, term: Term) -> Term:
        if not self.varies(term):
            return term
        if term not in self._done:
            self._done[term] = self._changed(term)
        return self._done[term]

    def value(self, value: Val) -> Val:
        return Val(self.term(value.bits), self.term(value.poison))

    def happened(self, invariant: Term) -> Term:
        """What holds if each lane has had such an iteration, and no UB in it."""
        g, it = self.x.g, self.it
        defined = g.not_(g.or_(*it.after.ub[len(it.before.ub) :]))
        known = self.term(g.and_(self._when, invariant, defined))
        equal = [g.eq(self._changed(a), b) for a, b in self._equal]
        return g.all(g.or_(g.not_(it.entry.guard.mask), g.and_(known, *equal)))

    def offer_choices(self) -> None:
        """Lets a source without the loop follow what each lane chose. That is no use for a choice of the whole wave."""
        for choice in self.it.after.choices[len(self.it.before.choices) :]:
            if choice.kind.each and choice.scope == self.it.name and choice.kind.what != "store":
                key = self.term(choice.key) if isinstance(choice.key, Term) else choice.key
                if isinstance(key, NanKey):
                    key = NanKey(self.term(key.result), tuple(map(self.term, key.operands)), key.swapped)
                value, outcome = self.term(choice.value), self.term(choice.outcome)
                offer = Choice(f"{choice.name}, {self._name}", choice.kind, key, value, outcome, self.x.scope)
                self.x.behaviour.choices.append(offer)

    def _is_own(self, term: Term) -> bool:
        """Whether it is one of the iteration's symbols."""
        return term.op == "apply" and term.data in self.symbols

    def _changed(self, term: Term) -> Term:
        x, own = self.x, self._is_own(term)
        if self._by_lane:
            # Each lane has an iteration of its own, so what looks across lanes becomes an unknown of each lane.
            if own or term.op == "fold" or (term.op == "at" and self.varies(term.args[0])):
                derived = self._peers and self._among(self._peers, term)
                return derived or x.symbol(f"{self._name} #{term.id}", term.width, each=True)
        elif own:
            x.declare(name := f"{term.data}, last in {self.it.name}")
            return x.g.apply(name, term.width, *[self.term(arg) for arg in term.args])
        return x.g.rebuild(term, [self.term(arg) for arg in term.args])

    def _among(self, peers: Peers, across: Term) -> Term | None:
        """A fold or a read of another lane, if all that it reads follows from the keys."""
        g = self.x.g

        @cache
        def visit(term: Term) -> Term | None:
            if not self.varies(term) or (term is not across and term.free <= 1):
                return self.term(term)
            if self._is_own(term) or (term.op == "fold" and term.data.format):
                return None
            if term.op == "at" and self.varies(term.args[0]):
                return (index := visit(term.args[1])) and peers.read(term.args[0], index, self.varies)
            if term.op == "fold" and term.data.variable == 0:
                body = peers.read(term.args[0], g.lane(1), self.varies)
                return body and g.fold(term.data.op, body, 1)
            args = list(filter(None, map(visit, term.args)))
            return g.rebuild(term, args) if len(args) == len(term.args) else None

        return visit(across)


def leave(x: Executor, frame: Frame, it: Iteration, symbols: set[str], invariant: Term) -> Term:
    """Puts the lanes behind the loop. Returns what holds if the loop ends and its body has no UB."""
    g, behaviour, entry, last = x.g, x.behaviour, it.entry.guard, LastIteration(x, it, symbols)
    for label, path in it.step.exits.items():
        guard = entry if len(it.step.exits) == 1 else Guard(g, entry, last.term(path.guard.within(g, it.step.guard)))
        env = {var: last.value(value) for var, value in path.env.items()}
        frame.pending.setdefault(label, []).append(Path(guard, env))
    behaviour.skipped = it.before.skipped
    behaviour.alive, behaviour.memory, behaviour.events = it.before.alive, it.before.memory, it.before.events[:]
    _log_last_accesses(last)
    if it.shape.solitary and x.side == "target":
        last.offer_choices()
    if not it.shape.observes:  # each lane makes them on its way out
        for event in it.events:
            args, shown = tuple(map(last.value, event.args)), event.memory and _memory_at_a_call(x, it)
            behaviour.events.append(Event(event.name, last.term(event.mask), args, memory=shown))
    if not it.shape.origins:
        behaviour.memory = behaviour.memory.then(*_last_stores(last))
    if not it.shape.origins or not effects_only_on_exit(g, it):
        havoc_effects(x, f"after {it.name}", it.shape, entry.mask)
    elif any(isinstance(step, Write) for step in it.memory_steps):
        _store_in_any_order(x, last)
    else:
        resets = {step.happens for step in it.memory_steps if isinstance(step, Reset)}
        callers = [last.term(event.mask) for event in it.events if g.any(event.mask) in resets]
        behaviour.memory = _after_calls(x, it, f"after {it.name}", g.any(g.or_(*callers)))
    return last.happened(invariant)


def _log_last_accesses(last: LastIteration) -> None:
    """Logs accesses of each lane's last iteration as if they stood behind the loop, where the other side may have them.

    The source gains such an entry for each access. The target trades one for each access that it makes only then.
    """
    x, it, log = last.x, last.it, last.x.behaviour.log
    body = log[len(it.before.log) :]
    if any(isinstance(entry, Order | Reset) for entry in (*body, *it.memory_steps)):
        return
    moved = [entry for entry in body if isinstance(entry, Access) and entry.scope == it.name]
    if x.side == "target":
        moved = [access for access in moved if access.stores and not may_stay(x.g, it, access.mask)]
        log[len(it.before.log) :] = [entry for entry in body if entry not in moved]
    for access in moved:
        mask, origin, address = map(last.term, (access.mask, access.origin, access.address))
        value, epoch = access.value and last.term(access.value), it.before.memory.epoch
        log.append(access._replace(mask=mask, origin=origin, address=address, value=value, epoch=epoch, scope=x.scope))


def _after_calls(x: Executor, it: Iteration, name: str, happens: Term) -> Memory:
    """Any number of calls leave memory as one does, but for the epoch."""
    memory = it.before.memory
    epoch = x.g.ite(happens, x.symbol(f"{name} epoch", 32, each=False), memory.epoch)
    return Memory(epoch, (*memory.history, Reset(happens, PUBLIC, names.MEMORY, epoch)))


def _memory_at_a_call(x: Executor, it: Iteration) -> Memory:
    """Other lanes may have made their calls before, or not."""
    if not it.shape.origins:
        return it.before.memory
    return _after_calls(x, it, f"within {it.name}", x.symbol(f"{it.name} has called", 1, each=False))


def _last_stores(last: LastIteration) -> list[Write]:
    return [
        Write(last.term(s.mask), last.term(s.origin), last.term(s.address), last.value(s.value), last.term(s.wins))
        for s in last.it.memory_steps
        if isinstance(s, Write)
    ]


def _store_in_any_order(x: Executor, last: LastIteration) -> None:
    """Lanes that store in turn do what one store can do if any of them may win."""
    g, it, stores = x.g, last.it, _last_stores(last)
    winners: dict[object, Term] = {}
    for number, (step, store) in enumerate(zip(it.memory_steps, stores, strict=True)):
        # The cells of one store have one winner, and only in the target does its choice tell that they are one.
        assert isinstance(step, Write)
        if (key := step.wins if x.side == "target" else number) not in winners:
            winners[key] = wins = x.symbol(name := f"{it.name} winner {number}", 1, each=True)
            x.behaviour.choices.append(
                Choice(name, ChoiceKind("store", 1, each=True), store.address, wins, wins, x.scope)
            )
        x.behaviour.memory = x.behaviour.memory.then(store._replace(wins=winners[key]))
    # Here a later store wins over an earlier one, but in the loop that depends on which lane left first.
    k, x.mask = g.lane(1), it.entry.guard.mask
    for a, b in permutations(stores, 2):
        same = g.and_(within(g, a.origin, g.at(b.origin, k)), g.eq(a.address, g.at(b.address, k)))
        x.stop_if("cutoff", g.and_(a.mask, g.any(g.and_(g.ne(k, g.lane()), g.at(b.mask, k), same), 1)), "", None)
