"""The `.param` state space. A variable in it is cut wherever an access begins or ends, and each piece is a register."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from smtsem.errors import InputError, Unsupported
from smtsem.ir import types as ir
from smtsem.lowering.limits import MAX_MEMBERS
from smtsem.lowering.ptx import syntax as s
from smtsem.lowering.ptx.machine import Held, Machine

Parameter = s.Register | s.Variable
Bytes = Mapping[int, Held]
"""Values by their offset in bytes. What lies between them is padding."""

_ADDRESS_ARITHMETIC = ("mov", "add", "sub", "mad", "selp")


def size_of(parameter: Parameter) -> int:
    size = parameter.width // 8 if isinstance(parameter, s.Register) else parameter.size
    if not size or size > 8 * MAX_MEMBERS:
        raise Unsupported(f"the parameter {parameter.name}, which is a predicate, is too large or has no fixed size")
    if isinstance(parameter, s.Variable) and parameter.unsupported:
        raise Unsupported(parameter.unsupported, parameter.loc)
    return size


class Parameters:
    """`statements` are the function's, with a `Slice` in place of each mention of a `.param` variable."""

    def __init__(self, statements: Sequence[s.Statement]) -> None:
        instructions = [each for each in statements if isinstance(each, s.Instruction)]
        self._aliases = _aliases(instructions)
        self._cuts: dict[s.Variable, set[int]] = defaultdict(set)
        self._pieces: dict[s.Variable, dict[int, s.Register]] = {}
        for instruction in instructions:
            if access := self._access(instruction):
                self._cuts[access[0]].update(access[1])
        self.statements = [
            self._rewritten(each) if isinstance(each, s.Instruction) else each
            for each in statements
            if not (isinstance(each, s.Instruction) and any(register in self._aliases for register in each.written))
        ]

    def pieces(self, parameter: Parameter) -> dict[int, s.Register]:
        """By offset."""
        if isinstance(parameter, s.Register):
            return {0: parameter}
        if parameter not in self._pieces:
            cuts = sorted({0, size_of(parameter), *self._cuts[parameter]})
            self._pieces[parameter] = {
                start: s.Register(f"{parameter.name}+{start}" if cuts[2:] else parameter.name, 8 * (end - start))
                for start, end in pairwise(cuts)
            }
        return self._pieces[parameter]

    def _access(self, instruction: s.Instruction) -> tuple[s.Variable, range] | None:
        """The variable that an `ld.param` or `st.param` accesses, and the offsets that bound its elements."""
        modifiers = instruction.modifiers
        if instruction.opcode not in ("ld", "st") or not any(word.startswith("param") for word in modifiers):
            return None
        address = instruction.operands[instruction.opcode == "ld"] if len(instruction.operands) == 2 else None
        width = next((s.TYPES[word].width for word in modifiers if word in s.TYPES), 0)
        if not isinstance(address, s.Address) or width < 8:
            raise InputError(f"this is no valid {instruction.opcode}.param", instruction.loc)
        variable = self._aliases.get(address.base) if isinstance(address.base, s.Register) else address.base
        if not isinstance(variable, s.Variable) or variable.space != "param":
            raise Unsupported("an access to a parameter through a computed address", instruction.loc)
        count = next((int(word[1]) for word in modifiers if word in ("v2", "v4", "v8")), 1)
        bounds = range(address.offset, address.offset + count * width // 8 + 1, width // 8)
        if bounds[0] < 0 or bounds[-1] > size_of(variable):
            raise Unsupported(f"an access outside the parameter {variable.name}", instruction.loc)
        return variable, bounds

    def _slice(self, variable: s.Variable, start: int, end: int) -> s.Slice:
        return s.Slice(tuple(piece for offset, piece in self.pieces(variable).items() if start <= offset < end))

    def _rewritten(self, instruction: s.Instruction) -> s.Instruction:
        operands = list(instruction.operands)
        if access := self._access(instruction):
            slices = tuple(self._slice(access[0], start, end) for start, end in pairwise(access[1]))
            operands[instruction.opcode == "ld"] = s.Group("{", slices)
        elif instruction.opcode == "call":
            operands = [
                each._replace(items=tuple(map(self._whole, each.items))) if isinstance(each, s.Group) else each
                for each in operands
            ]
        if any(register in self._aliases for operand in operands for register in s.registers(operand)):
            raise Unsupported("the address of a parameter, other than to load from it", instruction.loc)
        return replace(instruction, operands=tuple(operands))

    def _whole(self, operand: s.Operand) -> s.Operand:
        if isinstance(operand, s.Variable) and operand.space == "param":
            return self._slice(operand, 0, size_of(operand))
        return operand


def _aliases(instructions: Sequence[s.Instruction]) -> dict[s.Register, s.Variable]:
    """The registers that only ever hold the address of a parameter."""
    definitions = Counter(register for each in instructions for register in each.written)
    found = {}
    for each in instructions:
        match each.operands:
            case (s.Register() as register, s.Variable(space="param") as variable):
                if str(each) in ("mov.b64", "mov.u64") and not each.guard and definitions[register] == 1:
                    found[register] = variable
    return found


def extract(m: Machine, held: Bytes, start: int, size: int) -> Held:
    """`size` bytes from `start` on. Padding holds some value."""
    pieces, at, end = [], start, start + size
    for offset, value in sorted(held.items()):
        low, high = max(offset, start), min(offset + value.bits.width // 8, end)
        if low < high:
            if at < low:
                pieces.append(Held(m.arbitrary(8 * (low - at))))
            below, above = low - offset, offset + value.bits.width // 8 - high
            pieces.append(m.split(value, [8 * part for part in (below, high - low, above) if part])[below > 0])
            at = high
    if at < end:
        pieces.append(Held(m.arbitrary(8 * (end - at))))
    return m.join(pieces)


def addresses(instructions: Iterable[s.Instruction]) -> dict[s.Register, int]:
    """The registers that seem to hold addresses, since an access or `cvta` depends on them through sums alone.

    Each comes with its state space: global if it is only ever used as such, and otherwise generic.

    PTX does not say which parameters are pointers. The guess only settles which object an access is within.
    """
    definitions: dict[s.Register, list[s.Instruction]] = defaultdict(list)
    work: list[tuple[s.Register, bool]] = []
    for instruction in instructions:
        for register in instruction.written:
            definitions[register].append(instruction)
        for operand in instruction.operands[1:] if instruction.opcode == "cvta" else instruction.operands:
            if isinstance(operand, s.Address) or instruction.opcode == "cvta":
                is_global = "global" in instruction.modifiers and "to" not in instruction.modifiers
                work += [(register, is_global) for register in s.registers(operand)]

    def is_address(operand: s.Operand, depth: int = 4) -> bool:
        if not isinstance(operand, s.Register):
            return isinstance(operand, s.Variable | s.Address)
        return depth > 0 and any(
            each.opcode == "cvta" or any(is_address(term, depth - 1) for term in _terms(each))
            for each in definitions[operand]
        )

    found: set[tuple[s.Register, bool]] = set()
    while work:
        register, is_global = work.pop()
        if (register, is_global) not in found and register.width == 64:
            found.add((register, is_global))
            for instruction in definitions[register]:
                terms = list(_terms(instruction))
                if instruction.opcode == "add" and any(map(is_address, terms)):
                    terms = list(filter(is_address, terms))
                work += [(each, is_global) for term in terms for each in s.registers(term)]
    return {register: s.SPACES["generic" if (register, False) in found else "global"] for register, _ in found}


def _terms(instruction: s.Instruction) -> Iterator[s.Operand]:
    """The operands that an address may come through."""
    opcode, sources = instruction.opcode, instruction.operands[1:]
    if opcode in _ADDRESS_ARITHMETIC:
        yield from sources[:1] if opcode == "sub" else sources[2:] if opcode == "mad" else sources[:2]
    elif opcode in ("ld", "st") and sources and not any(isinstance(each, s.Address) for each in instruction.operands):
        yield sources[0]


def type_of(parameter: Parameter, pointers: Mapping[int, int]) -> ir.Type:
    """The type that a parameter is given when no other language says.

    `pointers` has the space of each address, by offset.
    """
    size = size_of(parameter)
    if isinstance(parameter, s.Variable) and size == 8 and parameter.points_to:
        return ir.Pointer(s.SPACES[parameter.points_to])
    if isinstance(parameter, s.Variable) and parameter.element.width != 8 * size:
        unit = min(parameter.align, size & -size, 8)
        chunks = (
            ir.Pointer(pointers[at]) if unit == 8 and at in pointers else ir.Int(8 * unit)
            for at in range(0, size, unit)
        )
        return ir.Struct(tuple(chunks))
    if isinstance(parameter, s.Variable) and isinstance(parameter.element.ir, ir.Float):
        return parameter.element.ir
    return ir.Pointer(pointers[0]) if size == 8 and pointers else ir.Int(8 * size)
