"""Atomic and volatile accesses, for every front end. They are observations, named by operation, scope and ordering.

The source may take on a stronger ordering or a wider scope, and may leave its updates to one lane (see `aggregation`).
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise, product
from typing import TYPE_CHECKING

from smtsem.errors import Unsupported
from smtsem.ir import flow, values
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir.builder import Builder
from smtsem.ir.integers import ATOMIC_UPDATES
from smtsem.ir.memory import PRIVATE
from smtsem.ir.problem import Problem
from smtsem.lowering.barriers import narrow_to_fences, spell_scope
from smtsem.records import dataclass

if TYPE_CHECKING:
    from smtsem.lowering.memory.pointers import Pointers

UPDATES = (
    *("xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "fadd", "fsub", "fmax", "fmin"),
    *("uinc_wrap", "udec_wrap", "usub_cond", "usub_sat", "fmaximum", "fminimum"),
)
"""The operations of `atomicrmw`, in the order in which MLIR numbers them."""

_RELAXED = ("", "unordered", "monotonic")
_IMPLIED = {
    "": ("",),
    "unordered": ("", "unordered"),
    "monotonic": _RELAXED,
    "acquire": (*_RELAXED, "acquire"),
    "release": (*_RELAXED, "release"),
    "acq_rel": (*_RELAXED, "acquire", "release", "acq_rel"),
    "seq_cst": (*_RELAXED, "acquire", "release", "acq_rel", "seq_cst"),
}
"""What each ordering guarantees (LangRef, "Atomic Memory Ordering Constraints")."""
_NESTED_SCOPES = (
    ("singlethread", "wavefront", "workgroup", "cluster", "agent", ""),
    ("singlethread", "block", "cluster", "device", ""),
)
"""From narrow to wide, as in AMDGPUUsage and NVPTXUsage."""


@dataclass(frozen=True, slots=True)
class Atomic:
    """One access, in LangRef's terms."""

    operation: str
    """load, store, cmpxchg or one of `UPDATES`."""
    ordering: str = "monotonic"
    """Empty for a volatile access that is not atomic."""
    scope: str = ""
    """The syncscope, which is empty for the whole system."""
    failure: str = ""
    """The ordering of a cmpxchg that fails."""
    volatile: bool = False
    weak: bool = False
    promises: frozenset[str] = frozenset()
    """Metadata that narrows where the access works. A target may drop it, but not add it."""
    size: int = 0
    """In bytes. `access` fills it in."""

    def name(self, type_: ir.Type) -> str:
        is_update = self.operation in UPDATES
        flags = {"atomic": self.ordering and self.operation in ("load", "store"), "volatile": self.volatile}
        words = ["atomicrmw" if is_update else self.operation, *[flag for flag, given in flags.items() if given]]
        words += ["weak" if self.weak else "", self.operation if is_update else "", spell_scope(self.scope)]
        return " ".join(filter(None, [*words, self.ordering, self.failure, str(type_)]))

    @property
    def orders_all(self) -> bool:
        """Whether no access moves across it. The model says so of every observation."""
        last = self.failure or self.ordering
        return not self.scope.startswith("singlethread") and last in ("acquire", "acq_rel", "seq_cst")

    def implies(self, other: Atomic) -> bool:
        """Whether this is the same access as `other`, with an ordering and a scope that are no weaker."""
        return (
            (self.operation, self.size) == (other.operation, other.size)
            and all(theirs in _IMPLIED[ours] for ours, theirs in zip(self._orderings, other._orderings, strict=True))
            and (not other.ordering or _includes(self.scope, other.scope))
            and self.volatile >= other.volatile
            and self.weak == other.weak
        )

    @property
    def _orderings(self) -> tuple[str, str]:
        return self.ordering, self.failure


def _includes(wide: str, narrow: str) -> bool:
    return wide == narrow or any(
        narrow in scopes and wide in scopes[scopes.index(narrow) :] for scopes in _NESTED_SCOPES
    )


def access(
    b: Builder,
    memory: Pointers,
    atomic: Atomic,
    pointer: n.Value,
    operands: Sequence[n.Value],
    type_: ir.Type,
    size: int,
    align: int,
) -> n.Value:
    """Accesses `size` bytes that hold a `type_`. Returns the old value, for a cmpxchg with its flag.

    `operands` are none for a load, the expected and the new value for a cmpxchg, and otherwise one.
    """
    stores = atomic.operation != "load"
    memory.expose(b, pointer, size, align, writes=stores)
    for operand in operands:
        memory.escape(b, operand)
    b.emit(n.Touch(pointer.parts[2], pointer.scalar, size, align, stores, atomic=bool(atomic.ordering)))
    result = {"store": ir.VOID, "cmpxchg": ir.Struct((type_, ir.I1))}.get(atomic.operation, type_)
    dests = tuple(n.Var(leaf.width) for leaf in ir.leaves(result))
    orders = atomic.ordering not in _RELAXED
    effect = n.Effect("access", atomic.operation, not atomic.orders_all, atomic.promises, orders)
    memory.atomics[atomic.name(type_)] = replace(atomic, size=size)
    b.emit(n.Observe(atomic.name(type_), (pointer, *operands), dests, False, True, True, effect))
    leaves = [
        memory.from_integer(b, n.Value(ir.I64, (dest,)), leaf.space)
        if isinstance(leaf, ir.Pointer)
        else n.Value(leaf, (dest,))
        for leaf, dest in zip(ir.leaves(result), dests, strict=True)
    ]
    if atomic.operation == "cmpxchg":  # It succeeds if it finds what it expects, though a weak one may fail even then.
        success = values.icmp(b, "eq", leaves[0], operands[0])
        leaves[1] = values.integer(b, "and", success, leaves[1]) if atomic.weak else success
    return values.aggregate(result, leaves)


def compare_sides(problem: Problem, memory: Pointers) -> None:
    """Keeps a counterexample from resting on how coarse observations are, and checks the target's promises."""
    for function in {problem.source, problem.target}:
        narrow_to_fences(function)
    before, after = _Side(problem.source), _Side(problem.target)
    unordered = {name for name, each in memory.atomics.items() if each.ordering == "unordered" and not each.volatile}
    if any(seen.name in unordered for seen in before.observations) and before.outline != after.outline:
        for side in (before, after):
            side.doubt(unordered, "LLVM may move, merge or delete an unordered access like a plain one")
    if not any(seen.effect.kind != "call" for seen in after.observations):
        return
    after.doubt(_unpaired_stronger(before, after, memory.atomics), "an atomic or a fence may stand for weaker ones")
    _strengthen_source(before, after, memory.atomics)
    reordered = _may_have_crossed(before, after)
    for block in after.blocks():
        instrs: list[n.Instr] = []
        for instr in block.instrs:
            if isinstance(instr, n.Observe):
                doubts = [*_changed_atomics(instr, before), *_respelled(instr, before, after)]
                if reordered and instr.effect.weak and not _goes_with_a_barrier(instr, block):
                    doubts.append(f"LLVM may move some accesses across {instr.name}")
                instrs += [n.Doubt(n.TRUE, why, loc=instr.loc) for why in doubts]
            instrs.append(instr)
        block.instrs = instrs
    _tell_promises_apart(before, after, memory.atomics)


def aggregate(problem: Problem, memory: Pointers) -> Problem:
    """Where one lane of the target makes the updates of several, the source gets to do the same."""
    if problem.source is problem.target or not any(each.operation in UPDATES for each in memory.atomics.values()):
        return problem
    from smtsem.lowering import aggregation
    from smtsem.lowering.memory.spaces import Kind

    spaces = memory.spaces
    has_fences = any(seen.effect.kind == "fence" for seen in _Side(problem.source).observations)

    def obstacle(update: n.Observe) -> str:
        atomic, (pointer, operand) = memory.atomics[update.name], update.args
        assert isinstance(pointer.type, ir.Pointer)
        kind = spaces.kind(pointer.type.space)
        # PTX's atom is undefined on local memory, and a kernel is handed none.
        is_public = kind is Kind.GENERIC and (problem.source.kernel or spaces.architecture == "nvptx")
        if atomic.operation not in ATOMIC_UPDATES or not isinstance(operand.type, ir.Int):
            return f"for {atomic.operation} of {operand.type}"
        if problem.sharing.has_helper_lanes:
            return "in a pixel shader, whose helper lanes make no update"
        if not is_public and kind not in (Kind.GLOBAL, Kind.SHARED):
            return "through a pointer that may be to each lane's private memory"
        # AMDGPU waits and invalidates caches for a whole wave (AMDGPUUsage, "Memory Model").
        if spaces.architecture != "amdgpu" and (atomic.ordering not in _RELAXED or has_fences):
            return "where the update or a fence has to order each lane's own accesses"
        return ""

    return aggregation.aggregate(problem, obstacle, lambda update: memory.atomics[update.name].volatile)


def _strengthen_source(before: _Side, after: _Side, atomics: Mapping[str, Atomic]) -> None:
    """Gives an access of the source the target's ordering and scope, if those are stronger. That only removes runs."""

    def is_stronger(new: n.Observe, old: n.Observe) -> bool:
        shapes = [([arg.type for arg in each.args[1:]], [dest.width for dest in each.dests]) for each in (old, new)]
        return shapes[0] == shapes[1] and atomics[new.name].implies(atomics[old.name])

    for operation in dict.fromkeys(atomic.operation for atomic in atomics.values()):
        theirs, ours = ([each for each in side.accesses(operation) if each.name in atomics] for side in (before, after))
        if len(theirs) == len(ours) and all(map(is_stronger, ours, theirs)):
            pairs = list(zip(theirs, ours, strict=True))
        else:  # They are not in one order, so only an access that the target lacks is given another name.
            kept = {each.name for each in ours}
            pairs = [(old, new) for old, new in product(theirs, ours) if old.name not in kept]
        for old, new in pairs:
            if old not in ours and is_stronger(new, old):
                old.name = new.name


def _unpaired_stronger(before: _Side, after: _Side, atomics: Mapping[str, Atomic]) -> Iterator[str]:
    """The target's accesses and fences that may replace weaker ones, where `_strengthen_source` may not see which."""
    known = dict(atomics)
    for scope, ordering in product(chain(*_NESTED_SCOPES), _IMPLIED):
        known[" ".join(filter(None, ["fence", spell_scope(scope), ordering]))] = Atomic("fence", ordering, scope)
    old, new = (Counter(seen.name for seen in side.observations if seen.name in known) for side in (before, after))
    for name in new:
        ours = known[name]
        alike = [other for other in new if known[other].operation == ours.operation]
        for lost in old:
            if not ours.implies(theirs := replace(known[lost], weak=ours.weak and known[lost].weak)):
                continue
            is_paired = len(alike) == 1 and ours.operation != "fence" and theirs == known[lost]
            if new[name] > old[name] and lost != name and not is_paired:
                yield from alike
    if old != new:  # InstCombine deletes a fence beside one that is no weaker.
        for block in before.blocks():
            steps = (instr for instr in block.instrs if not isinstance(instr, n.Sync | n.Note))
            for a, b in pairwise(steps):
                if isinstance(a, n.Observe) and isinstance(b, n.Observe) and a.effect.kind == b.effect.kind == "fence":
                    for kept, gone in ((a.name, b.name), (b.name, a.name)):
                        if kept == gone or (kept in known and gone in known and known[kept].implies(known[gone])):
                            yield kept


def _tell_promises_apart(before: _Side, after: _Side, atomics: dict[str, Atomic]) -> None:
    """A promise that only some of the source's like observations make becomes part of the name, on both sides.

    The target can then make it only where the source does.
    """
    for name in dict.fromkeys(seen.name for seen in after.observations if seen.effect.promises):
        theirs, ours = ([seen for seen in side.observations if seen.name == name] for side in (before, after))
        made = {seen: seen.effect.promises for seen in (*theirs, *ours)}
        if len(theirs) == len(ours) and all(made[new] <= made[old] for old, new in zip(theirs, ours, strict=True)):
            made |= {old: made[new] for old, new in zip(theirs, ours, strict=True) if old not in ours}
        granted = [made[old] for old in theirs]
        everywhere = frozenset.intersection(*granted or [frozenset()])
        if all(made[new] <= everywhere for new in ours):
            continue
        for seen, promises in made.items():
            seen.name = " ".join([name, *sorted(promises - everywhere)])
            if name in atomics:
                atomics[seen.name] = atomics[name]
        if granted != [made[new] for new in ours]:  # Names that differ may only mean that a promise was dropped.
            why = f"the target's {name} may make a promise where the source's does not"
            after.doubt([seen.name for seen in ours], why)


def _may_have_crossed(before: _Side, after: _Side) -> bool:
    """Whether both sides have the same observations, and an access has left its place between two of them."""
    old, new = ([seen.name for seen in side.observations] for side in (before, after))
    if old != new:
        return set(old) == set(new) and bool(before.places or after.places)
    return bool(before.places - after.places)


class _Side:
    def __init__(self, function: n.Function) -> None:
        self._function = function
        self.instrs = list(flow.walk(flow.instructions(function.body)))
        self.observations = [instr for instr in self.instrs if isinstance(instr, n.Observe)]

    def blocks(self) -> Iterator[n.Block]:
        callees = (instr.function for instr in self.instrs if isinstance(instr, n.Call))
        for function in dict.fromkeys([self._function, *callees]):
            yield from () if function.library else flow.blocks(function.body)

    def doubt(self, names: Iterable[str], why: str) -> None:
        """No run that makes one of these observations is a counterexample."""
        doubted = set(names)
        for block in self.blocks() if doubted else ():
            for seen in [instr for instr in block.instrs if isinstance(instr, n.Observe) and instr.name in doubted]:
                block.instrs.insert(block.instrs.index(seen), n.Doubt(n.TRUE, why, loc=seen.loc))

    @property
    def outline(self) -> list[list[str]]:
        """The observations, loads and stores of each block."""
        kinds = n.Observe | n.Load | n.Store
        return [
            [each.name if isinstance(each, n.Observe) else "" for each in block.instrs if isinstance(each, kinds)]
            for block in self.blocks()
        ]

    def accesses(self, *operations: str) -> list[n.Observe]:
        return [
            seen for seen in self.observations if seen.effect.kind == "access" and seen.effect.operation in operations
        ]

    def negates(self, operand: n.Operand) -> bool:
        """Whether the operand is computed as `0 - x`."""
        subtractions = (instr for instr in self.instrs if isinstance(instr, n.Op) and instr.op == "sub")
        return any(instr.dest is operand and instr.args[0] == n.Const(operand.width, 0) for instr in subtractions)

    @property
    def places(self) -> Counter[tuple[int, bool]]:
        """The accesses outside allocas: how many observations precede each in the text, and whether it stores."""
        found: Counter[tuple[int, bool]] = Counter()
        passed = 0
        for instr in self.instrs:
            passed += isinstance(instr, n.Observe)
            if isinstance(instr, n.Load | n.Store) and not _is_private(instr.origin):
                found[passed, isinstance(instr, n.Store)] += 1
        return found


def _is_private(origin: n.Operand) -> bool:
    return isinstance(origin, n.Const) and not (origin.bits or 0) & ~PRIVATE


def _goes_with_a_barrier(fence: n.Observe, block: n.Block) -> bool:
    """A fence beside a barrier orders no less than the two together."""
    beside = (instr.effect.kind for instr in block.instrs if isinstance(instr, n.Observe))
    return fence.effect.kind == "fence" and not {"barrier", "named barrier"}.isdisjoint(beside)


def _changed_atomics(ours: n.Observe, source: _Side) -> Iterator[str]:
    like = [theirs for theirs in source.observations if theirs.name == ours.name]
    if like and (added := ours.effect.promises.difference(*[theirs.effect.promises for theirs in like])):
        raise Unsupported(f"{min(added)} in the target alone", ours.loc)
    if ours.effect.kind != "access" or not (updates := source.accesses(*UPDATES)):
        return
    operation, mergeable = ours.effect.operation, any("volatile" not in theirs.name.split() for theirs in updates)
    # AMDGPU's atomic expansion makes `add 0` or a load of an update that changes nothing.
    is_idle = operation == "load" or _changes_nothing(ours)
    was_idle = any(_changes_nothing(theirs) and theirs.effect.operation != operation for theirs in updates)
    if (is_idle and was_idle and not like) or (
        operation in UPDATES and not like and _is_canonical(operation, ours.args[1])
    ):
        yield "LLVM spells alike the atomic operations that change nothing, or that leave one value"
    if mergeable and operation == "cmpxchg" and not source.accesses("cmpxchg"):
        yield "a loop of cmpxchg may do the work of an atomicrmw"


def _respelled(ours: n.Observe, source: _Side, target: _Side) -> Iterator[str]:
    """The ways in which this access of the target may do the work of other accesses of the source."""
    operation = ours.effect.operation
    if ours.effect.kind != "access" or "volatile" in ours.name.split():
        return
    old, new = (sum(seen.name == ours.name for seen in side.observations) for side in (source, target))
    if new < old and operation in UPDATES:
        yield "one atomic update may do the work of several"
    if new > old and operation in ("add", "sub"):
        for theirs in source.accesses("sub" if operation == "add" else "add"):
            x, y = theirs.args[1].scalar, ours.args[1].scalar
            are_opposite = isinstance(x, n.Const) and isinstance(y, n.Const) and _add_up_to_zero(x, y)
            if are_opposite or source.negates(x) or target.negates(y):
                yield "an atomic add may stand for a sub of the negated operand"
    if new > old and operation in ("load", "store"):
        kind = n.Load if operation == "load" else n.Store
        if sum(isinstance(each, kind) for each in target.instrs) < sum(
            isinstance(each, kind) for each in source.instrs
        ):
            yield f"an atomic {operation} may stand for a plain one"


def _changes_nothing(access: n.Observe) -> bool:
    if access.effect.operation not in ("add", "sub", "or", "xor"):
        return False
    return all(isinstance(part, n.Const) and part.bits == 0 for part in access.args[1].parts)


def _add_up_to_zero(x: n.Const, y: n.Const) -> bool:
    return ((x.bits or 0) + (y.bits or 0)) % (1 << x.width) == 0


def _is_canonical(operation: str, operand: n.Value) -> bool:
    """Whether InstCombine makes this of other operations: `or 0` of `add 0`, or `xchg 0` of `and 0`."""
    if not isinstance(operand.scalar, n.Const):
        return False
    sign, bits = 1 << operand.scalar.width - 1, operand.scalar.bits
    if operation == "xchg":
        return isinstance(operand.type, ir.Float) or bits in (0, sign, sign - 1, 2 * sign - 1)
    return (operation, bits) in (("or", 0), ("fadd", sign))
