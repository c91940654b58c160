"""The commands of `smtsem explore`. Each takes the rest of its line, and returns the lines to print."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import replace

from smtsem.cli import scenes, terminal
from smtsem.errors import InputError, did_you_mean
from smtsem.explain import inputs, notation
from smtsem.explain.explanation import Trace
from smtsem.interpreter.world import World
from smtsem.report import counterexample, steps
from smtsem.report.style import paint, printable
from smtsem.search.outcome import Options
from smtsem.tools.explore import constraints, scenario
from smtsem.tools.explore.probing import Probe
from smtsem.tools.explore.scenario import Query, Subject
from smtsem.workers.executor import Executor, Workers

COMMANDS = {
    "next": ("[N]", "step forward through both sides (n, or Enter)"),
    "back": ("[N]", "step back (b)"),
    "goto": ("N|start|end|part", "go to a step, or to where the sides part"),
    "list": ("", "all the steps; ! where the sides differ (l)"),
    "print": ("[SIDE] NAME", "a value across lanes, as it is at this step (p)"),
    "why": ("[SIDE] [NAME] [LANE]", "where a lane's value came from"),
    "show": ("", "the report for the present inputs"),
    "set": ("NAME[LANES]=VALUES", "change an input or memory, and run again"),
    "mask": ("LANES", "change the entry mask, and run again"),
    "undo": ("", "return to the inputs before the last change"),
    "require": ("[CONDITION|none]", "add a constraint, list them, or drop them"),
    "another": ("", "find a new counterexample that meets the constraints"),
    "save": ("FILE", "write JSON that 'smtsem run' replays"),
    "html": ("FILE", "write a self-contained page"),
    "help": ("", "this list"),
    "quit": ("", "leave (q, or Ctrl-D)"),
}
_SHORT = {"n": "next", "b": "back", "l": "list", "p": "print", "q": "quit", "exit": "quit", "?": "help", "h": "help"}


class Explorer:
    def __init__(self, query: Query, subject: Subject, world: World, limits: Options, width: int, colour: bool) -> None:
        self._query = query
        self._subject = subject
        self._problem = subject.rewrite.build(world.lanes)
        self._limits = limits
        self._width = width
        self._colour = colour
        self._history: list[World] = []
        self._seen: list[World] = []
        self._constraints: list[str] = []
        self.finished = False
        self._load(world)

    def perform(self, line: str) -> str:
        word, rest = [*line.split(None, 1), ""][:2]
        name = _SHORT.get(word, word)
        if name not in COMMANDS:
            raise InputError(f"no such command: {word}", hint=did_you_mean(word, COMMANDS) or "try 'help'")
        usage = COMMANDS[name][0]
        if (rest and not usage) or (not rest and usage and not usage.endswith("]")):
            raise InputError(f"the command is: {name} {usage}".strip())
        lines: Iterable[str] = getattr(self, f"_{name}")(rest)
        return "".join(f"{text}\n" for text in lines)

    def names(self) -> list[str]:
        return list(dict.fromkeys(line.label for trace in self._traces for line in trace.lines if line.kind != "stop"))

    def _load(self, world: World) -> None:
        self._explanation = scenes.examine(self._subject, self._problem, world)
        self._world, self._traces = world, self._explanation.traces
        self._moments = steps.timeline(self._traces)
        self._position = -1
        if self._explanation.status == "refuted" and world not in self._seen:
            self._seen.append(world)

    def _change(self, world: World) -> Iterable[str]:
        before = self._world
        self._load(world)
        self._history.append(before)
        return self._show("")

    # Stepping

    def _move(self, position: int) -> Iterable[str]:
        if not self._moments:
            return ["there are no steps"]
        self._position = max(0, min(position, len(self._moments) - 1))
        edge = " (the first)" if position < 0 else " (the last)" if position >= len(self._moments) else ""
        heading = paint(f"step {self._position + 1} of {len(self._moments)}{edge}", self._colour, "bold")
        shown = steps.shown_at(self._traces, self._moments[self._position])
        return [heading, *steps.values(shown, self._world.lanes, self._width, self._colour)]

    def _next(self, rest: str) -> Iterable[str]:
        return self._move(self._position + _number(rest or "1"))

    def _back(self, rest: str) -> Iterable[str]:
        return self._move(self._position - _number(rest or "1"))

    def _goto(self, rest: str) -> Iterable[str]:
        if rest == "part":
            if not self._explanation.parting:
                raise InputError("the sides do not part on these inputs")
            side = int(self._explanation.parting[-1].side == "target")
            return self._move([moment[side] for moment in self._moments].index(self._traces[side].focus))
        named = {"start": 1, "end": len(self._moments)}
        return self._move((named[rest] if rest in named else _number(rest)) - 1)

    def _list(self, _: str) -> Iterable[str]:
        return steps.listing(self._traces, self._moments, self._position)

    # Looking

    def _find(self, words: list[str]) -> list[tuple[Trace, int]]:
        """The step that `[SIDE] [NAME]` means on each side: the latest up to here, or else the first after."""
        side = words.pop(0) if words[:1] in (["source"], ["target"]) and len(self._traces) > 1 else None
        name, found = " ".join(words), []
        for number, trace in enumerate(self._traces):
            if side not in (None, trace.side):
                continue
            here = self._moments[self._position][number] if self._position >= 0 else None
            past = [index for moment in self._moments[: self._position + 1] if (index := moment[number]) is not None]
            named = [index for index, line in enumerate(trace.lines) if _bare(line.label) == _bare(name)]
            if name:
                candidates = [index for index in named if index in past or self._position < 0][::-1] + named
            else:
                candidates = (
                    [trace.focus] * bool(trace.lines) if self._position < 0 else [here] if here is not None else []
                )
            found += [(trace, index) for index in candidates[:1]]
        if not found:
            hint = did_you_mean(name, self.names()) or "'list' shows the names"
            raise InputError(f"nothing is named '{name}'" if name else "there is no such step here", hint=hint)
        return found

    def _print(self, rest: str) -> Iterable[str]:
        shown = [(trace, trace.lines[index]) for trace, index in self._find(rest.split())]
        return steps.values(shown, self._world.lanes, self._width, self._colour)

    def _why(self, rest: str) -> Iterable[str]:
        words = [word for word in rest.split() if word != "lane"]
        asked = _number(words.pop()) if words and words[-1].isdecimal() else None
        if asked is not None and asked >= self._world.lanes:
            raise InputError(f"there is no lane {asked} in a wave of {self._world.lanes}")
        for trace, index in self._find(words):
            line = trace.lines[index]
            present = [lane for lane, cell in enumerate(line.cells) if cell]
            lane = asked
            if lane is None:
                lane = self._explanation.lane if self._explanation.lane in present else next(iter(present), 0)
            if lane is not None and lane in present:
                yield from steps.ancestry(trace, index, lane, self._width, self._colour)
            else:
                yield printable(f"{trace.side}: lane {lane} is not active at {line.label}")

    def _show(self, _: str) -> Iterable[str]:
        report = counterexample.text(self._explanation, self._colour, self._width)
        return [scenes.heading(self._subject, self._explanation, self._colour), "", *report.splitlines()]

    # Changing

    def _set(self, rest: str) -> Iterable[str]:
        inputs.assign(self._problem, world := self._world.copy(), rest)
        return self._change(world)

    def _mask(self, rest: str) -> Iterable[str]:
        inputs.set_mask(self._problem, world := self._world.copy(), notation.read_lanes(rest, world.lanes))
        return self._change(world)

    def _undo(self, _: str) -> Iterable[str]:
        if not self._history:
            raise InputError("there is no change to undo")
        self._load(self._history.pop())
        return self._show("")

    def _require(self, rest: str) -> Iterable[str]:
        if rest == "none":
            self._constraints.clear()
        elif rest:
            constraints.requiring(self._problem, rest, self._query.settings)
            self._constraints.append(rest)
        return [printable(f"require {condition}") for condition in self._constraints] or ["no constraints"]

    def _another(self, _: str) -> Iterable[str]:
        rewrite, reading, is_pair = self._subject
        if not is_pair or not reading:
            raise InputError(f"{rewrite.name} is no rewrite, so it has no counterexamples")
        probe = Probe(
            reading, reading.rewrites.index(rewrite), self._world.lanes, self._limits, tuple(self._constraints)
        )
        with Executor(Workers(processes=1)) as executor:
            (finding,) = executor.map([probe])
            if finding.world and any(self._is_like(finding.world, world) for world in self._seen):
                (finding,) = executor.map([replace(probe, seen=tuple(self._seen))])
                if finding.verdict in ("proved", "vacuous"):
                    return ["every counterexample has a mask and inputs that you have seen"]
        if finding.world and finding.world.lanes == probe.lanes:
            return self._change(finding.world)
        scope = " under these constraints" * bool(self._constraints)
        return [printable(f"no counterexample: {finding.verdict}{scope}{f': {finding.reason}' * bool(finding.reason)}")]

    def _is_like(self, one: World, other: World) -> bool:
        return (
            inputs.save(self._problem, one)["inputs"] == inputs.save(self._problem, other)["inputs"]
            and one.active == other.active
        )

    # Keeping

    def _save(self, path: str) -> Iterable[str]:
        saved = scenario.document(self._query, self._subject, self._problem, counterexample.data(self._explanation))
        terminal.check_replaceable(path, json.dumps({"version": scenario.VERSION, "file": ""}).removesuffix('"}'))
        terminal.write_file(path, json.dumps(saved) + "\n")
        return [printable(f"wrote {path}")]

    def _html(self, path: str) -> Iterable[str]:
        scenes.write_page(path, self._subject, self._explanation)
        return [printable(f"wrote {path}")]

    def _help(self, _: str) -> Iterable[str]:
        return [f"{f'{name} {usage}':<26}{meaning}" for name, (usage, meaning) in COMMANDS.items()]

    def _quit(self, _: str) -> Iterable[str]:
        self.finished = True
        return []


def _bare(name: str) -> str:
    return name.removeprefix("%").removesuffix("()")


def _number(text: str) -> int:
    if not text.isdecimal() or len(text) > 9:
        raise InputError(f"'{text}' is not a number")
    return int(text)
