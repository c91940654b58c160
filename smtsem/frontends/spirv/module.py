"""The sections of a SPIR-V module, indexed. What an instruction means is asked only when a function uses it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import field
from functools import cached_property

from smtsem.errors import InputError, Location, Source, Unsupported
from smtsem.frontends.spirv.assembly import Instruction, parse
from smtsem.records import dataclass

TERMINATORS = ("Branch", "BranchConditional", "Switch", "Return", "ReturnValue", "Unreachable")
_COMMENTARY = {
    *("Nop", "Capability", "Extension", "SourceExtension", "ModuleProcessed", "TypeForwardPointer"),
    *("Source", "SourceContinued", "Line", "NoLine"),
}
"""Capabilities and extensions only allow instructions, each of which is read or refused by itself."""
_INERT = ("UserSemantic", "HlslSemanticGOOGLE", "UserTypeGOOGLE", "CounterBuffer", "HlslCounterBufferGOOGLE")
"""The decorations that are for reflection."""
_DEBUG_LINE, _DEBUG_SOURCE = ("DebugLine", "103"), ("DebugSource", "35")

Decorations = dict[str, list[str]]


@dataclass(eq=False)
class Block:
    label: Instruction
    instructions: list[Instruction] = field(default_factory=list)


@dataclass(eq=False)
class Function:
    header: Instruction
    parameters: list[Instruction] = field(default_factory=list)
    blocks: dict[str, Block] = field(default_factory=dict)

    @property
    def instructions(self) -> Iterator[Instruction]:
        return (instruction for block in self.blocks.values() for instruction in block.instructions)


class Module:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.instructions = parse(source)
        self.definitions: dict[str, Instruction] = {}
        self.globals: dict[str, Instruction] = {}
        self.functions: dict[str, Function] = {}
        self.entry_points: list[Instruction] = []
        self.modes: dict[str, list[Instruction]] = defaultdict(list)
        self.memory_model: list[str] = ["Logical", "GLSL450"]
        self.unknown: Instruction | None = None
        """An instruction outside the functions that defines nothing, and so may bear on anything."""
        self.places: dict[Instruction, Location] = {}
        """Where instructions come from, if the module holds that text."""
        self._names: dict[tuple[str, int | None], str] = {}
        self._decorations: dict[tuple[str, int | None], Decorations] = defaultdict(dict)
        self._texts: dict[str, str] = {}
        self._sources: dict[str, Source] = {}
        self._read()

    def _read(self) -> None:
        function: Function | None = None
        block: Block | None = None
        place: Location | None = None
        for each in self.instructions:
            if each.result and self.definitions.setdefault(each.result, each) is not each:
                raise InputError(f"{each.result} is defined twice", each.loc)
            if each.opcode in _COMMENTARY or self._is_non_semantic(each):
                place = self._debug(each, place)
            elif function is None and each.opcode == "Function":
                function = self.functions[each.result] = Function(each)
            elif function is None:
                self._declare(each)
            elif each.opcode == "FunctionEnd":
                function, block, place = None, None, None
            elif each.opcode == "Label":
                block = function.blocks[each.result] = Block(each)
            elif block is not None:
                block.instructions.append(each)
                if place:
                    self.places[each] = place
            elif each.opcode == "FunctionParameter":
                function.parameters.append(each)
            else:
                raise each.invalid("is not inside a block")
        if function:
            raise function.header.invalid("has no OpFunctionEnd")

    def _declare(self, each: Instruction) -> None:
        match each.opcode:
            case "Name":
                self._names[each.operands[0], None] = each.string(each.take(2)[1])
            case "MemberName":
                self._names[each.operands[0], each.integer(each.operands[1])] = each.string(each.take(3)[2])
            case "Decorate" | "DecorateId" | "DecorateString" | "DecorateStringGOOGLE":
                self._decorate(each, each.at_least(2)[0], None, each.operands[1:])
            case "MemberDecorate" | "MemberDecorateString" | "MemberDecorateStringGOOGLE":
                self._decorate(each, each.at_least(3)[0], each.integer(each.operands[1]), each.operands[2:])
            case "GroupDecorate":
                group, *targets = each.at_least(1)
                for name, operands in list(self._decorations[group, None].items()):
                    for target in targets:
                        self._decorate(each, target, None, [name, *operands])
            case "EntryPoint":
                each.string(each.at_least(3)[2])
                self.entry_points.append(each)
            case "ExecutionMode" | "ExecutionModeId":
                self.modes[each.at_least(2)[0]].append(each)
            case "MemoryModel":
                self.memory_model = [word.removesuffix("KHR") for word in each.take(2)]
            case _ if each.result:
                self.globals[each.result] = each
            case _:
                self.unknown = self.unknown or each

    def _decorate(self, each: Instruction, target: str, member: int | None, words: list[str]) -> None:
        name = words[0].removesuffix("EXT") if words[0] == "NonUniformEXT" else words[0]
        if name not in _INERT and self._decorations[target, member].setdefault(name, words[1:]) != words[1:]:
            raise each.invalid(f"gives {target} a second {name}")

    def _is_non_semantic(self, each: Instruction) -> bool:
        """SPV_KHR_non_semantic_info: these can be removed with no effect."""
        is_extended = each.opcode.startswith("ExtInst") and len(each.operands) > 2
        return is_extended and self.imported(each.operands[1]).startswith(("NonSemantic.", "OpenCL.DebugInfo."))

    def imported(self, id_: str) -> str:
        """The name of an extended instruction set."""
        found = self.definitions.get(id_)
        return found.string(found.take(1)[0]) if found and found.opcode == "ExtInstImport" else ""

    def _debug(self, each: Instruction, place: Location | None) -> Location | None:
        """Takes note of source text, and gives the place of the instructions that follow."""
        match each.opcode, each.operands:
            case "Source", [_, _, file, text]:
                self._texts[file] = each.string(text)
            case "SourceContinued", [text] if self._texts:
                self._texts[next(reversed(self._texts))] += each.string(text)
            case "ExtInst", [_, _, name, file, text] if name in _DEBUG_SOURCE and self._is_debug_info(each):
                self._texts[file] = self._word(text, "String")
            case "ExtInst", [_, _, name, source, line, *_] if name in _DEBUG_LINE and self._is_debug_info(each):
                files = self.definitions[source].operands[3:4] if source in self.definitions else []
                return self._place("".join(files), self._word(line, "Constant"))
            case "Line", [file, line, _]:
                return self._place(file, line)
            case "NoLine", _:
                return None
        return place

    def _is_debug_info(self, each: Instruction) -> bool:
        return self.imported(each.operands[1]) == "NonSemantic.Shader.DebugInfo.100"

    def _word(self, id_: str, opcode: str) -> str:
        found = self.definitions.get(id_)
        if not found or found.opcode != opcode or not found.operands:
            return ""
        return found.string(found.operands[-1]) if opcode == "String" else found.operands[-1]

    def _place(self, file: str, line: str) -> Location | None:
        if not self._texts.get(file) or not re.fullmatch(r"[1-9][0-9]{0,8}", line):
            return None
        if file not in self._sources:  # glslang may start the text with its own options.
            text = re.sub(r"\A(?:// OpModuleProcessed .*\n)+#line 1\n", "", self._texts[file])
            self._sources[file] = Source(self._word(file, "String") or self.source.name, text)
        return Location(self._sources[file], int(line))

    # Queries

    def find(self, id_: str, user: Instruction) -> Instruction:
        if id_ not in self.definitions:
            raise user.invalid(f"uses {id_[:40]}, which is not defined" if id_[0] == "%" else f"needs an id, not {id_}")
        return self.definitions[id_]

    def name(self, id_: str, member: int | None = None) -> str:
        """The debug name, if any. glslang adds the types of a function's parameters to it."""
        return self._names.get((id_, member), "").partition("(")[0]

    def decoration(self, id_: str, name: str, member: int | None = None) -> list[str] | None:
        return self._decorations.get((id_, member), {}).get(name)

    def number(self, id_: str, name: str, member: int | None = None) -> int | None:
        """The operand of a decoration such as Offset."""
        found = self.decoration(id_, name, member)
        if found is not None and not re.fullmatch(r"0|[1-9][0-9]{0,9}|0x[0-9a-fA-F]{1,8}", " ".join(found)):
            raise InputError(f"the decoration {name} of {id_} needs one number", self.definitions[id_].loc)
        return None if found is None else int(found[0], 0)

    def decorations(self, owner: Instruction, known: Collection[str], member: int | None = None) -> Decorations:
        """All the decorations of something that is used. The caller gives a meaning to those that are `known`."""
        found = self._decorations.get((owner.result, member), {})
        for name in found:
            if name not in known:
                raise Unsupported(f"the decoration {name} on {owner.result}", owner.loc)
        return found

    def reached(self, function: Function) -> list[Instruction]:
        """The function's instructions and its callees', then the declarations that these use."""
        found: list[Instruction] = []
        seen = dict.fromkeys([function.header.result])
        work = list(seen)
        work += [each for mode in self.modes.get(work[0], ()) for each in mode.operands[2:] if each in self.globals]
        work += [each for each in self.globals if self.decoration(each, "BuiltIn") == ["WorkgroupSize"]]
        for id_ in work:
            callee = self.functions.get(id_)
            for each in [callee.header, *callee.parameters, *callee.instructions] if callee else [self.globals[id_]]:
                found.append(each)
                for operand in each.operands:
                    if operand not in seen and (operand in self.globals or operand in self.functions):
                        seen[operand] = None
                        work.append(operand)
        return found

    @cached_property
    def fingerprint(self) -> list[tuple[str | int, ...]]:
        """Equal for two modules that differ only in how their ids are spelled."""
        numbers: dict[str, int] = {}
        return [
            tuple(numbers.setdefault(word, len(numbers)) if word[:1] == "%" else word for word in words)
            for words in ((each.result, each.opcode, *each.operands) for each in self.instructions)
        ]
