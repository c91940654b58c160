"""Results as text or Markdown, one after another as they come."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from smtsem.driver.result import Result, exit_status
from smtsem.report import causes, style
from smtsem.report.style import WIDTH, markdown, paint, printable, wrapped

_INDENT = " " * 4


class Listing(ABC):
    """Remembers what it has said: a file is named once, and an assumption or a warning is spelled out once.

    `brief` leaves out the counterexamples.
    """

    def __init__(self, brief: bool = False) -> None:
        self._brief = brief
        self._previous: Result | None = None
        self._title = self._last_line = ""
        self._numbers: dict[str, int] = {}

    def entry(self, result: Result, remark: str = "", heading: str = "") -> str:
        """The lines for one result, each ended by a newline. `remark` follows the reason.

        Results stand under the name of their file, or else under `heading`.
        """
        previous, self._title = self._title, heading or result.file
        lines = [] if self._title == previous else self._gap() + self._heading(self._title)
        lines += self._lines(result, remark)
        self._previous, self._last_line = result, lines[-1]
        return "".join(f"{line}\n" for line in lines)

    def _gap(self) -> list[str]:
        return [""] if self._last_line else []

    def summary(self, results: Sequence[Result], errors: int = 0, culprits: Sequence[str | None] = ()) -> str:
        """The tally, and after many results, their causes. `culprits` has the pass at fault for each result."""
        found = causes.causes(results, culprits) if len(results) > causes.MANY else []
        tally = "\n".join([*self._gap(), self._tally(results, errors), ""])
        return tally + "".join(map(self.aside, causes.lines(found)))

    @abstractmethod
    def aside(self, line: str) -> str:
        """A line that follows the tally."""

    @abstractmethod
    def _tally(self, results: Sequence[Result], errors: int) -> str: ...

    @abstractmethod
    def _heading(self, file: str) -> list[str]: ...

    @abstractmethod
    def _lines(self, result: Result, remark: str) -> Iterator[str]: ...

    def _repeats(self, result: Result) -> bool:
        """Whether it goes wrong as at the previous size: in the same lanes, and at the same place."""
        return bool(result.counterexample and self._previous and _essence(self._previous) == _essence(result))

    def _notes(self, result: Result) -> Iterator[str]:
        for label, texts in (("assumes", result.assumptions), ("warning", result.warnings)):
            if repeated := sorted(self._numbers[text] for text in texts if text in self._numbers):
                yield f"{label}: " + ", ".join(f"[{number}]" for number in repeated)
            for text in texts:
                if text not in self._numbers:
                    self._numbers[text] = len(self._numbers) + 1
                    yield f"{label}: [{self._numbers[text]}] {text}"
        if result.cross_check:
            yield f"cross-check: {result.cross_check}"
        if self._repeats(result) and not self._brief:
            is_same = self._previous and _values(self._previous) == _values(result)
            yield f"by {'the same' if is_same else 'a similar'} counterexample"


class Text(Listing):
    """Without colour it holds no times, so the same input gives the same text."""

    def __init__(self, colour: bool, brief: bool = False) -> None:
        super().__init__(brief)
        self._colour = colour

    def aside(self, line: str) -> str:
        return f"{printable(line)}\n"

    def _tally(self, results: Sequence[Result], errors: int) -> str:
        tone = "red" if errors else {0: "green", 1: "red", 3: "yellow"}[exit_status(results)]
        return paint(style.summary(results, errors), self._colour, "bold", tone)

    def _heading(self, file: str) -> list[str]:
        return [paint(printable(file), self._colour, "bold")]

    def _lines(self, result: Result, remark: str) -> Iterator[str]:
        verdict = paint(f"{result.verdict}:", self._colour, "bold", style.tone(result))
        line = f"  {verdict} {printable(style.title(result))}"
        if asides := [aside for aside in ("unchanged" * result.unchanged, *_asides(result)) if aside]:
            line += paint(f" ({', '.join(asides)})", self._colour, "dim" if result.as_expected else "bold")
        if self._colour and result.seconds >= 1:
            line += paint(f" {result.seconds:.1f} s", True, "dim")
        yield line
        yield from (_INDENT + printable(line) for line in [*result.reason.splitlines(), *remark.splitlines()])
        notes = [_INDENT + line for note in self._notes(result) for line in wrapped(note, WIDTH)]
        if result.counterexample and not self._brief and not self._repeats(result):
            from smtsem.report import counterexample

            yield from _indented(counterexample.text(result.counterexample, self._colour), _INDENT)
            notes = ["", *notes, ""] if notes else [""]
        yield from notes


class Markdown(Listing):
    def aside(self, line: str) -> str:
        return f"\n{markdown(line.strip())}\n"

    def _tally(self, results: Sequence[Result], errors: int) -> str:
        return f"**{style.summary(results, errors)}**"

    def _heading(self, file: str) -> list[str]:
        return [f"### {markdown(file)}", ""]

    def _lines(self, result: Result, remark: str) -> Iterator[str]:
        aside = f" ({markdown(', '.join(asides))})" if (asides := _asides(result)) else ""
        reason = f": {markdown(result.reason)}" if result.reason else ""
        yield f"- **{result.verdict}** {markdown(style.title(result))}{aside}{reason}"
        yield from (f"  - {markdown(note)}" for note in [*remark.splitlines(), *self._notes(result)])
        if result.counterexample and not self._brief and not self._repeats(result):
            from smtsem.report import counterexample

            yield from ["", *_indented(counterexample.markdown(result.counterexample), "  "), ""]


def _asides(result: Result) -> list[str]:
    return [str(aside) for aside in (style.expectation(result), result.needs) if aside]


def _essence(result: Result) -> object:
    if not (e := result.counterexample):
        return None
    places = [(point.side, point.line) for point in e.parting]
    return result.file, result.name, result.variants, e.reason, e.active, places, e.conditions


def _values(result: Result) -> object:
    e = result.counterexample
    return e and (e.facts, [[row.cells[lane] for lane in e.active] for row in e.inputs + e.outputs])


def _indented(text: str, indent: str) -> list[str]:
    return [line and indent + line for line in text.removesuffix("\n").split("\n")]
