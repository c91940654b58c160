"""The Markdown in a proof folder: each claim in words and as source, with its evidence."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple
from urllib.parse import quote

from smtsem.report import style
from smtsem.report.style import count, markdown
from smtsem.tools.proofs import lemmas, sources
from smtsem.tools.proofs.proof import CHECKED, TRUSTED, Proof

_MASKS = {"any": "under every entry mask", "full": "with all lanes active", "prefix": "with any prefix of them active"}


class Script(NamedTuple):
    """One of the scripts in a file, counted from 1."""

    path: str
    number: int


class Placed(NamedTuple):
    """A proof, and where its parts are in the folder."""

    proof: Proof
    folder: str
    anchor: str
    obligations: Sequence[Script | None]
    unsimplified: Script | None
    world: str | None

    @property
    def link(self) -> str:
        return f"{self.folder}/README.md#{self.anchor}"


def index(placed: Sequence[Placed], lemma_paths: Mapping[str, str], has_library: bool) -> str:
    rows = [
        f"| [{markdown(file)}]({folder}/README.md) | {style.summary([each.proof for each in group])} |"
        for (file, folder), group in groupby(placed, lambda each: (each.proof.file, each.folder))
    ]
    blocks = [
        "# Proofs",
        "Written by `smtsem prove`. `smtsem recheck` on this folder checks it with a second solver.",
        "\n".join(["| Input | Verdicts |", "|---|---|", *rows]),
        "Every `.smt2` file is SMT-LIB 2, and every `(check-sat)` in it must answer `unsat`. `inputs/` has copies of"
        " the files that the claims are about. [manifest.json](manifest.json) has the versions, settings and hashes.",
        "[library.txt](library.txt) has the definitions of the operations that they use." * has_library,
        "## What any solver can check",
        _glossary(CHECKED),
        "## What rests on smtsem",
        _glossary(TRUSTED),
    ]
    if lemma_paths:
        blocks += ["## Lemmas", "\n".join(f"- [{name}]({path})" for name, path in lemma_paths.items())]
    return _joined(blocks)


def _glossary(steps: Mapping[str, str]) -> str:
    return "\n".join(["| Step | Meaning |", "|---|---|", *(f"| {step} | {words} |" for step, words in steps.items())])


def page(placed: Sequence[Placed], text: str, lemma_paths: Mapping[str, str]) -> str:
    """For one input, whose text this is."""
    file, folder = placed[0].proof.file, placed[0].folder
    blocks = [
        f"# {markdown(file)}",
        f"The {_link(folder, 'input', sources.copy_path(file))} as it was checked, and"
        f" {_link(folder, 'what the steps mean', 'README.md')}.",
    ]
    shown: dict[str, Placed] = {}
    for line, members in groupby(placed, lambda each: each.proof.line):
        group = list(members)
        starts = sorted({line, *(start for each in group for start in each.proof.lines)})
        used = lemmas.needed({rule for each in group for rule in each.proof.rules})
        blocks += [
            f"## {markdown(group[0].proof.name.partition('[')[0])}",
            _fenced("\n\n".join(sources.excerpt(text, start) for start in starts)),
            f"Lemmas: {', '.join(_link(folder, name, lemma_paths[name]) for name in used)}." * bool(used),
        ]
        for each in group:
            proof = each.proof
            blocks += [f"### {markdown(style.title(proof))}", statement(proof)]
            blocks.append("\n".join(f"- {item}" for item in _evidence(each)))
            if proof.explanation and shown.setdefault(proof.explanation, each) is each:
                blocks.append(_fenced(proof.explanation))
            elif proof.explanation:
                blocks.append(f"It fails [as above](#{shown[proof.explanation].anchor}).")
    return _joined(blocks)


def statement(proof: Proof) -> str:
    size = "any size" if proof.lanes == "all" else count(proof.lanes, "lane")
    chip = f" on {markdown(proof.chip)}" if proof.chip else ""
    inputs = "input that meets the precondition" if proof.conditional else "input"
    if proof.verdict == "proved":
        return (
            f"**Proved.** In a wave of {size}{chip}, {_MASKS[proof.active]} and for every {inputs}, whatever the"
            " target does is something that the source allows."
        )
    if proof.verdict == "refuted":
        return (
            f"**Refuted.** In a wave of {size}{chip}, there is an {inputs} on which the target does something that the"
            f" source does not allow: {markdown(proof.reason)}."
        )
    if proof.verdict == "vacuous":
        return f"**Vacuous.** In a wave of {size}{chip}, the rewrite holds only because {markdown(proof.reason)}."
    return f"**{proof.verdict.capitalize()}**, so nothing is claimed: {markdown(proof.reason)}."


def _evidence(placed: Placed) -> Iterator[str]:
    proof, folder = placed.proof, placed.folder

    def script(where: Script) -> str:
        return f"script {where.number} of {_link(folder, posixpath.basename(where.path), where.path)}"

    yield from (f"Assumes: {markdown(assumption)}." for assumption in proof.assumptions)
    yield from (f"Warning: {markdown(warning)}" for warning in proof.warnings)
    paired = list(zip(proof.obligations, placed.obligations, strict=True))
    yield from (f"Z3 showed that {markdown(each.name)}: {script(where)}." for each, where in paired if where)
    for name, times in Counter(each.name for each, where in paired if not where).items():
        yield f"The simplifier alone showed that {markdown(name)}{f' ({times} times)' * (times > 1)}."
    if proof.unsimplified:
        found = script(placed.unsimplified) if placed.unsimplified else "identical terms and constants settle it"
        yield f"Unsimplified, at {count(proof.unsimplified.encoding.lanes, 'lane')}: {found}."
    elif proof.holds:
        yield "No unsimplified obligation was shown unsatisfiable within the limits."
    if placed.world:
        what = "An input on which the source is defined" if proof.holds else "The counterexample"
        yield f"{what} is in {_link(folder, posixpath.basename(placed.world), placed.world)}."
    if proof.trusted:
        yield f"Rests on: {', '.join(proof.trusted)}."


def _link(folder: str, words: str, path: str) -> str:
    return f"[{markdown(words)}]({quote(posixpath.relpath(f'/{path}', f'/{folder}'), errors='surrogateescape')})"


def _fenced(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{style.printable(text.rstrip())}\n{fence}"


def _joined(blocks: Sequence[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"
