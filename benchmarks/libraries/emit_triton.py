"""Compiles Triton's reductions, a softmax and a transpose ahead of time, which needs no GPU, into a folder.

Usage: python emit_triton.py FOLDER. It needs the package triton, and not smtsem. run.py checks what it writes.
"""

import itertools
import os
import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

COUNT = tl.constexpr(128)
TARGETS = {"sm_80": GPUTarget("cuda", 80, 32), "gfx942": GPUTarget("hip", "gfx942", 64)}


@triton.jit
def total(x, out):
    tl.store(out, tl.sum(tl.load(x + tl.arange(0, COUNT)), 0))


@triton.jit
def maximum(x, out):
    tl.store(out, tl.max(tl.load(x + tl.arange(0, COUNT)), 0))


@triton.jit
def cumsum(x, out):
    at = tl.arange(0, COUNT)
    tl.store(out + at, tl.cumsum(tl.load(x + at), 0))


@triton.jit
def softmax(x, out):
    at = tl.arange(0, COUNT)
    values = tl.load(x + at)
    powers = tl.exp(values - tl.max(values, 0))
    tl.store(out + at, powers / tl.sum(powers, 0))


@triton.jit
def transpose(x, out):
    at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    tl.store(out + at, tl.trans(tl.load(x + at)))


if __name__ == "__main__":
    os.environ.setdefault("AMDGCN_USE_BUFFER_OPS", "0")  # smtsem does not read AMD's buffer pointers.
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    kernels = {total: "*i32", maximum: "*i32", cumsum: "*i32", softmax: "*fp32", transpose: "*fp32"}
    for (kernel, pointer), chip, warps in itertools.product(kernels.items(), TARGETS, (1, 4)):
        source = ASTSource(kernel, {"x": pointer, "out": pointer})
        compiled = triton.compile(source, target=TARGETS[chip], options={"num_warps": warps})
        text = f"{compiled.asm['llir']}; The launch provides {compiled.metadata.shared} bytes of shared memory.\n"
        (folder / f"{kernel.__name__}-{chip}-{warps}.ll").write_text(text)
