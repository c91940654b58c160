"""Checks the routines of GPU libraries, as they are installed, against their meanings and against wrong meanings.

cub, groups and cub-block need clang-22 and the CUDA toolkit; rocprim and rocprim-block need Debian's librocprim-dev
and libamdhip64-dev. triton reads the folder that emit_triton.py writes.
"""

from __future__ import annotations

import argparse
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import smtsem
from smtsem.errors import Source

HERE = Path(__file__).resolve().parent
# The headers of HIP 5.2 call two builtins that clang no longer has, in functions on halves that are not used here.
ROCM: dict[str, Any] = {
    "chip": "gfx90a",
    "cflags": ["-D__llvm_amdgcn_rcp_f16(x)=(x)", "-D__llvm_amdgcn_rcp_2f16(x)=(x)"],
}
SUITES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "cub": ("cub.spec", "cub.cu", {"assume": "scratch=scratch"}),
    "groups": ("groups.spec", "groups.cu", {"block": 128}),
    "cub-block": ("block-meaning.cu", "cub-block.cu", {"block": 128}),
    "rocprim": ("rocprim.spec", "rocprim.hip", ROCM),
    "rocprim-block": ("block-meaning.hip", "rocprim-block.hip", {**ROCM, "block": 128}),
}
MISTAKES = {"(add,": "(xor,", "(fadd,": "(fmul,", "(smax,": "(umax,", "lane + 32": "lane + 31"}
MISTAKES["(in) + total"] = "(in) ^ total"
Row = tuple[str, str, str]


def mistaken(text: str) -> str:
    for right, wrong in MISTAKES.items():
        text = text.replace(right, wrong)
    return text


def cell(result: Any) -> str:
    return f"{result['verdict']}, {result['seconds']:.1f} s"


def library(name: str, limits: dict[str, Any]) -> Iterator[Row]:
    meaning, code, options = SUITES[name]
    right = smtsem.compare(HERE / meaning, HERE / code, **options, **limits)["results"]
    with tempfile.TemporaryDirectory() as folder:
        for file in (meaning, "block-meaning.h"):
            Path(folder, file).write_text(mistaken((HERE / file).read_text()))
        wrong = smtsem.compare(Path(folder, meaning), HERE / code, **options, **limits)["results"]
    for one, other in zip(right, wrong, strict=True):
        yield f"{name}: {one['name']}", cell(one), cell(other)


def triton_meaning(text: str, kernel: str, step: str) -> str:
    """The emitted module with another body, in which the first work-item does everything, on buffers that are apart."""
    first = "nvvm.read.ptx.sreg.tid.x" if "nvptx" in text or "nvvm" in text else "amdgcn.workitem.id.x"
    lines = [f"%id = call i32 @llvm.{first}()", "%first = icmp eq i32 %id, 0", "br i1 %first, label %work, label %end"]
    lines.append("work:")
    # Only the launch says how large dynamic shared memory is. A store to each end of it says so here.
    size = int(re.findall(r"provides (\d+) bytes", text)[0])
    for at in (0, size - 4) if size else ():
        lines.append(f"store i32 0, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @global_smem, i32 {at})")
    for k in range(128):
        lines += [
            f"%p{k} = getelementptr i32, ptr addrspace(1) %0, i32 {k}",
            f"%x{k} = load i32, ptr addrspace(1) %p{k}",
        ]
        lines.append(f"%s{k} = " + (step.format(f"%s{k - 1}", f"%x{k}") if k else "add i32 %x0, 0"))
        if kernel == "cumsum" or k == 127:
            at = k if kernel == "cumsum" else 0
            lines += [
                f"%q{k} = getelementptr i32, ptr addrspace(1) %1, i32 {at}",
                f"store i32 %s{k}, ptr addrspace(1) %q{k}",
            ]
    body = "\n".join([*lines, "br label %end", "end:", "ret void"])
    header = next(line for line in text.splitlines() if line.startswith("define"))
    apart = header.replace(" %0,", " noalias %0,").replace(" %1,", " noalias %1,")
    return re.sub(r"(?ms)^define.*?^}", lambda _: f"{apart}\n{body}\n}}", text, count=1)


def triton(folder: Path, limits: dict[str, Any]) -> Iterator[Row]:
    add, largest = "add i32 {}, {}", "call i32 @llvm.smax.i32(i32 {}, i32 {})"
    for path in sorted(folder.glob("*.ll")):
        kernel, chip, warps = path.stem.split("-")
        options = {"block": int(warps) * (32 if chip.startswith("sm") else 64), **limits}
        if kernel in ("softmax", "transpose"):
            (result,) = smtsem.verify(path, **options)["results"]
            yield f"triton: {path.stem} (verify)", cell(result), ""
            continue
        cells = []
        for step in (largest, add) if kernel == "maximum" else (add, largest):
            meaning = Source("meaning.ll", triton_meaning(path.read_text(), kernel, step))
            cells.append(cell(smtsem.compare(meaning, path, assume="no-poison", **options)["results"][0]))
        yield f"triton: {path.stem}", cells[0], cells[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}")
    parser.add_argument("--triton", type=Path, metavar="FOLDER")
    parser.add_argument("--timeout", type=float, default=60)
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - SUITES.keys():
        parser.error(f"there is no suite {min(unknown)}")
    limits = {"timeout": arguments.timeout, "jobs": 1}
    suites = [library(name, limits) for name in arguments.suites or ([] if arguments.triton else SUITES)]
    print("| Routine | Its meaning | A wrong meaning |\n|---|---|---|")
    for suite in [*suites, *([triton(arguments.triton, limits)] if arguments.triton else [])]:
        for row in suite:
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
