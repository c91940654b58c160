"""smtsem as a library. Each function returns the data that the command of its name prints with `--json`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TypedDict, Unpack, cast, get_args

from smtsem.driver.planning import Plan, Request, plan_check, plan_compare, plan_verify
from smtsem.driver.result import Result, Size
from smtsem.driver.siblings import with_siblings
from smtsem.errors import InputError, Source, did_you_mean
from smtsem.frontends import loading
from smtsem.ir.problem import MAX_ITEMS, Active, Settings, block_shape
from smtsem.ir.types import MAX_LANES
from smtsem.report.data import Document, document
from smtsem.search.outcome import Options
from smtsem.workers.executor import DEFAULT_MEGABYTES, Executor, Workers

File = str | os.PathLike[str] | Source
"""A path, or a name and a text."""


class CheckOptions(TypedDict, total=False):
    """Each means what the option of the command line means."""

    lanes: Size | Sequence[Size]
    active: Active
    chip: str
    block: int | Sequence[int]
    variants: Mapping[str, str]
    libraries: File | Sequence[File]
    only: str | Sequence[str]
    assume: str | Sequence[str]
    cflags: Sequence[str]
    unroll: int
    timeout: float
    holds_if: bool
    jobs: int
    memory: int
    scheduler: str


def check(*files: File, **options: Unpack[CheckOptions]) -> Document:
    """Checks the transforms and the src/tgt pairs in files and folders. Bad input raises `InputError`."""
    options = _given(options)
    return _run(plan_check(map(_named, files), _request(options)), options)


def compare(before: File, after: File, **options: Unpack[CheckOptions]) -> Document:
    """Checks that each function of `after` refines its namesake in `before`. Bad input raises `InputError`."""
    options = _given(options)
    return _run(plan_compare(_named(before), _named(after), _request(options)), options)


def verify(*files: File, **options: Unpack[CheckOptions]) -> Document:
    """Checks each kernel or function in files and folders by itself. Bad input raises `InputError`."""
    options = _given(options)
    return _run(plan_verify(map(_named, files), _request(options)), options)


def _block(options: CheckOptions) -> tuple[int, ...] | None:
    sizes = options.get("block", ())
    return block_shape(sizes if isinstance(sizes, Sequence) else [sizes])


def _given(options: CheckOptions) -> CheckOptions:
    """None leaves an option at its default."""
    return cast(CheckOptions, {name: value for name, value in options.items() if value is not None})


def _named(file: File) -> str | Source:
    return _source(file) if isinstance(file, Source) else os.fspath(file)


def _source(file: File) -> Source:
    return loading.from_text(file.name, file.text) if isinstance(file, Source) else loading.load(os.fspath(file))


def _request(options: CheckOptions) -> Request:
    lanes, only = options.get("lanes", ()), options.get("only", ())
    sizes = (lanes,) if isinstance(lanes, int | str) else tuple(lanes)
    _validate(options, sizes)
    given = options.get("libraries", ())
    libraries = (_source(given),) if isinstance(given, str | os.PathLike | Source) else tuple(map(_source, given))
    assume = options.get("assume", ())
    assume = (assume,) if isinstance(assume, str) else tuple(assume)
    variants = dict(options.get("variants", {}))
    return Request(
        Settings(options.get("active"), options.get("chip"), variants, libraries, assume, _block(options)),
        tuple(dict.fromkeys(sizes)),
        (only,) if isinstance(only, str) else tuple(only),
        Options(timeout=options.get("timeout", Options().timeout), unroll=options.get("unroll")),
        holds_if=options.get("holds_if", False),
        cflags=tuple(options.get("cflags", ())),
    )


def _validate(options: CheckOptions, sizes: Sequence[Size]) -> None:
    for name in options:
        if name not in CheckOptions.__optional_keys__:
            raise InputError(f"no such option: {name}", hint=did_you_mean(name, CheckOptions.__optional_keys__))
    rules = {
        f"lanes must be from 1 to {MAX_LANES}, or 'all'": all(
            size == "all" or (type(size) is int and 1 <= size <= MAX_LANES) for size in sizes
        ),
        "active must be 'any', 'full' or 'prefix'": options.get("active", "any") in get_args(Active),
        f"block must be one to three sizes that make 1 to {MAX_ITEMS} work-items": bool(
            "block" not in options or _block(options)
        ),
        "cflags must be a list of flags": not isinstance(options.get("cflags"), str),
        "unroll must be at least 1": options.get("unroll", 1) >= 1,
        "timeout must be above 0 and at most 1000000": 0 < options.get("timeout", 1) <= 1e6,
        "jobs must be at least 1": options.get("jobs", 1) >= 1,
        "memory must be at least 1": options.get("memory", 1) >= 1,
    }
    for rule, kept in rules.items():
        if not kept:
            raise InputError(rule)


def _run(plan: Plan, options: CheckOptions) -> Document:
    if plan.errors:
        raise plan.errors[0]
    workers = Workers(options.get("jobs"), options.get("memory", DEFAULT_MEGABYTES), options.get("scheduler"))
    results = []
    with Executor(workers) as executor:
        for answer in with_siblings(plan.jobs, executor.map(plan.jobs)):
            if not isinstance(answer, Result):
                raise answer
            results.append(answer)
    return document(results, passed_over=plan.passed_over)
