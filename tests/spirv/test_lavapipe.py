"""The meanings of SPIR-V's instructions, against an independent implementation: Mesa's lavapipe.

Each shader runs on both, on the same words, and every result that smtsem defines must be lavapipe's.
"""

import random
import re

import pytest

from smtsem.frontends.spirv.binary import to_text
from smtsem.interpreter.interpreter import run
from smtsem.interpreter.world import World
from smtsem.ir import names
from smtsem.lowering.spirv import groups
from tests.support import lavapipe
from tests.support.cli import needs_module
from tests.support.spirv import compiled, needs_tools, problem

pytestmark = [
    needs_tools,
    needs_module("vulkan"),
    pytest.mark.skipif(not lavapipe.DRIVERS, reason="needs Mesa's lavapipe (mesa-vulkan-drivers)"),
]

WORKGROUPS, INPUTS, ADDRESS, UNWRITTEN = 2, 4, 0x10000, 0xDEADBEEF
FEATURES = ("vote", "ballot", "shuffle", "shuffle_relative", "arithmetic", "quad")
SCANS = ("", "Inclusive", "Exclusive")

# x is any word, y is below 40, p is a Boolean, f is a small whole float, and u is the same in all lanes and below 40.
GROUP = [
    *("subgroupElect()", "subgroupAll(p)", "subgroupAny(p)", "subgroupAllEqual(y < 30u)", "subgroupAllEqual(y / 30u)"),
    *("subgroupAllEqual(f)", "subgroupBroadcast(x, 2u)", "subgroupBroadcastFirst(x)", "subgroupBallot(p).x"),
    *("subgroupBallot(p).y", "subgroupInverseBallot(uvec4(u * 37u))", "subgroupBallotBitExtract(uvec4(x), y % 16u)"),
    *(f"subgroupBallot{scan}BitCount(uvec4(x))" for scan in SCANS),
    *("subgroupBallotFindLSB(subgroupBallot(p))", "subgroupBallotFindMSB(subgroupBallot(p))"),
    *("subgroupShuffle(x, y % gl_SubgroupSize)", "subgroupShuffleXor(x, u % 4u)"),
    *("subgroupShuffleUp(x, u % 4u)", "subgroupShuffleDown(x, u % 4u)", "subgroupQuadBroadcast(x, 1u)"),
    *(f"subgroupQuadSwap{direction}(x)" for direction in ("Horizontal", "Vertical", "Diagonal")),
    *(f"subgroup{scan}{op}(x)" for scan in SCANS for op in ("Add", "Mul", "Min", "Max", "And", "Or", "Xor")),
    *(f"subgroup{scan}{op}(int(x))" for scan in SCANS for op in ("Min", "Max")),
    *(f"subgroup{scan}{op}(p)" for scan in SCANS for op in ("And", "Or", "Xor")),
    *(f"floatBitsToUint(subgroup{scan}{op}(f))" for scan in SCANS for op in ("Add", "Mul", "Min", "Max")),
    *(f"gl_Subgroup{relation}Mask.x" for relation in ("Eq", "Ge", "Gt", "Le", "Lt")),
    *("gl_SubgroupSize", "gl_SubgroupInvocationID", "gl_SubgroupID", "gl_NumSubgroups", "gl_GlobalInvocationID.x"),
]
WITHIN_A_LANE = [
    *(f"x {op} (y + 1u)" for op in ("+", "-", "*", "/", "%", "&", "|", "^", "<", ">=", "==")),
    *(f"int(x) {op} int(y + 1u)" for op in ("/", "%", "<", ">=")),
    *("x << y", "x >> y", "int(x) >> y", "~x", "-int(x)", "abs(int(x))", "sign(int(x))", "bitCount(x)"),
    *("bitfieldReverse(x)", "findLSB(x >> y % 32u)", "findMSB(x >> y % 32u)", "findMSB(int(x) >> y % 32u)"),
    *("bitfieldExtract(x, int(y), int(u))", "bitfieldExtract(int(x), int(y), int(u))"),
    *("bitfieldInsert(x, ~x * 3u, int(y), int(u))", "clamp(x % 50u, y, u)", "clamp(int(x) % 50, -int(y), int(u))"),
    *("min(x, y)", "max(int(x), int(y))", "uaddCarry(x, ~y, low) + low", "usubBorrow(y, u, low) * 2u + low"),
    *("high_half(x, ~y)", "uvec4(x, y, u, 7u)[y % 4u]", "any(equal(uvec2(x, y), uvec2(u)))", "int(f * 1.5)"),
    *(f"floatBitsToUint({op}(f * 0.75))" for op in ("floor", "ceil", "trunc", "roundEven", "abs")),
    *("floatBitsToUint(float(int(x)))", "floatBitsToUint(clamp(f, -1.0, float(u)))", "isinf(uintBitsToFloat(x))"),
]


def shader(lanes, results, statements):
    """Each workgroup is one subgroup. It has a row of words for each input, and then one for each result."""
    extensions = "".join(f"#extension GL_KHR_shader_subgroup_{name} : require\n" for name in FEATURES)
    return f"""#version 450
{extensions}layout(local_size_x = {lanes}) in;
layout(binding = 0) buffer Words {{ uint words[]; }};
#define ROW(k) words[(gl_WorkGroupID.x * {INPUTS + results}u + (k)) * {lanes}u + gl_LocalInvocationIndex]
uint high_half(uint a, uint b) {{ uint high, low; umulExtended(a, b, high, low); return high; }}
void main() {{
  uint x = ROW(0u), y = ROW(1u), u = ROW(2u), low;
  bool p = (x & 4u) != 0u;
  float f = float(int(y % 4u) - 2) + (y % 4u > 1u ? 1.0 : 0.0);
  if (ROW(3u) != 0u) {{
    {statements}
  }}
}}
"""


def each_of(expressions):
    return "\n".join(f"ROW({INPUTS + k}u) = uint({expression});" for k, expression in enumerate(expressions))


def generated(rng, depth=2):
    """Statements that mix group operations into x, under branches and loops that diverge."""

    def condition():
        return f"((y >> {rng.randrange(4)}u) & 1u) == {rng.randrange(2)}u"

    def statement():
        kind = rng.choice(["plain"] * 2 + ["if", "loop"] * bool(depth))
        if kind == "if":
            return f"if ({condition()}) {{ {generated(rng, depth - 1)} }} else {{ {generated(rng, depth - 1)} }}"
        if kind == "loop":
            leaving = (
                f"if (i{depth} == 1u && {condition()}) {{ {generated(rng, 0)} {rng.choice(['break', 'continue'])}; }}"
            )
            return (
                f"for (uint i{depth} = 0u; i{depth} < y % 4u; ++i{depth}) {{ {leaving} {generated(rng, depth - 1)} }}"
            )
        defined = ("Add(x)", "ExclusiveAdd(x)", "InclusiveXor(x)", "Max(x)", "BroadcastFirst(x)", "Ballot(x > y).x")
        return f"x = x * 3u + subgroup{rng.choice(defined)};"

    return " ".join(statement() for _ in range(2))


def buffer(rng, lanes, results):
    words = []
    for workgroup in range(WORKGROUPS):
        special = (0, 1, 0x7F800000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)
        words += [rng.choice(special) if rng.random() < 0.2 else rng.getrandbits(32) for _ in range(lanes)]
        words += [rng.randrange(40) for _ in range(lanes)] + [rng.randrange(40) >> workgroup % 2] * lanes
        words += [int(workgroup == 0 or rng.random() < 0.65) for _ in range(lanes)]
        words += [UNWRITTEN] * lanes * results
    return words


def modelled(binary, words, lanes):
    """The words that the interpreter leaves, with None for those that are undefined."""
    built, left = problem(binary, binary, lanes=lanes), list(words)
    for workgroup in range(WORKGROUPS):
        tables = {
            names.ACTIVE: {(lane,): 1 for lane in range(lanes)},
            names.MEMORY: {(0, ADDRESS + 4 * at): word for at, word in enumerate(words)},
            names.shared("workgroup_count_x"): {(): WORKGROUPS},
            names.shared("workgroup_id_x"): {(): workgroup},
            "Words": {(): ADDRESS},
        }
        ran = run(built, "target", World(lanes, tables))
        assert (ran.status, ran.memory.size) == ("returned", 4), ran.why
        for (_, address), word in ran.memory.public.items():
            left[(address - ADDRESS) // 4] = word
    return left


@pytest.mark.parametrize("lanes", [4, 8, 16])
def test_lavapipe_agrees(lanes):
    rng = random.Random(lanes)
    cases = [(GROUP, each_of(GROUP))] + [(WITHIN_A_LANE, each_of(WITHIN_A_LANE))] * (lanes == 8)
    cases += [([text], f"{text} {each_of('x')}") for text in (generated(rng) for _ in range(2))]
    jobs = [
        (compiled(shader(lanes, len(labels), statements)), buffer(rng, lanes, len(labels)), WORKGROUPS)
        for labels, statements in cases
    ]
    for (labels, _), (binary, words, _), theirs in zip(cases, jobs, lavapipe.run(jobs, lanes), strict=True):
        rows, compared, differing = ["an input"] * INPUTS + labels, set(), {}
        for at, (ours, real) in enumerate(zip(modelled(binary, words, lanes), theirs, strict=True)):
            label = rows[at // lanes % len(rows)]
            if ours not in (None, UNWRITTEN):
                compared.add(label)
            if ours not in (None, real):
                differing.setdefault(label, (at % lanes, hex(ours), hex(real)))
        assert differing == {}
        assert compared == set(rows)


def test_every_instruction_that_lavapipe_has_is_compared():
    text = to_text(compiled(shader(8, len(GROUP), each_of(GROUP))), "")
    defined = {name for name in groups.MEANINGS if name.startswith("GroupNonUniform")}
    assert defined - set(re.findall(r"Op(GroupNonUniform\w+)", text)) == {"GroupNonUniformRotateKHR"}
