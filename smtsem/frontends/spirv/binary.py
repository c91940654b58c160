"""Disassembles a SPIR-V binary into the text that spirv-as reads (SPIR-V 1.6, "Physical Layout")."""

from __future__ import annotations

import math
import re
import struct
from collections import deque
from collections.abc import Iterator, Sequence

from smtsem.errors import InputError
from smtsem.frontends.spirv import grammar
from smtsem.frontends.spirv.grammar import Operand

MAGIC = 0x07230203
_HEADER_WORDS = 5
_FLOATS = {16: ("e", 5, 10), 32: ("f", 8, 23), 64: ("d", 11, 52)}
"""By width: the format for `struct`, and the bits of the exponent and of the fraction."""


class _Id(int):
    """An operand that is printed by name."""


Token = _Id | str


def to_text(data: bytes, name: str) -> str:
    order = "<" if int.from_bytes(data[:4], "little") == MAGIC else ">"
    if len(data) % 4 or len(data) < 4 * _HEADER_WORDS:
        raise InputError(f"{name} is a SPIR-V binary that is cut short")
    words = struct.unpack(f"{order}{len(data) // 4}I", data)
    decoder, at = _Decoder(), _HEADER_WORDS
    while at < len(words):
        count = words[at] >> 16
        try:
            if not 0 < count <= len(words) - at:
                raise ValueError("has the wrong length")
            decoder.add(words[at] & 0xFFFF, deque(words[at + 1 : at + count]))
        except (ValueError, IndexError) as error:
            why = error if isinstance(error, ValueError) else "has too few operands"
            raise InputError(f"{name} is not valid SPIR-V: the instruction at word {at} {why}") from None
        at += count
    return f"; SPIR-V\n; Version: {words[1] >> 16 & 0xFF}.{words[1] >> 8 & 0xFF}\n" + "".join(decoder.lines())


class _Decoder:
    def __init__(self) -> None:
        self._grammar = grammar.core()
        self._instructions: list[tuple[_Id | None, str, list[Token]]] = []
        self._numbers: dict[int, tuple[str, int]] = {}
        """For a scalar type, and for each value of one: `int`, `uint` or `float`, and the width."""
        self._glsl: set[int] = set()
        self._names: dict[int, str] = {}
        self._taken: set[str] = set()

    def add(self, opcode: int, words: deque[int]) -> None:
        """An opcode that is newer than the grammar keeps its words, and is refused by the reader."""
        entry = self._grammar.instructions.get(opcode)
        if entry is None:
            self._instructions.append((None, f"OpUnknown{opcode}", list(map(str, words))))
            return
        kinds = [operand.kind for operand in entry.operands]
        number = self._numbers.get(words[0]) if words else None
        tokens = list(self._operands(entry.operands, words, number))
        if words:
            raise ValueError("has too many operands")
        result = _Id(tokens.pop(kinds.index("IdResult"))) if "IdResult" in kinds else None
        self._instructions.append((result, entry.name, tokens))
        if result is not None and number and "IdResultType" in kinds:
            self._numbers[result] = number
        self._learn(result or 0, entry.name, tokens)

    def _learn(self, result: int, opcode: str, tokens: list[Token]) -> None:
        match opcode, tokens:
            case "OpName", [target, text]:
                self._name(int(target), str(text)[1:-1].partition("(")[0])
            case "OpExtInstImport", ['"GLSL.std.450"']:
                self._glsl.add(result)
            case "OpExtInst", [_, imported, number, *_] if imported in self._glsl and int(number) in grammar.glsl():
                tokens[2] = grammar.glsl()[int(number)].name
            case "OpTypeInt" | "OpTypeFloat", [width, *rest]:
                kind = "float" if opcode == "OpTypeFloat" else "uint" if rest == ["0"] else "int"
                self._numbers[result] = kind, int(width)
                self._name(result, kind if width == "32" else f"{kind}{width}")
            case "OpTypeBool" | "OpTypeVoid" | "OpConstantTrue" | "OpConstantFalse", _:
                self._name(result, opcode[-5:].lstrip("et").lower())
            case "OpTypeVector", [element, count]:
                self._name(result, f"v{count}{self._spell(element)[1:]}")
            case "OpTypePointer", [storage, pointee]:
                self._name(result, f"ptr_{storage}_{self._spell(pointee)[1:]}")
            case "OpConstant", [type_, value]:
                self._name(result, f"{self._spell(type_)[1:]}_{str(value).replace('-', 'n')}")

    def _name(self, target: int, wanted: str) -> None:
        name = re.sub(r"(?a)\W", "_", wanted[:80])
        if name and target not in self._names:
            while name in self._taken or name[0].isdigit():
                name = f"_{name}" if name[0].isdigit() else f"{name}_{target}"
            self._names[target] = name
            self._taken.add(name)

    def _spell(self, token: Token) -> str:
        return f"%{self._names.get(token) or int(token)}" if isinstance(token, _Id) else token

    def lines(self) -> Iterator[str]:
        for result, opcode, tokens in self._instructions:
            start = "" if result is None else f"{self._spell(result)} = "
            yield f"{start:>15}{' '.join([opcode, *map(self._spell, tokens)])}\n"

    def _operands(
        self, operands: Sequence[Operand], words: deque[int], number: tuple[str, int] | None
    ) -> Iterator[Token]:
        for kind, quantifier in operands:
            if not quantifier or words:
                yield from self._operand(kind, words, number)
            while quantifier == "*" and words:
                yield from self._operand(kind, words, number)

    def _operand(self, name: str, words: deque[int], number: tuple[str, int] | None) -> Iterator[Token]:
        """`number` is the type of the instruction's first operand, which says how long its literals are."""
        kind = self._grammar.kinds[name]
        if kind.category == "Id":
            yield _Id(words.popleft())
        elif name == "LiteralString":
            yield _string(words)
        elif name in ("LiteralContextDependentNumber", "PairLiteralIntegerIdRef"):
            yield _number(words, number)
            yield from self._operands([Operand(base) for base in kind.bases[1:]], words, number)
        elif name == "LiteralSpecConstantOpInteger":
            if (entry := self._grammar.instructions.get(words.popleft())) is None:
                raise ValueError("names an unknown operation")
            yield entry.name.removeprefix("Op")
            yield from self._operands(entry.operands[2:], words, None)
        elif kind.category == "Literal":
            yield str(words.popleft())
        elif kind.category == "Composite":
            yield from self._operands([Operand(base) for base in kind.bases], words, number)
        else:
            word = words.popleft()
            is_mask = kind.category == "BitEnum" and word
            chosen = [1 << bit for bit in range(32) if word >> bit & 1] if is_mask else [word]
            unknown = [Operand("LiteralInteger", "*")]
            entries = [kind.enumerants.get(each, grammar.Entry(f"{name}{each}", unknown)) for each in chosen]
            yield "|".join(entry.name for entry in entries)
            yield from self._operands([operand for entry in entries for operand in entry.operands], words, number)


def _string(words: deque[int]) -> str:
    data = bytearray(words.popleft().to_bytes(4, "little"))
    while 0 not in data[-4:]:
        data += words.popleft().to_bytes(4, "little")
    text = data.partition(b"\0")[0].decode(errors="replace").replace("\r\n", "\n")
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def _number(words: deque[int], number: tuple[str, int] | None) -> str:
    if number is None or not 0 < number[1] <= 64 or (number[0] == "float" and number[1] not in _FLOATS):
        raise ValueError("has a literal of no known type")
    kind, width = number
    bits = (words.popleft() | (words.popleft() << 32 if width > 32 else 0)) % (1 << width)
    if kind != "float":
        return str(bits - (1 << width) if kind == "int" and bits >> width - 1 else bits)
    code, exponent, fraction = _FLOATS[width]
    (value,) = struct.unpack(f"<{code}", bits.to_bytes(width // 8, "little"))
    if math.isfinite(value):
        return value.hex() if width == 16 else f"{value:.{9 if width == 32 else 17}g}"
    # spirv-as takes an infinity or a NaN as a hexadecimal float whose exponent is one past the largest.
    digits = f"{bits % (1 << fraction) << -fraction % 4:0{(fraction + 3) // 4}x}"
    return f"{'-' * (bits >> width - 1)}0x1.{digits}p+{1 << exponent - 1}"
