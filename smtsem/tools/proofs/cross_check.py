"""`--cross-check`: each proof goes to a second solver as soon as it is found."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from smtsem.driver.jobs import Answer, Job
from smtsem.driver.planning import Plan
from smtsem.driver.result import Result
from smtsem.ir.problem import Problem
from smtsem.records import dataclass
from smtsem.report import style
from smtsem.search.outcome import Outcome
from smtsem.tools.proofs import evidence
from smtsem.tools.proofs.proof import Limits, Proof
from smtsem.tools.proofs.solver import second


def cross_checked(plan: Plan) -> Plan:
    solvers = second.installed()
    return replace(plan, jobs=[_CrossChecked(**evidence.recording(job), solvers=solvers) for job in plan.jobs])


@dataclass(frozen=True)
class _CrossChecked(Job):
    solvers: tuple[str, ...] = ()

    def conclude(self, problem: Problem, outcome: Outcome, result: Result) -> Iterator[Answer]:
        proof, seconds = Proof.of(result), self.options.timeout
        if not proof.holds:  # The interpreter has confirmed a counterexample, which leaves no solver to doubt.
            yield from super().conclude(problem, outcome, result)
            return
        unfinished = replace(result, cross_check="not finished")
        yield unfinished
        obligations = outcome.proof.obligations if outcome.proof else ()
        scripts = [(obligation.name, obligation.smtlib) for obligation in obligations if obligation.smtlib]
        asked = [style.count(len(scripts), "obligation")] * bool(scripts)
        if len(scripts) < len(obligations):  # The simplifier left nothing to ask.
            plain = None
            for found in evidence.unsimplified(proof, self.rewrite, problem, Limits(), seconds):
                plain = found
                yield unfinished
            if plain and not plain.script:
                asked = asked or ["even unsimplified, identical terms and constants settle it"]
            elif plain:
                asked.append(f"the unsimplified obligation at {style.count(plain.encoding.lanes, 'lane')}")
                scripts.append(("the target refines the source, unsimplified", plain.script))
        opinions = []
        for name, script in scripts:
            opinions.append(opinion := second.ask(script, self.solvers, seconds))
            if opinion.status == "sat":
                message = f"the solvers disagree on {style.title(result)}: Z3 has shown that {name}"
                raise evidence.disagreement(f"{message}, and {opinion.solver} denies it", self.rewrite)
            yield unfinished
        yield from super().conclude(problem, outcome, replace(result, cross_check=_summary(opinions, asked)))


def _summary(opinions: list[second.Opinion], asked: list[str]) -> str:
    if not opinions:
        why = asked or ["the simplifier left nothing for a solver, and the unsimplified obligation is too hard"]
        return f"not done: {why[0]}"
    if undecided := [opinion for opinion in opinions if opinion.status == "unknown"]:
        remark = f" ({undecided[0].remark})" if undecided[0].remark else ""
        return f"not confirmed: {undecided[0].solver} left {style.count(len(undecided), 'obligation')} open{remark}"
    return f"{' and '.join(sorted({opinion.solver for opinion in opinions}))} confirmed {' and '.join(asked)}"
