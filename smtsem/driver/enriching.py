"""What a worker adds to a verdict: warnings, and the explanation of a counterexample."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from smtsem.driver.result import Need
from smtsem.errors import SmtsemError
from smtsem.frontends.reading import Reading, varied
from smtsem.frontends.registry import language
from smtsem.ir.assumptions import Variant
from smtsem.ir.problem import Problem, Rewrite
from smtsem.search.outcome import Options

if TYPE_CHECKING:
    from smtsem.explain.explanation import Explanation
    from smtsem.interpreter.world import World


def warnings(reading: Reading, problem: Problem) -> tuple[str, ...]:
    """One for each operation of the user's that is not monotone."""
    if not reading.settings.libraries and language(reading.source) != "spec":
        return ()
    from smtsem.checks import monotone

    return monotone.warnings(problem, _examined(reading))


@functools.lru_cache(maxsize=8)
def _examined(reading: Reading) -> dict[Hashable, str | None]:
    """Lets a worker examine each operation of a file once."""
    return {}


def explanations(problem: Problem, world: World, shrink: bool, traces: bool) -> Iterator[Explanation]:
    """Ever better ones."""
    from smtsem.explain.explain import SECONDS, drafts

    return drafts(problem, world, SECONDS if shrink else 0, traces)


def with_conditions(
    explanation: Explanation, reading: Reading, rewrite: Rewrite, problem: Problem, options: Options
) -> Explanation:
    """Adds what would make the rewrite hold. That may be a variant other than the one that the user chose."""
    from smtsem.explain.conditions import SECONDS, conditions

    others = list(_alternatives(reading, rewrite, problem))
    seconds = min(options.timeout, SECONDS * max(1.0, options.timeout / Options().timeout))
    found = conditions(rewrite, problem, explanation.world, others, options, seconds)
    return replace(explanation, conditions=found)


def with_need(explanation: Explanation, need: Need | None) -> Explanation:
    from smtsem.explain.explanation import Remedy

    if not (need and need.is_enough and (found := explanation.conditions)):
        return explanation
    remedy = Remedy(f"{need.what} is ruled out", need.option)
    return replace(explanation, conditions=found._replace(remedies=(*found.remedies, (remedy,))))


def _alternatives(reading: Reading, rewrite: Rewrite, problem: Problem) -> Iterator[Rewrite]:
    """The rewrite under another variant of an operation: a selected one, or one of the library's that it uses.

    The file's own variants have jobs of their own: see `siblings`.
    """
    used = {each.op: each.name for each in problem.assumptions if isinstance(each, Variant)}
    chosen = {**used, **reading.settings.variants}
    for op in chosen:
        for name in (other.settings.variants[op] for other in varied(reading, [op])):
            if name != chosen[op] and (found := under_variants(reading, rewrite, {op: name})):
                yield found


def under_variants(reading: Reading, rewrite: Rewrite, variants: Mapping[str, str]) -> Rewrite | None:
    """The same rewrite with these variants selected, or None if its file makes no sense under them."""
    wanted = rewrite.name, {**rewrite.variants, **variants}
    with contextlib.suppress(SmtsemError):
        return next((each for each in reading.under(variants).rewrites if (each.name, each.variants) == wanted), None)
    return None
