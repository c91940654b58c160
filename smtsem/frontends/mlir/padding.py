"""Recognises an `undef` that only pads a small value to a word, as the lowering of `amdgpu.dpp` does.

The checker can only approximate `undef`. If no bit of one is ever looked at, any value will do in its place.
"""

from __future__ import annotations

from collections import defaultdict

from smtsem.frontends.mlir import types as t
from smtsem.frontends.mlir.operation import Literal, Operation
from smtsem.frontends.mlir.scanner import integer_value
from smtsem.ir.types import Int


class Padding:
    """Names may repeat in separate regions. They are then taken for one value, which errs on the safe side."""

    def __init__(self, function: Operation) -> None:
        self._users: dict[str, list[tuple[Operation, int]]] = defaultdict(list)
        self._definitions: dict[str, list[Operation]] = defaultdict(list)
        for op in function.walk():
            passed = [name for successor in op.successors for name in successor.operands]
            for position, name in enumerate([*op.operands, *passed]):
                self._users[name.text].append((op, position))
            for name in [*op.results, *(arg for region in op.regions for block in region for arg in block.arguments)]:
                self._definitions[name.text].append(op)
        for block in function.regions[0]:
            for name in block.arguments:
                self._definitions[name.text].append(function)

    def is_never_seen(self, undef: Operation) -> bool:
        """Follows the bits that are undef, as a mask, until each has been overwritten or cut off."""
        work, seen = [(undef, -1)], set()
        while work:
            op, bits = work.pop()
            for user, position in (use for name in op.results for use in self._users[name.text]):
                left = self._passed_on(user, position, bits)
                if left is None:
                    return False
                if left and (user, left) not in seen:
                    seen.add((user, left))
                    work.append((user, left))
        return True

    def _passed_on(self, op: Operation, position: int, bits: int) -> int | None:
        """The bits of the result that are undef, or None if the operation may do more than move them."""
        result = op.result_types[0] if len(op.result_types) == 1 else None
        if op.name in ("llvm.bitcast", "rocdl.update.dpp"):
            return bits
        if op.name == "llvm.trunc" and isinstance(result, Int):
            flags = op.attributes.get("overflowFlags")
            plain = flags is None or (isinstance(flags, Literal) and flags.numbers == ("0",))
            return bits & (1 << result.width) - 1 if plain else None
        if op.name == "llvm.insertelement" and position == 0 and isinstance(result, t.Vector):
            index = self._constant(op.operands[-1].text)
            if isinstance(result.element, Int) and index is not None and 0 <= index < min(result.size, 64):
                return bits & ~((1 << result.element.width) - 1 << index * result.element.width)
        return None

    def _constant(self, name: str) -> int | None:
        match self._definitions[name]:
            case [Operation(name="llvm.mlir.constant", attributes={"value": Literal((number,))})]:
                return integer_value(number)
        return None
