"""What `smtsem opt` adds to the usual views of results."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from smtsem.errors import SmtsemError
from smtsem.report import data, style
from smtsem.report.listing import Listing, Markdown
from smtsem.tools.opt.checking import Checker, Finding

_NAMES_SHOWN = 8


def summary(listing: Listing, checker: Checker, found: Sequence[Finding]) -> str:
    """The tally of verdicts, and apart from it, the functions that have none."""
    text = (
        listing.summary([finding.result for finding in found]) if found else "" if checker.jobs else _nothing(checker)
    )
    groups = {
        "unchanged": checker.unchanged,
        "removed": checker.removed,
        "local, and checked only where called": checker.helpers,
    }
    for what, names in groups.items():
        if names:
            shown = ", ".join(names[:_NAMES_SHOWN]) + ", ..." * (len(names) > _NAMES_SHOWN)
            line = f"{len(names)} {what}: {shown}"
            text += f"\n{style.markdown(line)}\n" if isinstance(listing, Markdown) else f"{style.printable(line)}\n"
    return text


def _nothing(checker: Checker) -> str:
    return "no function is left to check\n" if checker.removed or checker.helpers else "the passes changed nothing\n"


def document(
    checker: Checker, found: Sequence[Finding], errors: Iterable[SmtsemError], interrupted: bool
) -> dict[str, Any]:
    plain = data.document([finding.result for finding in found], errors, interrupted)
    results = [
        {**result, "pass": finding.culprit and finding.culprit.name, "steps": finding.steps, "remark": finding.remark}
        for result, finding in zip(plain["results"], found, strict=True)
    ]
    apart = {"unchanged": checker.unchanged, "removed": checker.removed, "local": checker.helpers}
    return {**plain, "results": results, **apart}
