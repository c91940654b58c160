import pytest

from smtsem.checks import monotone
from smtsem.checks.refinement import decide
from smtsem.ir.problem import Settings
from smtsem.lowering.speclang import catalog
from smtsem.search.outcome import Options
from tests.support.specs import both_sides, build


def warnings(body, known, lanes=4):
    op = f"op f(x: i8, y: i8) -> i8 {{ {body} }}"
    return monotone.warnings(build(both_sides("use(f(x, x), uniform(x))", "x: i8", op), lanes), known)


@pytest.mark.parametrize("lanes", [4, 64, None])
@pytest.mark.parametrize(
    ("body", "witness"),
    [
        ("assume uniform(x); return x", "changing x from [poison, poison] to ["),
        ("return is_poison(x) ? y : 0", "y = [1], changing x from [poison] to [0] changes the result"),
        ("return is_poison(x) ? 1 : poison", "changing x from [poison] to [0] makes the result poison"),
    ],
)
def test_an_op_that_is_not_monotone_gets_a_witness(body, witness, lanes):
    [warning] = warnings(body, {}, lanes)
    assert warning.startswith("op 'f' is not monotone") and witness in warning


@pytest.mark.parametrize("body", ["assume agreed(x); return x", "return uniform(x) ? x : poison"])
def test_a_monotone_op_that_sees_poison_gets_no_warning(body):
    known = {}
    assert warnings(body, known) == ()
    assert list(known.values()) == [None]


def test_an_op_that_cannot_see_poison_costs_no_check():
    known = {}
    assert warnings("return freeze(readlane(x, zext(y, i32)))", known) == ()
    assert not known


def test_the_prelude_is_monotone_but_for_its_tests_for_poison():
    verdicts = {}
    for op in catalog.operations(Settings()):
        if "." not in op.name:
            statics = {"OP": "add"} if "OP" in op.statics else {}
            function = catalog.as_rewrite(op.name, statics, Settings()).build(4).source
            verdicts[op.name] = decide(monotone.monotonicity(function, 4), Options()).verdict
    assert {name: verdict for name, verdict in verdicts.items() if verdict != "proved"} == {
        "uniform": "refuted",
        "agreed": "refuted",
    }
