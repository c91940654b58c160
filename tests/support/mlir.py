"""Checking MLIR from a test, in this process."""

import subprocess

from smtsem.checks.refinement import decide
from smtsem.errors import Source
from smtsem.frontends.mlir import reader
from smtsem.ir.problem import Settings
from smtsem.search.outcome import Options
from tests.support.cli import ROOT, needs

TOOL = "mlir-opt-22"
PROGRAMS = ROOT / "tests/cases/mlir-programs"
needs_tool = needs(TOOL)


def mlir_opt(text, *flags):
    return subprocess.run([TOOL, *flags], input=text, capture_output=True, text=True, check=True).stdout


def rewrites(before, after=None, **settings):
    source = Source("before.mlir", before)
    if after is None:
        return reader.read(source, Settings(**settings))
    return reader.compare(source, Source("after.mlir", after), Settings(**settings))


def outcomes(before, after=None, lanes=None, only=None, **settings):
    """By name. The file's own wave size comes first, then `lanes`, then 4."""
    found = [r for r in rewrites(before, after, **settings) if only in (None, r.name)]
    return {r.name: decide(r.build((*r.lanes, lanes or 4)[0]), Options(timeout=120)) for r in found}


def verdicts(before, after=None, lanes=None, **settings):
    return {name: outcome.verdict for name, outcome in outcomes(before, after, lanes, **settings).items()}


def pair(signature, source, target):
    """@src and @tgt with these bodies."""
    return f"func.func @src{signature} {{\n{source}\n}}\nfunc.func @tgt{signature} {{\n{target}\n}}\n"
