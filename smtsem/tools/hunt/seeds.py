"""Mutates and reduces the user's own functions, a line at a time.

This works on the text as the tool prints it, and knows little syntax. The tool's verifier rejects what comes out wrong.
"""

from __future__ import annotations

import random
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from smtsem.records import dataclass
from smtsem.tools.hunt.generator import POISON_FLAGS, Generator
from smtsem.tools.hunt.program import instructions
from smtsem.tools.hunt.trees import filled

_HEADER = re.compile(r"( *)(?:define [^@]*|(?:func|gpu|llvm|spirv)\.func [^@]*)@([\w.$-]+)\(.*\{$")
_LOCAL = re.compile(r"\b(?:internal|private) [^@]*@")
_VALUE = r"%[\w.$-]+(?:#\d+)?"
_SCALAR = r"i\d+|f\d+|half|float|double|index"
_FLOATS = {"half": "f16", "float": "f32", "double": "f64"}
_NUMBER = re.compile(r"(?<![\w.#!%@$<\[(-])(?<!align )-?\d+(?![\w.]| x )")
_FAMILIES = [
    family.split()
    for family in (
        "add sub mul and or xor shl lshr ashr udiv urem",
        "addi subi muli andi ori xori shli shrui shrsi divui remui minui maxui minsi maxsi",
        "eq ne ult ule ugt uge slt sle sgt sge",
        "oeq olt oge une ord uno",
        "fadd fsub fmul",
        "addf subf mulf minnumf maxnumf minimumf maximumf",
        "umin umax smin smax",
        "zext sext",
        "extui extsi",
        "up down idx",
        "all any uni",
        "lo hi",
        "true false",
    )
]


def functions(text: str) -> dict[str, range]:
    """The lines of each definition, from its header to its closing brace."""
    lines, found = text.split("\n"), {}
    for start, line in enumerate(lines):
        if header := _HEADER.match(line):
            found[header[2]] = range(start, _end(lines, start) + 1)
    return found


def mutable(text: str) -> list[str]:
    """A pass may rely on what the callers of a local function give it, so that cannot be checked alone."""
    lines = text.split("\n")
    return [name for name, span in functions(text).items() if len(span) > 2 and not _LOCAL.search(lines[span.start])]


def _end(lines: Sequence[str], start: int) -> int:
    """The line that closes the regions which this one opens, or itself if it opens none."""
    if not lines[start].endswith("{"):
        return start
    closing = re.compile(" " * (len(lines[start]) - len(lines[start].lstrip())) + r"\}(?!.*\{$)")
    return next((at for at in range(start, len(lines)) if closing.match(lines[at])), start)


@dataclass(frozen=True)
class Seeded:
    language: str
    text: str
    function: str

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _body(self) -> range:
        return functions(self.text)[self.function][1:-1]

    @cached_property
    def _values(self) -> dict[str, tuple[int, str]]:
        """The line that defines each scalar, and its type."""
        start = self._body.start - 1
        found = {}
        for at in range(start, self._body.stop):
            line = self._lines[at]
            for name in re.findall(_VALUE, line) if at == start else re.findall(rf"^ *({_VALUE}) = ", line):
                if kind := self._type(name, line):
                    found[name] = (at, _FLOATS.get(kind, kind))
        return found

    def _type(self, name: str, definition: str) -> str | None:
        escaped = re.escape(name)
        if re.search(r"= (?:arith\.cmp[if]|[if]cmp) [^<]*$", definition):
            return "i1"
        if self.language == "mlir":
            found = re.search(rf"{escaped}: ({_SCALAR})\b|^ *{escaped} = .*(?::|->| to) ({_SCALAR})$", definition)
        else:
            body = "\n".join(self._lines[self._body.start - 1 : self._body.stop])
            found = re.search(rf"\b({_SCALAR}) (?:(?!to )[a-z]+ )*(?:[^\s,]+, )?{escaped}(?![\w.$-])", body)
        return found and found[found.lastindex or 0]

    def _with(self, start: int, stop: int, *new: str) -> Seeded:
        return Seeded(self.language, "\n".join([*self._lines[:start], *new, *self._lines[stop:]]), self.function)

    def _earlier(self, kind: str, line: int) -> list[str]:
        return [name for name, (at, found) in self._values.items() if found == kind and at < line]

    def _uses(self, at: int) -> list[re.Match[str]]:
        found = re.finditer(_VALUE, self._lines[at])
        return [use for use in found if use[0] in self._values and self._values[use[0]][0] != at]

    def mutant(self, generator: Generator) -> Seeded:
        """One change, or none if the one that was drawn does not apply."""
        rng = generator.rng
        at = rng.choice(self._body)
        line, uses = self._lines[at], self._uses(at)

        def put(place: re.Match[str], new: str) -> str:
            return line[: place.start()] + new + line[place.end() :]

        match rng.randrange(8):
            case 0 if uses:
                use = rng.choice(uses)
                return self._with(
                    at, at + 1, put(use, rng.choice(self._earlier(self._values[use[0]][1], at) or [use[0]]))
                )
            case 1 if numbers := list(_NUMBER.finditer(line)):
                number = rng.choice(numbers)
                value = rng.choice((0, 1, -1, 31, 32, int(number[0]) + 1, int(number[0]) - 1, 2 * int(number[0])))
                return self._with(at, at + 1, put(number, str(value)))
            case 2 | 3:
                words = re.finditer(r"(?<![%\w])[a-z]+\b", line)
                if choices := [(word, family) for word in words for family in _FAMILIES if word[0] in family]:
                    word, family = rng.choice(choices)
                    return self._with(at, at + 1, POISON_FLAGS.sub("", put(word, rng.choice(family))))
            case 4:
                return self._with(at, at + 1, self._flag_toggled(line, rng))
            case 5:
                rest, to = (
                    self._with(at, at + 1),
                    min(max(at + rng.randint(-6, 6), self._body.start), self._body.stop - 2),
                )
                return rest._with(to, to, line)
            case 6 | 7 if uses and " phi " not in line:
                use = rng.choice(uses)
                if new := self._computed_from(use[0], at, generator):
                    return self._with(at, at + 1, *new[1], put(use, new[0]))
        return self

    def _flag_toggled(self, line: str, rng: random.Random) -> str:
        flag = rng.choice(("nsw", "nuw"))
        if POISON_FLAGS.search(line):
            return POISON_FLAGS.sub("", line, count=1)
        if self.language == "mlir":
            return re.sub(r"(= arith\.(?:addi|subi|muli|shli) .*) :", rf"\1 overflow<{flag}> :", line)
        return re.sub(r"(= (?:add|sub|mul|shl|trunc)) ", rf"\1 {flag} ", line)

    def _computed_from(self, value: str, at: int, generator: Generator) -> tuple[str, list[str]] | None:
        """A new value of the same type, and the lines that compute it from this one and from other earlier ones."""
        kind = self._values[value][1]
        shape = generator.shape(kind)
        if not shape or not all(self._earlier(operand, at) for operand in shape.operands):
            return None
        operands = [generator.rng.choice(self._earlier(operand, at)) for operand in shape.operands]
        if kind in shape.operands:
            operands[shape.operands.index(kind)] = value
        name = f"%new{len(self._lines)}"
        indent = self._lines[at][: -len(self._lines[at].lstrip())]
        return name, [indent + line for line in instructions(filled(shape.form, operands), name)]

    def smaller(self) -> Iterator[Seeded]:
        others = [span for name, span in functions(self.text).items() if name != self.function]
        for spans in (others, *([span] for span in others)) if others else ():
            kept = (line for at, line in enumerate(self._lines) if not any(at in span for span in spans))
            yield Seeded(self.language, "\n".join(kept), self.function)
        for at in reversed(self._body):
            yield from self._without(at)
        for at, line in enumerate(self._lines):
            declared = re.match(r"(?:declare [^@]*|attributes )?([@#][\w.]+)(?:\(| = )", line)
            if declared and self.text.count(declared[1]) == 1:
                yield self._with(at, at + 1)
            elif at in self._body and (plainer := re.sub(rf", !.*|{POISON_FLAGS.pattern}", "", line)) != line:
                yield self._with(at, at + 1, plainer)
        if "\n\n\n" in self.text:
            yield Seeded(self.language, re.sub(r"\n{3,}", "\n\n", self.text), self.function)

    def _without(self, at: int) -> Iterator[Seeded]:
        line = self._lines[at]
        if not line.startswith(" ") or re.match(
            r" *(?:[}^]|(?:br|ret|return|switch|unreachable|\w+\.(?:yield|return))\b)", line
        ):
            return
        rest = self._with(at, _end(self._lines, at) + 1)
        result = re.match(rf" *({_VALUE}) = ", line)
        used = re.compile(re.escape(result[1]) + r"(?![\w.$-])") if result else None
        if not result or not used or not used.search("\n".join(rest._lines[rest._body.start : rest._body.stop])):
            yield rest
        elif result[1] in self._values:
            kind = self._values[result[1]][1]
            operands = [use[0] for use in self._uses(at) if self._values[use[0]][1] == kind]
            constants = ["1"] if self.language == "llvm" and kind.startswith("i") else []
            for stand_in in dict.fromkeys([*operands, *self._earlier(kind, at)[:1], *constants]):
                body = (used.sub(stand_in, rest._lines[k]) for k in rest._body)
                yield rest._with(rest._body.start, rest._body.stop, *body)
