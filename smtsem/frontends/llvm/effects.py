"""Checks a defined function against what its attributes promise about its own body."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from smtsem.frontends.llvm import attributes, target
from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.callees import Callees
from smtsem.frontends.llvm.program import TRANSFERS, Program, accesses
from smtsem.frontends.llvm.roots import ALLOCA, UNKNOWN, constant_offset
from smtsem.ir.types import Pointer
from smtsem.lowering import intrinsic_names

_CONSTANT_SPACES = (4, 6)
_MAX_INITIALIZED = 1 << 16

Effect = tuple[str, str]
"""A root (see `Roots`) or one of the three below, and what is done with it."""

_INACCESSIBLE, _OTHER, _INTRINSIC = "inaccessiblemem", "other", "intrinsic"


class Breach(NamedTuple):
    """An instruction may break a promise. If it is `certain` to, that is UB."""

    why: str
    certain: bool = False


class Effects:
    def __init__(self, program: Program, callees: Callees) -> None:
        self._program = program
        self._callees = callees
        self._summaries: dict[s.Function, set[Effect]] = {}

    def breaches(self, function: s.Function) -> dict[s.Instruction, Breach]:
        found: dict[s.Instruction, Breach] = {}
        stated = target.promises(self._program.module, function)
        limited = attributes.memory_effects(stated) != attributes.EFFECTS
        if limited or any(name == "nosync" or name.startswith('"amdgpu-no-') for name in stated):
            for instr in self._program.bodies[function].instructions:
                if breach := self.breach(function, instr, stated):
                    found[instr] = breach
        for param, param_attributes in zip(function.params, function.interface.params, strict=True):
            if ranges := attributes.initialized_ranges(param_attributes):
                why = f"initializes on {param.name}, which the body does not plainly keep"
                found |= dict.fromkeys(self._uninitialized(function, param.name, ranges), Breach(why))
        return found

    def breach(self, function: s.Function, instr: s.Instruction, stated: s.Attributes) -> Breach | None:
        """How an instruction of `function` may go against these attributes, of the function or of the call."""
        allowed, effects = attributes.memory_effects(stated), sorted(set(self._of(function, instr)))
        for root, access in effects:
            if root == _INTRINSIC:
                if access == "sync" and "nosync" in stated:
                    return Breach("nosync on code that synchronises")
                if (name := f'"amdgpu-no-{access.removeprefix("amdgcn.").replace(".", "-")}"') in stated:
                    return Breach(f"{name} on code that calls llvm.{access}")
            elif any((place, access) not in allowed for place in _places(root)):
                certain = instr.opcode == "store" and not any(kind == "write" for _, kind in allowed)
                certain = certain and self._program.roots(function).of(instr.operands[1]) == {root} != {UNKNOWN}
                return Breach(
                    f"a {access} that the attribute memory(...) {'forbids' if certain else 'may forbid'}", certain
                )
        return None

    def _summary(self, function: s.Function) -> set[Effect]:
        if function not in self._summaries:
            instructions = self._program.bodies[function].instructions
            self._summaries[function] = {effect for instr in instructions for effect in self._of(function, instr)}
        return self._summaries[function]

    def _of(self, function: s.Function, instr: s.Instruction) -> Iterator[Effect]:
        program, stem = self._program, intrinsic_names.stem(instr.callee)
        through = accesses(instr)
        if program.is_synchronising(instr):
            if not instr.detail.endswith(("monotonic", "unordered")) and "singlethread" not in instr.detail:
                yield _INTRINSIC, "sync"
            if not through and stem != "nvvm.bar.warp.sync":
                yield from ((UNKNOWN, access) for access in ("read", "write"))
        if stem:
            yield _INTRINSIC, stem
            if stem.startswith("nvvm.") and intrinsic_names.crosses_lanes(stem):
                yield _INACCESSIBLE, "write"
        if callee := program.definition(instr):
            arguments = {param.name: operand for param, operand in zip(callee.params, instr.operands, strict=False)}
            through = [(arguments[root], access) for root, access in self._summary(callee) if root in arguments]
            yield from (effect for effect in self._summary(callee) if effect[0] not in arguments)
        elif program.is_unknown_call(instr):
            unknown = self._callees[instr.callee]
            for access in ("read", "write"):
                yield from ((place, access) for place in (_OTHER, _INACCESSIBLE) if unknown.may(access, place))
                through += [
                    (operand, access)
                    for index, operand in enumerate(instr.operands)
                    if isinstance(operand.type, Pointer) and unknown.argument_may(index, access)
                ]
        for pointer, access in through:
            for root in program.roots(function).of(pointer):
                if root != ALLOCA and not (access == "read" and self._is_constant(pointer, root)):
                    yield root, access

    def _is_constant(self, pointer: s.Operand, root: str) -> bool:
        module = self._program.module
        in_space = isinstance(pointer.type, Pointer) and pointer.type.space in _CONSTANT_SPACES
        return (in_space and module.triple.startswith("amdgcn")) or (
            root in module.globals and module.globals[root].kind == "constant"
        )

    def _uninitialized(self, function: s.Function, param: str, ranges: list[range]) -> list[s.Instruction]:
        """The returns that may come before all those bytes are written through `param`, and the reads that may."""
        body, low = self._program.bodies[function], min(span.start for span in ranges)

        def bits(span: range) -> int:
            start, stop = (min(max(bound - low, 0), _MAX_INITIALIZED) for bound in (span.start, span.stop))
            return (1 << max(stop, start)) - (1 << start)

        everything = (
            sum(map(bits, ranges)) | (max(span.stop for span in ranges) - low > _MAX_INITIALIZED) << _MAX_INITIALIZED
        )
        # A back edge brings nothing new: fewer bytes are missing at the end of an iteration than at its start.
        missing = dict.fromkeys(body.blocks, 0) | {body.order[0].name: everything}
        found = []
        for block in body.order:
            left = missing[block.name]
            for instr in block.instructions:
                read, written = self._touched(function, instr, param)
                if left and (instr.opcode == "ret" or read is None or any(left & bits(span) for span in read)):
                    found.append(instr)
                for span in written:
                    left &= ~bits(span)
            for name in block.successors:
                missing[name] |= left
        return found

    def _touched(
        self, function: s.Function, instr: s.Instruction, param: str
    ) -> tuple[list[range] | None, list[range]]:
        """The bytes at `param` that an instruction reads (None: any), and those that it surely writes."""
        program, layout = self._program, self._program.module.layout
        size: int | None = None
        if instr.opcode in ("load", "store") and not instr.flags:
            size = layout.store_size(instr.type if instr.opcode == "load" else instr.operands[0].type)
        elif (
            intrinsic_names.stem(instr.callee) in TRANSFERS and instr.operands[2:] and instr.operands[2].kind == "bits"
        ):
            size = instr.operands[2].bits
        uses = [(pointer, access, [range(size)] if size is not None else None) for pointer, access in accesses(instr)]
        if instr.call and not intrinsic_names.stem(instr.callee):
            declared = program.module.functions.get(instr.callee)
            for index, (pointer, stated) in enumerate(zip(instr.operands, instr.call.interface.params, strict=True)):
                stated = stated | (declared.interface.params[index] if declared and declared.params[index:] else {})
                spans = attributes.initialized_ranges(stated)
                uses += (
                    [(pointer, "write", spans)]
                    if spans or not attributes.may_access(stated, "read")
                    else [(pointer, "read", None)]
                )
        read: list[range] = []
        written: list[range] = []
        for pointer, access, spans_ in uses:
            if param not in program.roots(function).of(pointer):
                continue
            base, offset = constant_offset(pointer, program.bodies[function], layout)
            if base.name == param and spans_ is not None:
                (read if access == "read" else written).extend(range(offset + r.start, offset + r.stop) for r in spans_)
            elif access == "read" or instr.flags:
                return None, []
        return read, written


def _places(root: str) -> tuple[str, ...]:
    if root == UNKNOWN:
        return "argmem", "other"
    return ("argmem",) if root[0] == "%" else (root,) if root == _INACCESSIBLE else ("other",)
