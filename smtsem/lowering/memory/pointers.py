"""LLVM's pointers, lowered onto `Load`, `Store`, `Assume` and `Shared`. docs/memory.md states the model."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from math import gcd

from smtsem.errors import Unsupported
from smtsem.ir import memory, values
from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder, variables
from smtsem.ir.problem import Problem
from smtsem.ir.types import I1, I8, Int, Pointer, Scalar, Type, Vector, element_type, leaves, with_element
from smtsem.lowering import atomics
from smtsem.lowering.memory import accesses, addressing, escapes, objects, pending
from smtsem.lowering.memory.mem2reg import Alloca, promote
from smtsem.lowering.memory.objects import Address, word
from smtsem.lowering.memory.pending import Lifetime, Pending, Transfer, defer
from smtsem.lowering.memory.variables import Variables

MAX_COPY = 1024
"""The most bytes that one memcpy or memset may move."""

_ANYTHING: frozenset[escapes.Effect] = frozenset({"read", "written", "captured"})


@dataclass(slots=True)
class _Frame:
    """What `seal` needs to know about one function."""

    allocas: dict[n.Operand, Alloca] = field(default_factory=dict)
    limits: list[escapes.Limit] = field(default_factory=list)


def _space(pointer: n.Value) -> int:
    type_ = element_type(pointer.type)
    assert isinstance(type_, Pointer)
    return type_.space


def _each(element: Scalar, scalar: Callable[..., Sequence[n.Operand]], *args: n.Value) -> n.Value:
    """Applies `scalar` to the parts of each element in turn."""
    rows = zip(*(arg.members for arg in args), strict=True)
    parts = (part for row in rows for part in scalar(*(part for member in row for part in member.parts)))
    return n.Value(with_element(args[0].type, element), tuple(parts))


class Pointers:
    """One for each `Problem`, shared by both sides; the source is built first.

    Call `seal` on each function, which must be in SSA form, before it is finished, and `finish` on the problem.
    `widths` gives the bits of a pointer by address space, where that is not 64.
    """

    def __init__(self, widths: Mapping[int, int] | None = None) -> None:
        self._widths = widths or {}
        self._frames: dict[Builder, _Frame] = {}
        self._noalias: dict[Hashable, int] = {}
        self._variables = Variables()
        self._effects = escapes.Effects()
        self._allocas = 0
        self._escaped = 0

    def _frame(self, b: Builder) -> _Frame:
        return self._frames.setdefault(b, _Frame())

    def _width(self, b: Builder, space: int) -> int:
        self._frame(b)
        width = self._widths.get(space, 64)
        if width != 64 and (width != 32 or not 0 < space < 256):
            raise Unsupported(f"{width}-bit pointers in address space {space}", b.loc)
        return width

    def _narrow(self, b: Builder, space: int) -> int | None:
        return space if self._width(b, space) < 64 else None

    # Where pointers come from

    def argument(
        self, b: Builder, index: Hashable, address: n.Operand, space: int, noalias: bool = False, kernel: bool = False
    ) -> n.Value:
        """An argument of the outermost function. Both sides know it by `index`."""
        if index not in self._noalias:
            taken = sum(map(bool, self._noalias.values()))
            self._noalias[index] = 1 << 32 + taken if noalias else 0
            if self._noalias[index] & ~objects.NOALIAS:
                raise Unsupported(f"more than {taken} noalias arguments", b.loc)
        elif noalias and not self._noalias[index]:
            raise Unsupported("noalias on an argument of the target alone", b.loc)
        # The host cannot name a workgroup's shared memory, so a kernel's generic pointers are global.
        origin = objects.regions(1 if kernel and space == 0 else space)
        if self._noalias[index] and space != objects.CONSTANT_SPACE:
            origin = self._noalias[index]
        flat = addressing.from_bits(b, addressing.to_bits(b, address, self._width(b, space)), space)
        return n.Value(Pointer(space), (flat, flat, word(origin)))

    def null(self, b: Builder, space: int) -> n.Value:
        flat = addressing.from_bits(b, n.Const(self._width(b, space), 0), space)
        return n.Value(Pointer(space), (flat, flat, word(objects.regions(space))))

    def zero(self, b: Builder, type_: Type) -> n.Value:
        """A value of any type with all bits clear."""
        zeros = (self.null(b, x.space) if isinstance(x, Pointer) else values.constant(x, 0) for x in leaves(type_))
        return values.aggregate(type_, zeros)

    def variable(
        self,
        b: Builder,
        name: str,
        space: int,
        size: int | None,
        align: int,
        constant: bool = False,
        contents: Sequence[int | None] | None = None,
        unnamed: bool = False,
    ) -> n.Value:
        """The address of a global. `contents` are the bytes of a constant's initialiser, with None for poison.

        A constant whose address is `unnamed` may share it with another.
        """
        narrow = self._width(b, space) < 64
        found = self._variables.address(b, name, space, narrow, size, align, constant, contents, unnamed)
        return n.Value(Pointer(space), tuple(found))

    def alloca(self, b: Builder, size: int, align: int, space: int = 0) -> n.Value:
        self._allocas += 1
        if max(size, align) > objects.MAX_ALLOCA:
            raise Unsupported(f"an alloca of more than {objects.MAX_ALLOCA} bytes", b.loc)
        if self._allocas >= objects.MAX_OBJECTS:
            raise Unsupported(f"more than {objects.MAX_OBJECTS - 1} allocas", b.loc)
        base = objects.known_base(size, self._allocas, self._narrow(b, space) or objects.PRIVATE_SPACE, align)
        origin = word(1 << 48 + self._allocas % 16)
        pointer = Address(objects.known_start(b, base, origin), base, origin)
        self._frame(b).allocas[base] = Alloca(pointer, size, align)
        b.emit(Lifetime(base, None))
        return n.Value(Pointer(space), tuple(pointer))

    def lifetime(self, b: Builder, pointer: n.Value, alive: bool) -> None:
        flat, base, _ = pointer.parts
        if flat == addressing.POISON:
            return
        alloca = self._frame(b).allocas.get(base)
        if not alloca or not isinstance(base, n.Const) or flat != alloca.pointer.flat:
            raise Unsupported("a lifetime marker on something other than an alloca", b.loc)
        b.emit(Lifetime(base, alive))

    # Arithmetic

    def gep(
        self, b: Builder, pointer: n.Value, steps: Sequence[tuple[n.Operand, int]], flags: Collection[str] = ()
    ) -> n.Value:
        """Each step is an index and its scale in bytes. `flags` are among inbounds, nusw and nuw."""
        space = _space(pointer)
        width, scales = self._width(b, space), [scale for _, scale in steps]

        def lower(*args: n.Operand) -> list[n.Operand]:
            return [addressing.gep(b, Address(*args[:3]), space, width, zip(args[3:], scales, strict=True), flags)]

        flat = defer(b, lower, [*pointer.parts, *(index for index, _ in steps)], [64])
        return n.Value(pointer.type, (*flat, *pointer.parts[1:]))

    def cast(self, b: Builder, pointer: n.Value, space: int) -> n.Value:
        old, new = self._narrow(b, _space(pointer)), self._narrow(b, space)

        def scalar(*parts: n.Operand) -> Sequence[n.Operand]:
            if old == new:
                return parts
            return *defer(b, lambda *args: [addressing.cast(b, Address(*args), old, new)], parts, [64]), *parts[1:]

        return _each(Pointer(space), scalar, pointer)

    def to_integer(self, b: Builder, pointer: n.Value, type_: Int, exposes: bool = True) -> n.Value:
        self.escape(b, pointer, captures=exposes)
        width = self._width(b, _space(pointer))
        bits = _each(Int(width), lambda flat, *_: [addressing.to_bits(b, flat, width)], pointer)
        return values.resize(b, "zext", bits, type_)

    def from_integer(self, b: Builder, value: n.Value, space: int) -> n.Value:
        def scalar(bits: n.Operand) -> Sequence[n.Operand]:
            flat = addressing.from_bits(b, bits, space)
            return flat, flat, word(objects.FORGED)

        return _each(Pointer(space), scalar, values.resize(b, "zext", value, Int(self._width(b, space))))

    def compare(self, b: Builder, predicate: str, p: n.Value, q: n.Value, flags: Collection[str] = ()) -> n.Value:
        space = _space(p)
        width = self._width(b, space)

        def lower(*args: n.Operand) -> list[n.Operand]:
            return [addressing.compare(b, predicate, Address(*args[:3]), Address(*args[3:]), space, width, flags)]

        return _each(I1, lambda *parts: defer(b, lower, parts, [1]), p, q)

    # Accesses

    def _check(self, b: Builder, pointer: n.Value, size: int, align: int, writes: bool) -> None:
        space = _space(pointer)
        width = self._width(b, space)
        defer(b, lambda *args: accesses.check(b, Address(*args), space, width, size, align, writes), pointer.parts)
        b.emit(escapes.Use(pointer.parts[1], frozenset({"written" if writes else "read"}), certain=True))

    def _size(self, b: Builder, leaf: Scalar) -> int:
        return (self._width(b, leaf.space) if isinstance(leaf, Pointer) else leaf.width + 7) // 8

    def _spans(self, b: Builder, type_: Type, offsets: Sequence[int] | None) -> list[range]:
        """The bytes of each leaf. Without `offsets`, the leaves follow one another."""
        spans: list[range] = []
        for index, leaf in enumerate(leaves(type_)):
            first = offsets[index] if offsets else spans[-1].stop if spans else 0
            if spans and first < spans[-1].stop:
                raise Unsupported("an aggregate in memory that holds a vector of part-byte elements", b.loc)
            spans.append(range(first, first + self._size(b, leaf)))
        return spans

    def _transfer(self, b: Builder, pointer: n.Value, align: int, span: range, value: n.Value, stores: bool) -> None:
        flat, base, origin = pointer.parts
        at = Address(objects.plus(b, flat, span.start), base, origin)
        b.emit(Transfer(at, value, len(span), gcd(align, span.start), stores))

    def load(
        self, b: Builder, pointer: n.Value, type_: Type, align: int, offsets: Sequence[int] | None = None
    ) -> n.Value:
        """`offsets` has the byte offset of each leaf."""
        if packed := _packed(type_):
            return values.bitcast(b, self.load(b, pointer, packed, align), type_)
        spans = self._spans(b, type_, offsets)
        if spans:
            self._check(b, pointer, spans[-1].stop, align, writes=False)
        parts: list[n.Operand] = []
        for leaf, span in zip(leaves(type_), spans, strict=True):
            value = b.fresh(leaf if isinstance(leaf, Pointer) else Int(8 * len(span)))
            self._transfer(b, pointer, align, span, value, stores=False)
            parts += value.parts if isinstance(leaf, Pointer) else [accesses.unpad(b, value.scalar, leaf.width)]
        return n.Value(type_, tuple(parts))

    def store(
        self, b: Builder, pointer: n.Value, value: n.Value, align: int, offsets: Sequence[int] | None = None
    ) -> None:
        if packed := _packed(value.type):
            value, offsets = values.bitcast(b, value, packed), None
        spans = self._spans(b, value.type, offsets)
        if spans:
            self._check(b, pointer, spans[-1].stop, align, writes=True)
        end = 0
        for leaf, span in zip(values.scalars(value), spans, strict=True):
            if gap := range(end, span.start):
                b.emit(n.Undef(padding := n.Var(8 * len(gap)), f"{len(gap)} bytes of padding"))
                self._transfer(b, pointer, align, gap, n.Value(Int(padding.width), (padding,)), stores=True)
            if not isinstance(leaf.type, Pointer):
                leaf = n.Value(Int(8 * len(span)), (accesses.pad(b, leaf.scalar),))
            self._transfer(b, pointer, align, span, leaf, stores=True)
            end = span.stop

    def copy(
        self,
        b: Builder,
        dest: n.Value,
        source: n.Value,
        size: int,
        dest_align: int = 1,
        source_align: int = 1,
        may_overlap: bool = False,
    ) -> None:
        """memcpy or memmove. It goes byte by byte, because each byte is poison or not by itself."""
        if _copies(b, size):
            contents = self.load(b, source, Vector(I8, size), source_align)
            if not may_overlap:
                parts = [*dest.parts, *source.parts]
                defer(b, lambda *args: accesses.check_apart(b, size, Address(*args[:3]), Address(*args[3:])), parts)
            self.store(b, dest, contents, dest_align)

    def fill(self, b: Builder, dest: n.Value, byte: n.Operand, size: int, align: int = 1) -> None:
        if _copies(b, size):
            unit = gcd(size, align, 8)
            row = values.bitcast(b, n.Value(Vector(I8, unit), (byte,) * unit), Int(8 * unit))
            self.store(b, dest, n.Value(Vector(Int(8 * unit), size // unit), row.parts * (size // unit)), align)

    # What other code gets to see

    def expose(self, b: Builder, pointer: n.Value, size: int, align: int, writes: bool) -> None:
        """Comes before the `Observe` that stands for an atomic or volatile access."""
        self._check(b, pointer, size, align, writes)
        self._leak(b, pointer, True, "an atomic or volatile access to an alloca")

    def escape(
        self, b: Builder, value: n.Value, captures: bool = True, effects: Collection[escapes.Effect] | None = None
    ) -> None:
        """Other code learns the addresses in `value`, and with `captures`, may access memory through them.

        `effects` is all that it may do with them, if its own attributes say so.
        """
        if effects is None:
            effects = _ANYTHING if captures else {"captured"}
        for leaf in values.scalars(value):
            if isinstance(leaf.type, Pointer):
                self._leak(b, leaf, captures, "an alloca whose address escapes")
                b.emit(escapes.Use(leaf.parts[1], frozenset(effects), certain=False))

    def _leak(self, b: Builder, pointer: n.Value, captures: bool, why: str) -> None:
        def lower(origin: n.Operand) -> None:
            objects.decline(b, objects.unless_poison(b, origin, objects.reaches(b, origin, memory.PRIVATE)), why)
            if captures:
                self._escaped |= objects.NOALIAS & ((origin.bits or 0) if isinstance(origin, n.Const) else -1)

        self._frame(b)
        defer(b, lower, pointer.parts[2:])

    # Attributes

    def dereferenceable(
        self, b: Builder, pointer: n.Value, size: int, or_null: bool = False, writable: bool = False
    ) -> None:
        space = _space(pointer)
        null = self.null(b, space).scalar

        def lower(*args: n.Operand) -> None:
            at = Address(*args)
            valid = objects.within(b, objects.extent(b, at, space), at.flat, size)
            if writable:
                valid = objects.all_of(b, valid, objects.is_writable(b, at))
            if or_null:
                valid = objects.either(b, b.op("eq", 1, at.flat, null), valid)
            b.assume(valid, f"a pointer that is not dereferenceable({size})")

        defer(b, lower, pointer.parts)

    def aligned(self, b: Builder, pointer: n.Value, align: int) -> n.Operand:
        return objects.is_aligned(b, pointer.scalar, align)

    def limit(
        self, b: Builder, pointer: n.Value, reads: bool = True, writes: bool = True, captures: bool = True
    ) -> None:
        """What the function may do through a parameter: readonly, writeonly, readnone and captures(none)."""
        allowed = {"read": reads, "written": writes, "captured": captures}
        forbidden = frozenset(effect for effect in _ANYTHING if not allowed[effect])
        self._frame(b).limits.append(escapes.Limit(pointer.parts[1], forbidden))

    # Lowering

    def seal(self, b: Builder) -> None:
        """Promotes the function's allocas and lowers its pointer operations. Every block must have ended."""
        if b not in self._frames:
            return
        frame, blocks, aliases = self._frames[b], pending.ordered(b), pending.Aliases()
        if frame.allocas:
            promote(b, blocks, frame.allocas, aliases)
        pending.drop_trivial_phis(blocks, aliases)
        common = pending.Common(aliases)
        for block in blocks:
            common.enter(block)
            for instr in pending.rewriting(b, block):
                start = len(b.instrs)
                self._lower(b, instr, aliases)
                if isinstance(instr, Pending):
                    b.instrs[start:] = filter(common.is_new, b.instrs[start:])
        for block in blocks:
            aliases.apply(block.end)
        self._effects.enforce(b, blocks, frame.limits)
        pending.drop_dead_code(blocks)
        del self._frames[b]

    def _lower(self, b: Builder, instr: n.Instr, aliases: pending.Aliases) -> None:
        aliases.apply(instr)
        if isinstance(instr, Pending):
            aliases.update(zip(instr.dests, instr.lower(*instr.args) or (), strict=True))
        elif not isinstance(instr, Transfer):
            b.instrs.append(instr)
        elif instr.stores:
            self._write(b, instr, aliases)
        else:
            aliases.update(zip(variables(instr.value), self._read(b, instr).parts, strict=True))

    def _write(self, b: Builder, store: Transfer, aliases: pending.Aliases) -> None:
        value = store.value
        if isinstance(value.type, Pointer):
            with b.nested() as waiting:
                value = self.to_integer(b, value, Int(8 * store.size))
            for instr in waiting:
                self._lower(b, instr, aliases)
        b.emit(n.Store(value.scalar, store.pointer.origin, store.pointer.flat, store.align))

    def _read(self, b: Builder, load: Transfer) -> n.Value:
        value = n.Value(Int(8 * load.size), (self._variables.read(b, load.pointer, load.size, load.align),))
        return self.from_integer(b, value, load.value.type.space) if isinstance(load.value.type, Pointer) else value

    def finish(self, problem: Problem) -> Problem:
        """Adds what is known about the addresses of globals, and makes public the noalias memory that escapes."""
        assert not self._frames, "a function was not sealed"
        atomics.compare_sides(problem)
        escapes.publish(problem, self._escaped)
        return self._variables.constrain(problem)


def _packed(type_: Type) -> Int | None:
    """The integer that holds a vector whose elements are not whole bytes."""
    if isinstance(type_, Vector) and type_.element.width % 8:
        return Int(type_.element.width * type_.count)
    return None


def _copies(b: Builder, size: int) -> bool:
    if size > MAX_COPY:
        raise Unsupported(f"a memcpy or memset of more than {MAX_COPY} bytes", b.loc)
    return size > 0
