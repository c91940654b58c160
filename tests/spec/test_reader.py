import re

import pytest

from smtsem.errors import InputError, Source
from smtsem.frontends.loading import from_text
from smtsem.frontends.spec.reader import read
from smtsem.ir.problem import Input, Settings
from smtsem.ir.types import F16, I8, I32, Vector
from smtsem.lowering.speclang import catalog
from smtsem.lowering.speclang.modules import library_files, library_module
from smtsem.lowering.speclang.parser import parse
from tests.support.cli import ROOT
from tests.support.specs import build, execute, rewrites, verdict

SIDES = "source { }; target { }"
TWO_OPS = "op f() { variant a { }; variant b { } }\nop g() { variant a { }; variant c { } }\n"


def test_parameters():
    problem = build(f"transform t(uniform x: i8, y: noundef uniform <2 x f16>, z: i32) {{ {SIDES} }}")
    assert problem.inputs == (Input("x", I8, True), Input("y", Vector(F16, 2), True, True), Input("z", I32))


def test_a_literal_result_takes_the_other_sides_type():
    assert build("transform t(x: i8) { source { return 0 }; target { return x } }").source.result == I8


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("use(x - x, c)", "use(0, c)"),
        ("use(ballot(false)); use(1)", "use(0); use(1)"),
        ("if (c) { use(x & 0) } else { use(x ^ x) }", "use(0)"),
        ("if (c) { return 0 }; return x & 0", "return 0"),
    ],
)
def test_a_literal_that_is_observed_takes_the_other_sides_type(source, target):
    assert verdict(f"transform t(x: i8, c: i1) {{ source {{ {source} }}; target {{ {target} }} }}") == "proved"


def test_a_sweep():
    found = rewrites(f"""
    const SIZES = (2, 4, 8)
    transform t(x: T) for T in (i8, <2 x f16>), mode in (up, add), size in SIZES where size < 8 || mode == up {{
      const twice = 2 * size
      lanes twice, 64
      {SIDES}
      expect refuted if T == i8 && mode == add
      expect vacuous
    }}""")
    assert len(found) == 10
    assert [(rewrite.name, rewrite.lanes, rewrite.expected) for rewrite in found[2:6]] == [
        ("t[T=i8,mode=up,size=8]", (16, 64), "vacuous"),
        ("t[T=i8,mode=add,size=2]", (4, 64), "refuted"),
        ("t[T=i8,mode=add,size=4]", (8, 64), "refuted"),
        ("t[T=<2 x f16>,mode=up,size=2]", (4, 64), "vacuous"),
    ]


def test_variants_multiply_and_can_be_pinned():
    text = f"{TWO_OPS}transform t() {{ {SIDES}; expect refuted for g = a; expect vacuous for b }}"
    assert [("".join(r.variants.values()), r.expected) for r in rewrites(text)] == [
        ("aa", "refuted"),
        ("ac", "proved"),
        ("ba", "refuted"),
        ("bc", "vacuous"),
    ]
    assert [r.variants for r in rewrites(text, variants={"g": "c"})] == [{"f": "a", "g": "c"}, {"f": "b", "g": "c"}]


@pytest.mark.parametrize(("clause", "expected"), [("", [{}]), ("variant f = b", "b"), ("variant f = *", "ab")])
def test_variants_of_a_library_op_are_checked_on_request(clause, expected):
    found = rewrites(f"transform t() {{ {SIDES}; {clause} }}", libraries=(Source("own.spec", TWO_OPS),))
    assert [rewrite.variants.get("f", {}) for rewrite in found] == list(expected)


@pytest.mark.parametrize(("variants", "message"), [({"ff": "a"}, "no such op"), ({"f": "c"}, "no variant 'c'")])
def test_a_variant_that_does_not_exist(variants, message):
    with pytest.raises(InputError, match=message):
        rewrites(TWO_OPS, variants=variants)


def test_clauses_of_the_file_are_defaults_and_settings_override_both():
    text = (
        f"active full\nchip gfx942\ntransform a() {{ {SIDES} }}\ntransform b() {{ active prefix; chip sm_90; {SIDES} }}"
    )
    assert [(r.lanes, r.build(4).active) for r in rewrites(text)] == [((64,), "full"), ((32,), "prefix")]
    assert [(r.lanes, r.build(4).active) for r in rewrites(text, chip="gfx1100", active="any")] == [((32,), "any")] * 2


def test_sweeping_over_chips():
    text = "transform t() for C in (gfx9, gfx1100) { chip C; source { return chip.gfx }; target { return 0 } }"
    assert [execute(r.build(r.lanes[0])).returned[0] for r in rewrites(text)] == [(9,), (11,)]
    text = text.replace("chip C;", "chip C; const half = lanes / 2; expect refuted if chip.gfx == 11;")
    assert [rewrite.expected for rewrite in rewrites(text)] == ["proved", "refuted"]


def test_preconditions_add_up():
    text = "transform t(x: i8) { require x > 0; require x < 2; source { return x }; target { return 1 } }"
    assert (verdict(text), verdict(text.replace("x < 2", "x < 3"))) == ("proved", "refuted")


def test_imports(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/a.spec").write_text('import "b.spec"\nshared u: i8\nop f() -> i8 { return u + N }')
    (tmp_path / "sub/b.spec").write_text("const N = 0")
    text = 'import "sub/a.spec"\nshared u: i32\nconst N = 5\ntransform t() { source { use(f(), u) }; target { } }'
    main = from_text(str(tmp_path / "main.spec"), text)
    assert execute(read(main, Settings())[0].build(4)).observations[0].args == (0, 0)
    (tmp_path / "sub/b.spec").write_text('import "a.spec"')
    with pytest.raises(InputError, match="imports this file in turn"):
        from_text(main.name, text)


@pytest.mark.parametrize("stem", library_files())
def test_the_lazy_index_of_a_library_file_misses_nothing(stem):
    module = library_module(stem)
    whole = [item for item in parse(module.source) if hasattr(item, "name")]
    assert whole == [module.own(name).definition for name in module.definitions]


def test_the_catalog():
    text = "# Not this.\n\n# Adds.\n#  Twice.\nop f<T>(\n  x: T,\n  const n: T,\n) -> T {\n"
    text += 'variant a { g() }; return x + n }\nop g() { open "why" }'
    source = Source("own.spec", text)
    found = catalog.describe("f", Settings(), source)
    assert (found.signature, found.doc) == ("op f<T>(x: T, const n: T) -> T", "Adds.\n Twice.")
    assert (found.variants, found.open_points, found.statics, list(found.helpers)) == (
        ("a",),
        ("why",),
        ("T", "n"),
        ["g"],
    )
    assert {"f", "ballot"} <= {each.name for each in catalog.operations(Settings(), source)}
    problem = catalog.as_rewrite("f", {"T": "i8", "n": "-1"}, Settings(), source).build(2)
    assert execute(problem, x=[0, 5]).returned == {0: (255,), 1: (4,)}


def test_the_examples_of_the_manual_compile():
    manual = (ROOT / "docs/language.md").read_text()
    examples = [block for block in manual.split("```")[1::2] if re.search(r"^(op|transform) ", block, re.MULTILINE)]
    problems = [rewrite.build(32) for example in examples for rewrite in rewrites(example)]
    assert len(examples) == 4 and len(problems) == 14
