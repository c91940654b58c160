"""Compiling and running spec text from a test."""

from smtsem.checks.refinement import decide
from smtsem.errors import Source
from smtsem.frontends.spec.reader import read
from smtsem.interpreter.interpreter import run
from smtsem.interpreter.world import World
from smtsem.ir import names
from smtsem.ir.problem import Settings
from smtsem.search.outcome import Options


def rewrites(text, **settings):
    return read(Source("test.spec", text), Settings(**settings))


def both_sides(body, params="", before=""):
    """A transform whose source and target are `body`."""
    return f"{before}\ntransform t({params}) {{\nsource {{\n{body}\n}}\ntarget {{\n{body}\n}}\n}}"


def build(text, lanes=4, **settings):
    return rewrites(text, **settings)[0].build(lanes)


def verdict(text, lanes=4, **settings):
    return decide(build(text, lanes, **settings), Options()).verdict


def execute(problem, active=None, **inputs):
    """Runs the source. An input is a list of scalars, with None for poison."""
    tables = {names.ACTIVE: {(lane,): 1 for lane in active or range(problem.lanes)}}
    for name, row in inputs.items():
        tables[name] = {(lane,): value or 0 for lane, value in enumerate(row)}
        tables[names.poison_of(name)] = {(lane,): int(value is None) for lane, value in enumerate(row)}
    return run(problem, "source", World(problem.lanes, tables))


def returned(body, params="", before="", lanes=4, active=None, **inputs):
    """What each active lane returns: a number, None for poison, or a tuple of those."""
    result = execute(build(both_sides(body, params, before), lanes), active, **inputs)
    assert result.status == "returned", result.why
    return [parts[0] if len(parts) == 1 else parts for parts in result.returned.values()]
