"""Checks opt's amdgpu-atomic-optimizer, under any mask, and then mutants of what it writes.

    python benchmarks/atomic_optimizer.py [--match REGEX] [--every N] [--save DIR] [--tool opt-22]

A case is a strategy, an operation, a type, a uniform or divergent value, a result that is used or not, and a chip.
Cases whose output is the same text at the same wave size are checked once. Each has to be proved, and each mutant
refuted. Operands are noundef: without that, findings/atomic-optimizer-poison.ll applies.
"""

from __future__ import annotations

import argparse
import re
import statistics
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import smtsem
from smtsem.errors import Source

TRIPLE = 'target triple = "amdgcn-amd-amdhsa"\n'
STRATEGIES = ("dpp", "iterative")
OPERATIONS = ("add", "sub", "and", "or", "xor", "max", "min", "umax", "umin")
LANES = {"gfx900": 64, "gfx942": 64, "gfx1100": 32}


class Case(NamedTuple):
    strategy: str
    operation: str
    type: str
    value: str
    result: str
    chip: str

    @property
    def name(self) -> str:
        return "_".join(self)

    @property
    def text(self) -> str:
        returned = self.type if self.result == "used" else "void"
        value = f"{self.type} {'inreg ' if self.value == 'uniform' else ''}noundef %v"
        return (
            f"define {returned} @{self.name}(ptr addrspace(1) inreg %p, {value}) {{\n"
            f'  %r = atomicrmw {self.operation} ptr addrspace(1) %p, {self.type} %v syncscope("agent") acq_rel\n'
            f"  ret {returned}{' %r' if self.result == 'used' else ''}\n"
            "}\n"
        )


class Outcome(NamedTuple):
    case: Case
    mutation: str
    verdict: str
    seconds: float | None
    """None if an equal case was checked in its place."""
    text: str

    @property
    def is_expected(self) -> bool:
        return self.verdict == ("refuted" if self.mutation else "proved")


def cases() -> list[Case]:
    rows = product(STRATEGIES, OPERATIONS, ("i32", "i64"), ("uniform", "divergent"), ("used", "unused"), LANES)
    return [Case(*row) for row in rows]


def optimized(tool: str, batch: Sequence[Case]) -> Iterator[tuple[Case, str, str]]:
    """Each case with its output, and the rest of the module. The tool runs once for each strategy and chip."""
    for strategy, chip in product(STRATEGIES, LANES):
        if chosen := [case for case in batch if (case.strategy, case.chip) == (strategy, chip)]:
            command = [tool, "-S", f"-mcpu={chip}", f"-passes=amdgpu-atomic-optimizer<strategy={strategy}>"]
            module = TRIPLE + "".join(case.text for case in chosen)
            output = subprocess.run(command, input=module, stdout=subprocess.PIPE, text=True, check=True).stdout
            definition = re.compile(r"^define .*?^}\n", re.MULTILINE | re.DOTALL)
            rest = "".join(re.findall(r"^(?:target|declare|attributes) .*\n", output, re.MULTILINE))
            for case, function in zip(chosen, definition.findall(output), strict=True):
                yield case, function, rest


def mutants(function: str) -> Iterator[tuple[str, str]]:
    """Edits that make the output wrong, as far as they apply."""
    edits = {
        "lane 0 leads": re.sub(r"(mbcnt\.\w+\(i32) %\d+", r"\1 -1", function),
        "a weaker ordering": function.replace("acq_rel", "monotonic"),
        "a narrower scope": function.replace('"agent"', '"workgroup"'),
        "a DPP step is lost": re.sub(r"(i32 (?:274|354), i32) 15", r"\1 0", function),
        "the loop ends early": re.sub(r"br i1 %\d+(, label %ComputeEnd)", r"br i1 true\1", function),
    }
    if broadcast := re.search(r"(%\d+) = call i\d+ @llvm\.amdgcn\.readfirstlane", function):
        edits["every lane gets the old value"] = re.sub(r"(ret i\d+) %\d+", rf"\1 {broadcast[1]}", function)
    return ((name, text) for name, text in edits.items() if text != function)


def sweep(tool: str, batch: Sequence[Case], timeout: float = 30, mutate: int = 1) -> Iterator[Outcome]:
    """Of the mutants, every `mutate`th is checked."""
    groups: dict[tuple[object, ...], list[tuple[Case, str, str]]] = defaultdict(list)
    for case, function, rest in optimized(tool, batch):
        # What DPP reads from a lane that is switched off depends on the chip.
        machine = case.chip if "dpp." in function else LANES[case.chip]
        groups[machine, (case.text + function).replace(case.name, "")].append((case, function, rest))
    made = 0
    for (case, function, rest), *others in groups.values():
        yield (outcome := check(case, "", function, rest, timeout))
        yield from (outcome._replace(case=other, seconds=None) for other, _, _ in others)
        for mutation, text in mutants(function) if mutate else ():
            if (made := made + 1) % mutate == 0:
                yield check(case, mutation, text, rest, timeout)


def check(case: Case, mutation: str, function: str, rest: str, timeout: float) -> Outcome:
    source = case.text.replace(case.name, "src").replace(") {", ") #0 {")
    text = rest + source + function.replace(case.name, "tgt")
    (result,) = smtsem.check(Source(f"{case.name}.ll", text), timeout=timeout, jobs=1)["results"]
    return Outcome(case, mutation, result["verdict"], result["seconds"], text)


def report(outcomes: Sequence[Outcome]) -> None:
    columns = sorted({outcome.verdict for outcome in outcomes})
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    for outcome in sorted(outcomes, key=lambda each: each.mutation):
        rows[outcome.mutation or f"{outcome.case.strategy}, {outcome.case.chip}"][outcome.verdict] += 1
    print(f"| Cases | In all | {' | '.join(columns)} |\n|---|---|{'---|' * len(columns)}")
    for name, counts in rows.items():
        print(f"| {name} | {counts.total()} | {' | '.join(str(counts[column]) for column in columns)} |")
    times = [outcome.seconds for outcome in outcomes if outcome.seconds is not None]
    print(f"\n{len(times)} distinct checks: median {statistics.median(times):.2f} s, slowest {max(times):.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tool", default="opt-22")
    parser.add_argument("--match", default="", metavar="REGEX", help="take only the cases whose names match")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth case")
    parser.add_argument("--mutate", type=int, default=1, metavar="N", help="check every Nth mutant, or with 0, none")
    parser.add_argument("--timeout", type=float, default=30, metavar="SECONDS", help="for each check")
    parser.add_argument("--save", type=Path, metavar="DIR", help="keep each pair that gets an unexpected verdict")
    parser.add_argument("--verbose", action="store_true", help="list every check, and not only those")
    options = parser.parse_args()
    batch, outcomes = [case for case in cases() if re.search(options.match, case.name)][:: options.every], []
    for outcome in sweep(options.tool, batch, options.timeout, options.mutate):
        outcomes.append(outcome)
        name = "_".join([outcome.case.name, *outcome.mutation.split()])
        if outcome.seconds is not None and (options.verbose or not outcome.is_expected):
            print(f"{outcome.verdict}: {name}, {outcome.seconds:.1f} s", flush=True)
            if options.save:
                options.save.mkdir(parents=True, exist_ok=True)
                (options.save / f"{name}.ll").write_text(outcome.text)
    report(outcomes)
    sys.exit(not all(outcome.is_expected for outcome in outcomes))


if __name__ == "__main__":
    main()
