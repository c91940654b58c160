"""Whatever is done to a file, the reader answers with problems or with an error that has a place."""

import random
import re

import pytest

from smtsem.errors import SmtsemError
from smtsem.frontends.mlir import dialects
from tests.support.cli import ROOT
from tests.support.mlir import PROGRAMS, mlir_opt, needs_tool, rewrites

TOKEN = re.compile(r'\s+|"[^"\n]*"|[%^#!@]?[\w.$]+|->|.')
ODD = ["", "-1", "0", "9" * 30, "9" * 5000, "1.5", "0x", "?", "[]", "{}", "()", "i1", "i0", "f16", "index", "unit"]
ODD += ["é", '"']
ODD += ["vector<2xi1>", "vector<99999999xi8>", "tensor<4xi32>", "memref<*xf32>", "!llvm.ptr", "!llvm.struct<()>", "@a"]


def mutate(text, rng):
    tokens = TOKEN.findall(re.sub(r"//.*", "", text))
    solid = [at for at, token in enumerate(tokens) if token.strip()]
    for _ in range(rng.choice((1, 1, 2))):
        at = rng.choice(solid)
        kind = tokens[at][:1] if tokens[at][:1] in '%^"#!@' else None
        alike = [
            t for t in tokens if t.strip() and (t[0] == kind if kind else t[0].isalpha() == tokens[at][:1].isalpha())
        ]
        match rng.randrange(7):
            case 0:
                tokens[at] = rng.choice(ODD)
            case 1:  # every occurrence, so that the text stays consistent and gets further
                old, new = tokens[at], rng.choice(rng.choice((alike, ODD)) or ODD)
                tokens = [new if token == old else token for token in tokens]
            case 2:
                tokens[at] += " " + rng.choice((tokens[rng.choice(solid)], ", " + tokens[at]))
            case 3:
                lines = "".join(tokens).split("\n")
                lines[rng.randrange(len(lines))] = rng.choice(["", *lines])
                return "\n".join(lines)
            case _:
                tokens[at] = rng.choice(alike or ODD)
    return "".join(tokens)


def survives(text):
    """Whether every function could be lowered."""
    try:
        for rewrite in rewrites(text, text):
            rewrite.build((*rewrite.lanes, 32)[0])
    except SmtsemError as error:
        assert error.loc, error
        return False
    return True


def pieces(text):
    """Copies of the text that each keep one function, so that mutations hit what is lowered."""
    functions = list(
        re.finditer(r'^( *)(?:%\w+ = )?"?\w+\.func\b[^\n]*\n(?:\1[ ^].*\n|\n)+\1\}.*\n', text, re.MULTILINE)
    )
    return [text[: functions[0].start()] + kept[0] + text[functions[-1].end() :] for kept in functions]


def fuzz(text, runs, seed):
    rng, seeds = random.Random(seed), pieces(text)
    return [survives(mutate(rng.choice(seeds), rng)) for _ in range(runs)]


@pytest.mark.parametrize("path", sorted(PROGRAMS.glob("*.mlir")), ids=lambda path: path.stem)
def test_custom_form(path):
    assert not all(fuzz(path.read_text(), 80, path.stem))


@needs_tool
@pytest.mark.parametrize("path", sorted(PROGRAMS.glob("*.mlir")), ids=lambda path: path.stem)
def test_generic_form(path):
    assert not all(fuzz(mlir_opt(path.read_text(), "--mlir-print-op-generic"), 60, path.stem))


TYPES = ["i1", "i32", "i32", "i64", "index", "f32", "f16", "vector<4xi32>", "vector<2xf32>", "vector<2xi1>"]
TYPES += ["vector<2x2xi32>", "memref<4xi32>", "memref<f32>", "memref<?x?xf32>", "!llvm.ptr", "!llvm.struct<(i32, i1)>"]
TYPES += ["!llvm.struct<()>", "!llvm.array<0 x i32>", "!spirv.ptr<i32, Function>", "!spirv.ptr<vector<4xi32>, Input>"]
TYPES += [
    "!spirv.ptr<!spirv.rtarray<f32>, StorageBuffer>",
    "vector<2x!llvm.ptr>",
    "memref<2xmemref<1xi1>>",
    "vector<i8>",
]
VALUES = ["0", "1 : i32", "-1", "16", "true", "1.5", "[]", "[0]", "[1, 0]", "[-9223372036854775808]"]
VALUES += ["i32", "@f", "{}", "[{}]", "[{llvm.noundef}]", "#llvm.constant_range<i32, 0, 0>", "#a.b<nnan>", "#a.b<fast>"]
VALUES += ["dense<1> : vector<4xi32>"]
VALUES += [f"#a.b<{word}>" for word in ("x", "add", "xor", "idx", "up", "any", "Subgroup", "Reduce")]
VALUES += [f"#a.b<{word}>" for word in ("row_shr", "quad_perm", "any_lane")]


def random_use(name, definition, rng):
    """Operands and results are added, and the attributes that the errors ask for, until something else happens."""
    some, attributes = rng.sample(TYPES, 2), {}

    def types(terms):
        count = len(terms) if rng.random() < 0.8 else rng.randrange(4)
        fixed = [term if term in TYPES else rng.choice(some) for term in (*terms, "", "", "")]
        return fixed[:count]

    inputs, results = types(definition.operands), ", ".join(types(definition.results))
    header = ", ".join(f"%a{n}: {type_}" for n, type_ in enumerate(inputs))
    operands = ", ".join(f"%a{n}" for n in range(len(inputs)))
    regions = ", ".join(rng.choice(["{}", "{ scf.yield }", "{ ^a: }"]) for _ in range(definition.regions or 0))
    if rng.random() < 0.2:
        attributes[rng.choice(["fastmath", "fastmathFlags", "range", "res_attrs", "alignment"])] = rng.choice(VALUES)
    for _ in range(12):
        listed = ", ".join(f"{key} = {value}" for key, value in attributes.items())
        op = f'"{name}"({operands}) {f"({regions})" if regions else ""} {{{listed}}}'
        op += f" : ({', '.join(inputs)}) -> ({results})"
        text = f"func.func @f({header}) {{\n{op}\nreturn\n}}"
        try:
            return bool(rewrites(text, text)[0].build(32))
        except SmtsemError as error:
            assert error.loc, text
            wanted = re.search(r"needs .* '(\w+)'|has no (\w+) '", error.message)
            if not wanted:
                return False
            attributes[wanted[1] or wanted[2]] = rng.choice(VALUES)
    return False


@pytest.mark.parametrize("prefix", dialects.MODULES)
def test_every_operation_with_arbitrary_types_and_attributes(prefix):
    rng, definitions = random.Random(prefix), dialects.definitions(prefix).items()
    assert not all([random_use(f"{prefix}.{name}", each, rng) for name, each in definitions for _ in range(4)])  # noqa: C419


def test_every_prefix_of_a_file():
    text = (ROOT / "examples/mlir/minimumf-to-spirv.mlir").read_text()
    assert [survives(text[:end]) for end in range(text.index("module"), len(text), 3)].count(True) <= 2


@pytest.mark.parametrize(
    "text",
    [
        "module {" * 5000,
        "#a = " + "[" * 5000,
        "#a = " + "{a = " * 5000,
        "!a = " + "!llvm.struct<(" * 5000,
        "!a = " + "() -> " * 5000,
        "!a = " + "memref<1x" * 5000,
        "!a0 = i1\n" + "".join(f"!a{n + 1} = !llvm.struct<(!a{n}, !a{n})>\n" for n in range(99)),
        "!a0 = i1\n"
        + "".join(f"!a{n + 1} = !llvm.struct<(!a{n})>\n" for n in range(2000))
        + "func.func @f(%x: !a2000) { return }",
        "func.func @f(%x: !llvm.array<99999999999 x array<99999999 x i8>>) { return }",
        "func.func @f(%c: i1) {" + "scf.if %c {" * 5000,
        "%r:99999999999 = a.b",
    ],
    ids=lambda text: text[:24],
)
def test_deep_or_huge_input(text):
    assert not survives(text)
