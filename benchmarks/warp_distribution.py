"""Checks mlir-opt's warp distribution patterns over vector sizes and positions.

    python benchmarks/warp_distribution.py [--lanes N] [--save DIR] [--tool mlir-opt-22]

Each case is a `gpu.warp_execute_on_lane_0` that takes a distributed vector and applies one operation to it.
"""

from __future__ import annotations

import argparse
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import smtsem

PASS = "--test-vector-warp-distribute=propagate-distribution"
PER_LANE = (1, 2, 3, 4)


class Case(NamedTuple):
    """`body` computes `%y` from the whole vector `%v` and the uniform scalar `%s`."""

    pattern: str
    name: str
    lanes: int
    per_lane: int
    body: str
    yielded: str
    result: str

    @property
    def text(self) -> str:
        part, whole = f"vector<{self.per_lane}xi32>", f"vector<{self.per_lane * self.lanes}xi32>"
        return f"""func.func @{self.name}(%x: {part} {{llvm.noundef}}, %s: i32 {{llvm.inreg}}) -> {self.result} {{
  %lane = gpu.lane_id
  %r = gpu.warp_execute_on_lane_0(%lane)[{self.lanes}] args(%x : {part}) -> ({self.result}) {{
  ^bb0(%v: {whole}):
    %y = {self.body}
    gpu.yield %y : {self.yielded}
  }}
  return %r : {self.result}
}}
"""


def cases(lanes: int) -> Iterator[Case]:
    for count in PER_LANE:
        size = count * lanes
        part, whole = f"vector<{count}xi32>", f"vector<{size}xi32>"
        forms = [
            ("elementwise", "", f"arith.muli %v, %v : {whole}", whole, part),
            ("broadcast", "", f"vector.broadcast %s : i32 to {whole}", whole, part),
        ]
        for kind in ("add", "xor", "maxsi", "minui"):
            forms.append(("reduction", kind, f"vector.reduction <{kind}>, %v, %s : {whole} into i32", "i32", "i32"))
        for at in sorted({*range(2 * count + 1), size // 2, size - 1}):
            forms.append(("extract", str(at), f"vector.extract %v[{at}] : i32 from {whole}", "i32", "i32"))
            forms.append(("insert", str(at), f"vector.insert %s, %v[{at}] : i32 into {whole}", whole, part))
        for pattern, detail, *rest in forms:
            yield Case(pattern, f"{pattern}{detail}_of_{size}", lanes, count, *rest)


def sweep(lanes: int, tool: str, save: Path | None = None) -> dict[Case, str]:
    named = {case.name: case for case in cases(lanes)}
    before = "".join(case.text for case in named.values())
    after = subprocess.run([tool, PASS], input=before, capture_output=True, text=True, check=True).stdout
    sides = smtsem.Source("before.mlir", before), smtsem.Source("after.mlir", after)
    if save:
        save.mkdir(parents=True, exist_ok=True)
        for side in sides:
            (save / side.name).write_text(side.text)
    results = smtsem.compare(*sides, lanes=lanes, active="full")["results"]
    return {named[result["name"]]: result["verdict"] for result in results}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--lanes", type=int, default=32)
    parser.add_argument("--save", type=Path, help="keep the input and the output of the pass in this folder")
    parser.add_argument("--tool", default="mlir-opt-22")
    options = parser.parse_args()
    verdicts = sweep(options.lanes, options.tool, options.save)
    tally: dict[str, Counter[str]] = defaultdict(Counter)
    for case, verdict in verdicts.items():
        tally[case.pattern][verdict] += 1
        if verdict != "proved":
            print(f"{verdict}: {case.name}")
    for pattern, counts in tally.items():
        print(f"{pattern:12}", ", ".join(f"{count} {verdict}" for verdict, count in counts.items()))


if __name__ == "__main__":
    main()
