"""What a verdict rests on. Each record is shown as its `str`, and nothing reads that text back."""

from __future__ import annotations

import shlex

from smtsem.records import dataclass


@dataclass(frozen=True, slots=True)
class OpenPoint:
    """A point on which the documents are silent, or which the input leaves open, and the answer that is taken."""

    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class TrustedPromise:
    """Something that the target claims and that is not checked."""

    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class Variant:
    """One definition of an operation that has several: its default, or the one that was selected."""

    op: str
    name: str

    def __str__(self) -> str:
        return f"variant {self.op}={self.name}"


@dataclass(frozen=True, slots=True)
class Dispute:
    """The sources disagree on an operation. The shared i1 `unknown` numbers the reading, so a proof covers both."""

    op: str
    readings: tuple[str, ...]
    unknown: str

    def __str__(self) -> str:
        return f"the sources disagree on {self.op}: each reading counts ({', '.join(self.readings)})"


@dataclass(frozen=True, slots=True)
class Assumed:
    """What the user asked to take for granted, as it was written after `--assume`."""

    text: str

    def __str__(self) -> str:
        return f"--assume {shlex.quote(self.text)}"


@dataclass(frozen=True, slots=True)
class Inapplicable:
    """The same, where it is about something that this rewrite does not have."""

    text: str
    why: str
    hint: str = ""

    def __str__(self) -> str:
        return f"nothing from {Assumed(self.text)}, since {self.why}"


Assumption = Assumed | Inapplicable | OpenPoint | TrustedPromise | Variant | Dispute
