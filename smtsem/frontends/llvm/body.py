"""A function's blocks, checked as LLVM's verifier would: names, types of uses, phis and dominance."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from smtsem.errors import did_you_mean
from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.lexer import File


class Body:
    def __init__(self, function: s.Function, blocks: list[s.Block], file: File) -> None:
        self._file = file
        self.blocks: dict[str, s.Block] = {}
        self.definitions: dict[str, s.Instruction] = {}
        self.home: dict[s.Instruction, s.Block] = {}
        self.users: dict[str, list[s.Instruction]] = defaultdict(list)
        """For each value, an entry for each use in a block that can be reached."""
        self._check_names(function, blocks)
        self.order = self._reverse_postorder(blocks[0])
        """The blocks that can be reached. Each comes after those that dominate it."""
        self.instructions = [instr for block in self.order for instr in block.instructions]
        self._check_phis(blocks)
        self._spans = self._dominator_tree()
        self._check_dominance()
        self.back_edges = [
            (block, self.blocks[name])
            for block in self.order
            for name in block.successors
            if self.dominates(self.blocks[name], block)
        ]

    def dominates(self, first: s.Block, second: s.Block) -> bool:
        return self._spans[second].start in self._spans[first]

    def _check_names(self, function: s.Function, blocks: list[s.Block]) -> None:
        types = {param.name: param.type for param in function.params}

        def define(name: str, type_: s.Type, at: int) -> None:
            if name in types:
                raise self._file.error(f"{name} is defined twice", at)
            types[name] = type_

        for block in blocks:
            define(block.name, s.LABEL, block.at)
            self.blocks[block.name] = block
            for instr in block.instructions:
                self.home[instr] = block
                if instr.name:
                    define(instr.name, instr.type, instr.at)
                    self.definitions[instr.name] = instr
        for instr in self.home:
            for use in (*instr.inputs, *instr.labels):
                if use.kind != "local" or types.get(use.name) == use.type:
                    continue
                if use.name not in types:
                    raise self._file.error(f"{use.name} is not defined", use.at, did_you_mean(use.name, types))
                message = f"{use.name} has type {s.spell(types[use.name])}, not {s.spell(use.type)}"
                raise self._file.error(message, use.at)

    def _reverse_postorder(self, entry: s.Block) -> list[s.Block]:
        order, seen = [], {entry.name}
        path: list[tuple[s.Block, Iterator[str]]] = [(entry, reversed(entry.successors))]
        while path:
            name = next((name for name in path[-1][1] if name not in seen), None)
            if name is None:
                order.append(path.pop()[0])
            else:
                seen.add(name)
                path.append((self.blocks[name], reversed(self.blocks[name].successors)))
        return order[::-1]

    def _check_phis(self, blocks: list[s.Block]) -> None:
        predecessors = defaultdict(set)
        for block in blocks:
            for label in block.instructions[-1].labels:
                if label.name == blocks[0].name:
                    raise self._file.error("nothing may branch to the entry block", label.at)
                predecessors[label.name].add(block.name)
        for block in blocks:
            for position, phi in enumerate(block.instructions):
                if phi.opcode != "phi":
                    continue
                if position and block.instructions[position - 1].opcode != "phi":
                    raise self._file.error("a phi must come before the other instructions of its block", phi.at)
                incoming: dict[str, s.Operand] = {}
                for label, value in zip(phi.labels, phi.operands, strict=True):
                    if label.name not in predecessors[block.name]:
                        raise self._file.error(f"{label.name} does not branch to {block.name}", label.at)
                    if not _same(incoming.setdefault(label.name, value), value):
                        raise self._file.error(f"this phi has two values for {label.name}", value.at)
                if missing := predecessors[block.name] - incoming.keys():
                    raise self._file.error(f"this phi has no value for {min(missing)}", phi.at)

    def _dominator_tree(self) -> dict[s.Block, range]:
        """For each block, the numbers of those that it dominates (Cooper, Harvey and Kennedy's algorithm)."""
        rank = {block.name: index for index, block in enumerate(self.order)}
        edges = [(index, rank[name]) for index, block in enumerate(self.order) for name in block.successors]
        parent = {0: 0}
        changed = True
        while changed:
            changed = False
            for source, target in edges:
                first, second = source, parent.get(target, source)
                while first != second:
                    first, second = (parent[first], second) if first > second else (first, parent[second])
                changed |= parent.get(target) != first
                parent[target] = first
        sizes = [1] * len(rank)
        for index in range(len(rank) - 1, 0, -1):
            sizes[parent[index]] += sizes[index]
        starts, free = [0], [1]
        for index in range(1, len(rank)):
            starts.append(free[parent[index]])
            free[parent[index]] += sizes[index]
            free.append(starts[index] + 1)
        return {block: range(start, start + size) for block, start, size in zip(self.order, starts, sizes, strict=True)}

    def _check_dominance(self) -> None:
        for instr in self.instructions:
            for position, use in enumerate(instr.inputs):
                if use.kind != "local":
                    continue
                is_phi = instr.opcode == "phi"
                block = self.blocks[instr.labels[position].name] if is_phi else self.home[instr]
                if block not in self._spans:
                    continue
                self.users[use.name].append(instr)
                if (definition := self.definitions.get(use.name)) is None:
                    continue
                home = self.home[definition]
                if home is block:
                    available = is_phi or definition.at < instr.at
                else:
                    available = home in self._spans and self.dominates(home, block)
                if not available:
                    line = self._file.locate(definition.at).line
                    message = f"{use.name} is not defined on every path to this use"
                    raise self._file.error(message, use.at, f"its definition, on line {line}, must dominate the use")


def _same(first: s.Operand, second: s.Operand) -> bool:
    alike = (first.kind, first.name, first.bits) == (second.kind, second.name, second.bits)
    return alike and all(map(_same, first.members, second.members))
