"""Problems from text, and worlds from assignments, for tests of concrete runs and their explanations."""

from smtsem.explain import inputs, notation
from smtsem.frontends.loading import from_text
from smtsem.frontends.reading import Reading
from smtsem.ir.problem import Settings


def rewrites(text, **settings):
    """A spec, LLVM IR or MLIR."""
    return Reading(from_text("<test>", text), Settings(**settings)).rewrites


def problem(text, lanes=4, **settings):
    return rewrites(text, **settings)[0].build(lanes)


def transform(params, source, target=None, lanes=4, ops="", **settings):
    text = f"{ops}\ntransform t({params}) {{\nsource {{ {source} }}\ntarget {{ {target or source} }}\n}}"
    return problem(text, lanes, **settings)


def world(problem, *assignments, mask="all"):
    found = inputs.default_world(problem, problem.lanes)
    inputs.set_mask(problem, found, notation.read_lanes(mask, problem.lanes))
    for text in assignments:
        inputs.assign(problem, found, text)
    return found
