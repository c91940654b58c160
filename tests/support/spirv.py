"""Compiling and checking shaders from a test."""

import subprocess
import tempfile
from pathlib import Path

from smtsem.checks.kernels import decide
from smtsem.errors import Source, Unsupported
from smtsem.frontends.reading import Reading
from smtsem.frontends.spirv.binary import to_text
from smtsem.ir.problem import Settings
from smtsem.search.outcome import Options
from tests.support.cli import ROOT, needs

SHADERS = ROOT / "examples/shaders"
needs_tools = needs("glslangValidator", "spirv-opt", "spirv-as")


def compiled(text, *flags, hlsl=False):
    """The binary as glslang leaves it, with no optimisation."""
    language = ["-D", "-e", "main", "-Od"] if hlsl else []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "shader.comp").write_text(text)
        command = ["glslangValidator", "--target-env", "vulkan1.1", *language, *flags, "shader.comp", "-o", "out.spv"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
        return Path(folder, "out.spv").read_bytes()


def optimised(binary):
    return subprocess.run(["spirv-opt", "-O", "-", "-o", "-"], input=binary, capture_output=True, check=True).stdout


def assembled(text):
    command = ["spirv-as", "--preserve-numeric-ids", "--target-env", "spv1.3", "-", "-o", "-"]
    return subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout


def _source(name, module):
    return Source(name, to_text(module, name) if isinstance(module, bytes) else module)


def problem(before, after=None, lanes=8, alone=False, **settings):
    """Of the one pair of functions. A module is a binary or assembly."""
    target = None if after is None else _source("after.spvasm", after)
    (rewrite,) = Reading(_source("before.spvasm", before), Settings(**settings), target, alone).rewrites
    return rewrite.build(lanes)


def verdict(*modules, **options):
    """For `unsupported`, with the reason."""
    try:
        return decide(problem(*modules, **options), Options(timeout=120))[1].verdict
    except Unsupported as error:
        return f"unsupported: {error.message}"
