"""A function's blocks, checked as LLVM's verifier would: names, types of uses, phis and dominance."""

from __future__ import annotations

from collections import defaultdict

from smtsem.errors import did_you_mean
from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.lexer import File
from smtsem.ir.graph import ControlFlowGraph


class Body:
    def __init__(self, function: s.Function, blocks: list[s.Block], file: File) -> None:
        self._file = file
        self.blocks: dict[str, s.Block] = {}
        self.definitions: dict[str, s.Instruction] = {}
        self.home: dict[s.Instruction, s.Block] = {}
        self.users: dict[str, list[s.Instruction]] = defaultdict(list)
        """For each value, an entry for each use in a block that can be reached."""
        self._check_names(function, blocks)
        # Successors are searched from the last, which leaves the first of them first in the order.
        self.graph = ControlFlowGraph(blocks[0], lambda block: [self.blocks[name] for name in block.successors[::-1]])
        self.order = self.graph.order
        """The blocks that can be reached. Each comes after those that dominate it."""
        self.instructions = [instr for block in self.order for instr in block.instructions]
        self._check_phis(blocks)
        self._check_dominance()
        self.back_edges = self.graph.retreating_edges
        """Every cycle has one, also if it is no natural loop."""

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

    def _check_dominance(self) -> None:
        for instr in self.instructions:
            for position, use in enumerate(instr.inputs):
                if use.kind != "local":
                    continue
                is_phi = instr.opcode == "phi"
                block = self.blocks[instr.labels[position].name] if is_phi else self.home[instr]
                if block not in self.graph:
                    continue
                self.users[use.name].append(instr)
                if (definition := self.definitions.get(use.name)) is None:
                    continue
                home = self.home[definition]
                if home is block:
                    available = is_phi or definition.at < instr.at
                else:
                    available = home in self.graph and self.graph.dominates(home, block)
                if not available:
                    line = self._file.locate(definition.at).line
                    message = f"{use.name} is not defined on every path to this use"
                    raise self._file.error(message, use.at, f"its definition, on line {line}, must dominate the use")


def _same(first: s.Operand, second: s.Operand) -> bool:
    alike = (first.kind, first.name, first.bits) == (second.kind, second.name, second.bits)
    return alike and all(map(_same, first.members, second.members))
