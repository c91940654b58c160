"""The tools that are timed, and how to read a verdict from each."""

from __future__ import annotations

import importlib.util
import json
import shutil
import subprocess
import sys
import tomllib
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.timing import Stopwatch, Timing

SMTSEM = "smtsem"
_DIRECT = (sys.executable, str(Path(__file__).with_name("direct.py")))
_ENCODING_SECONDS = 300


class Case(NamedTuple):
    """A file with one rewrite."""

    path: Path
    lanes: int | None
    active: str
    expected: str
    vectorised: Path | None = None
    """The same rewrite as scalar LLVM IR on vectors, which is all that Alive2 can read."""
    arguments: tuple[str, ...] = ()
    """A manifest's whole command line, which takes the place of the path, `lanes` and `active`."""


def read_suite(path: Path) -> list[Case]:
    """The cases of a manifest, or of each manifest in a folder, but for those that need a program that is missing."""
    manifests = sorted(path.glob("*.toml")) if path.is_dir() else [path]
    entries = [(each.parent, entry) for each in manifests for entry in tomllib.loads(each.read_text())["case"]]
    return [_case(folder, entry) for folder, entry in entries if all(map(shutil.which, entry.get("needs", ())))]


def _case(folder: Path, entry: dict[str, Any]) -> Case:
    path, options = folder / entry["file"], dict(pairwise(entry["args"]))
    lanes = int(options["--lanes"]) if options.get("--lanes", "").isdigit() else None
    words = [str(folder / word) if (folder / word).is_file() else word for word in entry["args"]]
    arguments = (entry.get("command", "check"), str(path), *words)
    return Case(path, lanes, options.get("--active", "any"), entry["expect"], arguments=arguments)


def time_smtsem(case: Case, watch: Stopwatch) -> Timing:
    arguments = case.arguments or ("check", str(case.path), "--lanes", str(case.lanes), "--active", case.active)
    command = [sys.executable, "-m", "smtsem", *arguments, "--timeout", str(watch.limit), "--json"]
    return watch.time(command, _smtsem_verdict)


def time_baselines(case: Case, watch: Stopwatch, scratch: Path) -> dict[str, Timing]:
    """Writing the query is not timed, which favours the baselines."""
    timings = {}
    query = scratch / "query.smt2"
    with query.open("w") as file:
        command = [*_DIRECT, "encode", str(case.path), str(case.lanes), case.active]
        try:
            subprocess.run(command, stdout=file, check=True, timeout=_ENCODING_SECONDS)
        except subprocess.SubprocessError:
            print(f"{case.path}: no direct encoding", file=sys.stderr)
        else:
            for name, module in (("Z3", "z3"), ("Bitwuzla", "bitwuzla")):
                if importlib.util.find_spec(module):
                    timings[name] = watch.time([*_DIRECT, module, str(query)], _solver_verdict)
    if case.vectorised and shutil.which("alive-tv"):
        options = ["--disable-undef-input", f"--smt-to={int(2000 * watch.limit)}"]
        timings["Alive2"] = watch.time(["alive-tv", *options, str(case.vectorised)], _alive_verdict)
    return timings


def _smtsem_verdict(output: str) -> str:
    return " or ".join({result["verdict"] for result in json.loads(output)["results"]}) if output else "error"


def _solver_verdict(output: str) -> str:
    return {"unsat": "proved", "sat": "refuted", "unknown": "unknown"}.get(output.strip(), "error")


def _alive_verdict(output: str) -> str:
    if "Transformation seems to be correct" in output:
        return "proved"
    return "refuted" if "Transformation doesn't verify" in output else "unknown"
