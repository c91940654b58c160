"""`smtsem recheck`."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any, get_args

import click

from smtsem.cli import options, terminal
from smtsem.report import style
from smtsem.tools.proofs.proof import Proof
from smtsem.tools.proofs.rechecking import Finding, Recheck, Report, State
from smtsem.tools.proofs.solver import second
from smtsem.workers.executor import Executor, Workers

VERSION = 1
_DERIVED = ("good", "reworded", "unverified")
_TONES = {"good": "green", "reworded": "yellow", "unverified": "yellow", "open": "yellow"}


@click.command("recheck")
@click.argument("folder", metavar="DIR")
@click.option("--solver", type=click.Choice(second.NAMES), help="Ask only this one. [default: each that is installed]")
@click.option(
    "--sources",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False),
    help="Where the inputs are now. By default they are sought around DIR, then in the working folder.",
)
@click.option("--strict", is_flag=True, help="Fail on what another version wrote differently.")
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(0, 1e6, min_open=True),
    default=60.0,
    help="The time limit for each result and each script. [default: 60]",
)
@click.option("--brief", is_flag=True, help="Leave out what is good.")
@click.option("--json", is_flag=True, help="Print one JSON object.")
@options.workers
def command(
    folder: str,
    solver: str | None,
    sources: str | None,
    strict: bool,
    timeout: float,
    brief: bool,
    json: bool,
    workers: Workers,
) -> int:
    """Check a folder that 'smtsem prove' wrote, with a solver other than Z3.

    Derives each obligation again and compares it, solves it, and replays each counterexample and witness. Exit status 1
    if anything is stale, edited or wrong, 3 if something stays open, and otherwise that of 'smtsem check'.
    """
    if not timeout > 0:
        raise click.BadParameter("it is not a number.", param_hint="--timeout")
    recheck = Recheck(folder, sources, second.installed(solver), timeout)
    with terminal.ProgressBar(recheck.tasks) as bar, Executor(workers, bar.update) as executor:
        report = recheck.run(executor)
    if json:
        findings = [_data(finding) for finding in report.findings]
        document = {"version": VERSION, "findings": findings, "unsat": report.scripts, "remarks": report.remarks}
        terminal.write_json(document)
    else:
        lines = _lines(report, brief, terminal.has_colour(sys.stdout))
        terminal.write("".join(f"{line}\n" for line in lines))
    return report.status(strict)


def _data(finding: Finding) -> dict[str, Any]:
    found: dict[str, Any] = {"state": finding.state, "subject": finding.subject, "notes": finding.notes}
    if result := finding.result:
        found |= {key: getattr(result, key) for key in ("file", "name", "variants", "lanes", "verdict", "expected")}
    if isinstance(result, Proof):
        found |= {"independent": result.independent, "trusted": result.trusted}
    return found


def _lines(report: Report, brief: bool, colour: bool) -> Iterator[str]:
    shown = [each for each in report.findings if each.state != "good" or (each.result and not brief)]
    shown.sort(key=lambda finding: finding.result is None)
    for file, group in groupby(shown, lambda finding: finding.result.file if finding.result else "the folder"):
        yield style.paint(style.printable(file), colour, "bold")
        said: list[str] = []
        for finding in group:
            state = style.paint(f"{finding.state}:", colour, "bold", _TONES.get(finding.state, "red"))
            yield f"  {state} {style.printable(finding.subject)}{_basis(finding)}"
            if finding.notes != said or finding.state != "stale":  # All the results of a file are stale alike.
                yield from (f"    {style.printable(note)}" for note in finding.notes)
            said = finding.notes
        yield ""
    yield from (f"note: {style.printable(remark)}" for remark in dict.fromkeys(report.remarks))
    yield from _summary(report)


def _basis(finding: Finding) -> str:
    proof = finding.result
    if not isinstance(proof, Proof) or finding.state not in _DERIVED:
        return ""
    if not proof.holds:
        return f": {proof.verdict}, {'replayed' if proof.verdict == 'refuted' else 'so there is nothing to check'}"
    parts = ["obligation" if "obligations" in proof.independent else "simplifier"]
    if plain := proof.unsimplified:
        lanes = style.count(plain.encoding.lanes, "lane")
        parts.append(f"unsimplified at {lanes}" if plain.script else f"identical terms at {lanes}")
    return f": {proof.verdict} ({'; '.join(parts)})"


def _strength(proof: Proof) -> str:
    if proof.unsimplified and not proof.unsimplified.script:
        return "by identical terms, which leave nothing for a solver"
    if proof.in_full:
        return "checked in full without the simplifier"
    if all(obligation.smtlib for obligation in proof.obligations) and proof.obligations:
        return "checked as simplified"
    if proof.unsimplified:
        return "by the simplifier, and checked without it at one size"
    return "by the simplifier, of which only the lemmas are checked"


def _summary(report: Report) -> Iterator[str]:
    results = [finding.result for finding in report.findings if finding.result]
    sound = [each.result for each in report.findings if each.state in _DERIVED]
    strengths = Counter(_strength(proof) for proof in sound if isinstance(proof, Proof) and proof.holds)
    yield from (f"{style.count(number, 'proof')} {words}" for words, number in sorted(strengths.items()))
    yield from (f"{style.count(number, 'script')} unsatisfiable in {name}" for name, number in report.scripts.items())
    states = Counter(each.state for each in report.findings if each.result or each.state != "good")
    tally = ", ".join(f"{states[state]} {state}" for state in get_args(State) if states[state])
    yield f"{tally} ({style.summary(results)})"
