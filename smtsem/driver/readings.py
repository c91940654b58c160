"""Where primary sources disagree on an operation, a verdict must hold under each reading.

The reading is a shared unknown of the problem, so a proof covers them all at once. A counterexample holds under one
reading, and this module looks at the others.
"""

from __future__ import annotations

import itertools
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from smtsem.checks.kernels import decide
from smtsem.driver.enriching import under_variants
from smtsem.driver.result import UnderReading
from smtsem.errors import Unsupported
from smtsem.frontends.reading import Reading
from smtsem.interpreter.replay import replay
from smtsem.interpreter.world import Table, World
from smtsem.ir import names
from smtsem.ir.assumptions import Dispute
from smtsem.ir.problem import Problem, Rewrite, Verdict
from smtsem.search.outcome import Options


def disagreement(
    reading: Reading, rewrite: Rewrite, problem: Problem, world: World, lanes: int | None, options: Options
) -> tuple[UnderReading, ...]:
    """The verdict under each reading, given that `world` refutes `problem`. Empty if every reading is refuted."""
    disputes = [each for each in problem.assumptions if isinstance(each, Dispute)]
    deadline = time.monotonic() + options.timeout
    choices = list(itertools.product(*(range(len(dispute.readings)) for dispute in disputes)))
    verdicts: dict[tuple[int, ...], Verdict] = {}
    for done, choice in enumerate(choices):
        tables: dict[str, Table] = {
            names.shared(dispute.unknown): {(): bit} for dispute, bit in zip(disputes, choice, strict=True)
        }
        is_found = all(world.tables.get(name, {}).get((), 0) == table[()] for name, table in tables.items())
        if is_found or replay(problem, World(world.lanes, world.copy().tables | tables)).status == "refuted":
            verdicts[choice] = "refuted"
        else:
            share = max(0.0, deadline - time.monotonic()) / (len(choices) - done)
            other = under_variants(reading, rewrite, _variants(disputes, choice))
            verdicts[choice] = _verdict(other, lanes, replace(options, timeout=share, record=False))
    relevant = [disputes[index] for index in range(len(disputes)) if _matters(verdicts, index)]
    found = {}
    for choice, verdict in verdicts.items():
        variants = _variants(disputes, choice)
        selected = {dispute.op: variants[dispute.op] for dispute in relevant}
        found[*selected.values()] = UnderReading(selected, verdict)
    return tuple(found.values()) if relevant else ()


def reason(readings: Sequence[UnderReading]) -> str:
    lines = [f"the sources disagree on {' and '.join(readings[0].variants)}, and the verdict depends on the reading"]
    for each in readings:
        options = " ".join(f"--variant {op}={name}" for op, name in each.variants.items())
        lines.append(f"  {each.verdict} with {options}")
    return "\n".join(lines)


def _variants(disputes: Sequence[Dispute], choice: Sequence[int]) -> dict[str, str]:
    return {dispute.op: dispute.readings[bit] for dispute, bit in zip(disputes, choice, strict=True)}


def _verdict(rewrite: Rewrite | None, lanes: int | None, options: Options) -> Verdict:
    try:
        return decide(rewrite.build(lanes), options)[1].verdict if rewrite else "unknown"
    except Unsupported:
        return "unsupported"


def _matters(verdicts: Mapping[tuple[int, ...], Verdict], index: int) -> bool:
    """Whether changing this one reading can change the verdict."""
    return any(verdict != verdicts[*choice[:index], 0, *choice[index + 1 :]] for choice, verdict in verdicts.items())
