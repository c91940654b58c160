"""Metadata and attributes that promise that accesses do not alias. None of them helps a proof.

A counterexample is doubtful if the source's may exclude it. The target's are listed as an assumption.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from math import gcd
from typing import NamedTuple

from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.program import Program
from smtsem.frontends.llvm.roots import ALLOCA, UNKNOWN
from smtsem.ir.types import Pointer
from smtsem.lowering.memory.objects import CONSTANT_SPACE, PRIVATE_SPACE

Path = tuple[tuple[s.Node, int], ...]
"""The types that hold an accessed scalar, outermost first, with its offset in each; then the more general types."""

_MAX_PATH = 64


class Tagged(NamedTuple):
    """Some bytes that are accessed with a !tbaa tag."""

    instr: s.Instruction
    pointer: s.Operand
    span: range
    path: Path
    roots: frozenset[str]
    writes: bool


def _number(item: s.Metadata) -> int:
    return item.bits if isinstance(item, s.Operand) else 0


def _path(tag: s.Node) -> Path:
    node, offset = (
        (tag.items[0], _number(tag.items[2])) if tag.items[2:] and isinstance(tag.items[0], s.Node) else (tag, 0)
    )
    path = [(node, offset)]
    while len(path) < _MAX_PATH:
        fields = zip(node.items[1::2], [*map(_number, node.items[2::2]), 0], strict=False)
        inside = [(field, start) for field, start in fields if isinstance(field, s.Node) and start <= offset]
        if not inside:
            break
        node, offset = inside[-1][0], offset - inside[-1][1]
        path.append((node, offset))
    return tuple(path)


def _tagged(program: Program) -> Iterator[Tagged]:
    for function, instr in program.instructions():
        tags: list[tuple[range, s.Metadata]] = []
        if "!tbaa" in instr.metadata and instr.opcode in ("load", "store"):
            size = program.module.layout.store_size(instr.type if instr.opcode == "load" else instr.operands[0].type)
            tags = [(range(size), instr.metadata["!tbaa"])]
        elif "!tbaa" in instr.metadata and instr.operands[2:]:
            tags = [(range(instr.operands[2].bits), instr.metadata["!tbaa"])]
        elif node := instr.metadata.get("!tbaa.struct"):
            fields = zip(map(_number, node.items[::3]), map(_number, node.items[1::3]), node.items[2::3], strict=False)
            tags = [(range(start, start + size), tag) for start, size, tag in fields]
        for pointer, access in program.public_accesses(function, instr) if tags else ():
            roots = program.roots(function).of(pointer) if function is program.entry else frozenset({UNKNOWN})
            for span, tag in tags:
                if isinstance(tag, s.Node):
                    yield Tagged(instr, pointer, span, _path(tag), roots - {ALLOCA}, access == "write")


def _may_meet(program: Program, first: frozenset[str], second: frozenset[str]) -> bool:
    entry = program.entry
    apart = {
        param.name for param, stated in zip(entry.params, entry.interface.params, strict=True) if "noalias" in stated
    }
    return any(
        p == q or UNKNOWN in (p, q) or not (p in apart or q in apart or p[0] == q[0] == "@")
        for p in first
        for q in second
    )


class Typing:
    """The accesses that !tbaa keeps apart although their pointers may meet.

    A run respects the tags if memory can be given a type at each address that all of those accesses agree with. A
    counterexample has to supply that typing, as a shared unknown that numbers one of `paths` for each `granule`.
    """

    def __init__(self, program: Program) -> None:
        tagged = list(_tagged(program))
        kinds = dict.fromkeys((access.path, access.roots, access.writes) for access in tagged)
        clashing = set()
        for one, other in combinations(kinds, 2):
            unrelated = one[0][0] not in other[0] and other[0][0] not in one[0]
            if unrelated and (one[2] or other[2]) and _may_meet(program, one[1], other[1]):
                clashing |= {one, other}
        self.accesses: dict[s.Instruction, list[Tagged]] = {}
        self.granule = 0
        for access in tagged:
            if (access.path, access.roots, access.writes) in clashing:
                self.accesses.setdefault(access.instr, []).append(access)
                self.granule = gcd(self.granule, access.span.start, len(access.span), access.instr.align)
        self.paths = list(dict.fromkeys(kind[0] for kind in kinds if kind in clashing))

    def suitable(self, access: Tagged) -> list[int]:
        """The numbers of the types through which this access is allowed."""
        return [number for number, path in enumerate(self.paths) if access.path[0] in path]


def claims_invariance(instr: s.Instruction) -> bool:
    """Whether a load claims that nothing writes its bytes, outside the address space where nothing can."""
    tag = instr.metadata.get("!tbaa")
    claims = "!invariant.load" in instr.metadata or (tag is not None and len(tag.items) == 4 and _number(tag.items[3]))
    return bool(claims) and instr.opcode == "load" and instr.operands[0].type != Pointer(CONSTANT_SPACE)


def has_scopes(program: Program) -> bool:
    """Whether it has !noalias, or what inlining turns into that."""
    inner = (function for function in program.bodies if function is not program.entry)
    return any("noalias" in stated for function in inner for stated in function.interface.params) or any(
        "!noalias" in instr.metadata for _, instr in program.instructions()
    )


def excludes_spaces(instr: s.Instruction) -> bool:
    """Whether it has !noalias.addrspace for more than allocas, which no atomic in the model can reach anyway."""
    node = instr.metadata.get("!noalias.addrspace")
    return node is not None and [_number(item) for item in node.items] != [PRIVATE_SPACE, PRIVATE_SPACE + 1]


def assumptions(source: Program, target: Program, target_writes: bool) -> list[str]:
    """What a proof takes on trust of the target. Raises `Unsupported` for scopes that come from nowhere."""
    if not target_writes:
        return []
    if has_scopes(target) and not has_scopes(source):
        raise target.module.unsupported("noalias scopes in the target alone", target.entry.at)
    instructions = [instr for _, instr in target.instructions() if instr.metadata]
    trusted = {
        "!tbaa": bool(Typing(target).accesses),
        "!noalias": has_scopes(target),
        "!noalias.addrspace": any(map(excludes_spaces, instructions)),
        "!invariant.load": any(map(claims_invariance, instructions)),
        "!amdgpu.noclobber": any("!amdgpu.noclobber" in instr.metadata for instr in instructions),
    }
    kinds = [kind for kind, present in trusted.items() if present]
    return [f"the target's aliasing metadata is true ({', '.join(kinds)})"] if kinds else []
