"""Measures the processor time of checks that leave the fast path: `python -m benchmarks.growth [PART]...`.

`prefix` needs llvm-link-22 and Debian's rocm-device-libs, and `loops` needs clang-22 and opt-22.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks import ockl, programs
from benchmarks.timing import FLOOR

_HERE = Path(__file__).parent
_CLEAN_UP = "sroa,simplifycfg,instcombine<no-verify-fixpoint>,loop-mssa(loop-rotate),simplifycfg,loop-simplify,lcssa"
_LOOP_PASSES = (
    ("Strength reduction", "scale", "-passes=loop(loop-reduce)"),
    ("Strength reduction", "sum", "-passes=loop(loop-reduce)"),
    ("Counting down", "calls", "-passes=loop(loop-reduce)"),
    ("Widening", "sum", "-passes=loop(indvars)"),
    ("A closed form", "steps", "-passes=loop(indvars,loop-deletion)"),
    ("A dead loop", "dead", "-passes=loop(indvars,loop-deletion)"),
    ("Peeling", "sum", "-passes=loop-unroll -unroll-force-peel-count=1"),
    ("Unswitching", "pick", "-passes=loop-mssa(simple-loop-unswitch<nontrivial>)"),
    ("Unrolling by 2", "calls", "-passes=loop-unroll<no-runtime;partial> -unroll-count=2"),
    ("Unrolling by 2", "fill", "-passes=loop-unroll<no-runtime;partial> -unroll-count=2"),
    ("Run-time unrolling", "calls", "-passes=loop-unroll<runtime> -unroll-count=4"),
)
_OPERATORS = {"add_u32": "add", "min_i32": "smin", "max_u32": "umax", "and_i32": "and", "xor_i32": "xor"}

Check = tuple[str, list[str | Path]]
"""A row's label, and the arguments of smtsem."""


class Cost(NamedTuple):
    output: str
    seconds: float
    megabytes: float


def cost(*command: str | Path) -> Cost:
    """Of the process and the workers that it has waited for."""
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(command, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        return Cost(output.read(), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def _file(path: Path, text: str) -> Path:
    path.write_text(text)
    return path


def prefix(scratch: Path) -> Iterator[Check]:
    """ockl's reductions and inclusive scans against their meaning, in a partly filled wave."""
    ockl.link(ockl.BITCODE, linked := scratch / "ockl.ll")
    # The meaning loads nothing, so it promises no types for the constants that ockl loads.
    untyped = re.sub(r", !tbaa !\d+", "", linked.read_text())
    for suffix, operator in _OPERATORS.items():
        for kind, fold, inclusive in (("wfred", "reduce", ""), ("wfscan", "scan", ", i1 true")):
            name = f"__ockl_{kind}_{suffix}"
            calls = {"src": "@meaning(i32 %x)", "tgt": f"@{name}(i32 %x{inclusive})"}
            pair = [
                f"define i32 @{side}(i32 noundef %x) {{\n%r = call i32 {calls[side]}\nret i32 %r\n}}" for side in calls
            ]
            module = _file(scratch / "pair.ll", "\n".join([untyped, *pair, "declare i32 @meaning(i32)\n"]))
            library = _file(scratch / "meaning.spec", f"op meaning(x: i32) -> i32 {{ return {fold}({operator}, x) }}")
            yield f"`{name}`", ["check", module, "--library", library, "--chip=gfx900", "--active=prefix"]


def loops(scratch: Path) -> Iterator[Check]:
    """opt's loop passes on C loops, as scalar code."""
    compiled, before, after = (scratch / f"{name}.ll" for name in ("compiled", "before", "after"))
    flags = ("-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm")
    subprocess.run(["clang-22", *flags, _HERE / "loops.c", "-o", compiled], check=True)
    subprocess.run(["opt-22", "-S", f"-passes={_CLEAN_UP}", compiled, "-o", before], check=True)
    for label, function, passes in _LOOP_PASSES:
        subprocess.run(["opt-22", "-S", *passes.split(), before, "-o", after], check=True)
        yield f"{label}: `{function}`", ["compare", before, after, "--only", function, "--lanes=1"]


def sizes(scratch: Path) -> Iterator[Check]:
    for count in (4, 40):
        yield f"{count} loops in sequence", ["check", _file(scratch / "loops.spec", in_sequence(count)), "--lanes=64"]
    for count in (2_000, 20_000):
        yield f"A kernel of {count:,} instructions", ["check", _file(scratch / "kernel.ll", programs.kernel(count))]
    wrong = _file(scratch / "wrong.ll", programs.kernel(2_000, after=["%factor = sub i32 {x}, %n"]))
    yield "A refutation at 2,000 instructions, with `--html`", ["check", wrong, "--html", scratch / "page.html"]
    module = _file(scratch / "large.ll", with_debug_info(11_000))
    changed = _file(scratch / "changed.ll", module.read_text().replace("add i32 %v0, %v0", "shl i32 %v0, 1", 1))
    yield f"One function of two {module.stat().st_size / 1e6:.0f} MB modules", ["compare", module, changed, "--only=f0"]


def with_debug_info(count: int) -> str:
    """A module of functions in which each instruction has a debug location of its own."""
    length, code, nodes = 50, [], ['!0 = !DIFile(filename: "a.c", directory: "/")']
    for k in range(count):
        scope = len(nodes)
        code.append(f"define i32 @f{k}(i32 %v0) !dbg !{scope} {{")
        nodes.append(f'!{scope} = distinct !DISubprogram(name: "f{k}", scope: !0, file: !0, line: {k})')
        for i in range(length):
            code.append(f"  %v{i + 1} = add i32 %v{i}, %v0, !dbg !{len(nodes)}")
            nodes.append(f"!{len(nodes)} = !DILocation(line: {k}, column: {i + 1}, scope: !{scope})")
        code.append(f"  ret i32 %v{length}\n}}")
    return "\n".join([*code, *nodes, ""])


def in_sequence(count: int) -> str:
    """Loops that each carry a sum on to the next, with one expression rewritten in each."""
    loop = "i = 0; while (ult(i, n + {k})) {{ s += {step}; use(s); i += 1 }}"
    source, target = ("; ".join(loop.format(k=k, step=step) for k in range(count)) for step in ("x * 2", "x + x"))
    sides = f"source {{ s = 0; {source}; return s }}\ntarget {{ s = 0; {target}; return s }}"
    return f"transform loops(noundef n: i32, x: i32) {{\n{sides}\n}}\n"


_PARTS = {"prefix": prefix, "loops": loops, "sizes": sizes}


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("parts", nargs=-1, type=click.Choice(list(_PARTS)))
@click.option("--limit", default=60.0, help="Seconds for one check.")
def main(parts: tuple[str, ...], limit: float) -> None:
    floor = sorted(cost(*FLOOR).seconds for _ in range(5))[2]
    print(
        f"One floor is {floor:.2f} s of processor time.\n\n| Check | Verdict | Floors | Memory |\n|---|---|---:|---:|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        for label, arguments in (check for part in parts or _PARTS for check in _PARTS[part](Path(scratch))):
            spent = cost(sys.executable, "-m", "smtsem", *arguments, f"--timeout={limit}", "--json", "--brief")
            verdicts = {result["verdict"] for result in json.loads(spent.output)["results"]}
            cells = label, " or ".join(verdicts), f"{spent.seconds / floor:.0f}", f"{spent.megabytes:.0f} MB"
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
