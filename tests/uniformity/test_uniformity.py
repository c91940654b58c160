"""`smtsem uniformity`."""

from smtsem.tools.uniformity import audit
from tests.support.cli import needs, smtsem

TRIPLE = 'target triple = "amdgcn-amd-amdhsa"\n'

STRAIGHT = """
define i32 @f(i32 noundef %x, i32 inreg noundef %u, float inreg %real) {
  %sum = add i32 %x, %u
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %sum)
  %back = sub i32 %sum, %x
  %square = fmul float %real, %real
  %bits = bitcast float %square to i32
  %sent = call i32 @llvm.amdgcn.ds.permute(i32 0, i32 7)
  %needle = icmp eq i32 %sum, 305419896
  %hash = mul i32 %x, 2654435761
  %rare = icmp eq i32 %hash, 12345
  ret i32 %back
}
"""

LOOP = """
define i32 @f(i32 noundef %x, i32 inreg noundef %u) {
entry:
  %zero = xor i32 %x, %x
  br label %loop
loop:
  %i = phi i32 [ %zero, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, LIMIT
  br i1 %more, label %loop, label %exit
exit:
  %after = add i32 %i, %u
  ret i32 %after
}
"""

JOIN = """
define i32 @f(i1 noundef %c, i1 inreg noundef %u) {
entry:
  br i1 CONDITION, label %then, label %join
then:
  %inside = select i1 %c, i32 1, i32 2
  br label %join
join:
  %joined = phi i32 [ 1, %entry ], [ 2, %then ]
  ret i32 %joined
}
"""


def survey(text, *options, status=0):
    done = smtsem("uniformity", "-", "--json", "--lanes", 64, *options, stdin=text)
    assert done.status == status, done.out + done.err
    (function,) = done.json["functions"]
    return {value["name"].lstrip("%"): value for value in function["values"]}


def uniform(values):
    return {name for name, value in values.items() if value["verdict"] == "uniform"}


def test_straight_line_code():
    values = survey(TRIPLE + STRAIGHT)
    assert uniform(values) == {"u", "real", "first", "back", "square", "bits"}
    witness = values["rare"]["witness"]
    assert [int(x * 2654435761 % 2**32 == 12345) for x in witness["inputs"]["%x"]] == witness["values"]
    assert sorted(witness["values"]) == [0, 1]


def test_the_solver_alone_agrees():
    assert uniform(survey(TRIPLE + JOIN.replace("CONDITION", "%c"), "--without=sampling", "--without=simplify")) == {
        "u",
        "inside",
    }


def test_a_uniform_branch_joins_uniformly():
    assert uniform(survey(TRIPLE + JOIN.replace("CONDITION", "%u"))) == {"u", "joined"}


def test_a_counter_is_uniform_in_each_iteration_but_not_after_a_divergent_exit():
    assert uniform(survey(TRIPLE + LOOP.replace("LIMIT", "%x"))) == {"u", "zero", "i", "next"}
    assert uniform(survey(TRIPLE + LOOP.replace("LIMIT", "%u"))) == {"u", "zero", "i", "next", "more", "after"}


def test_a_run_with_ub_is_no_witness():
    text = "define void @f(i1 %c) {\n  call void @llvm.assume(i1 %c)\n  ret void\n}\n"
    assert uniform(survey(text)) == {"c"}


def test_mlir():
    text = """
    func.func @f(%x: i32) -> i32 {
      %lane = gpu.lane_id
      %size = gpu.subgroup_size : index
      %sum = gpu.subgroup_reduce add %x : (i32) -> i32
      %part = gpu.subgroup_reduce add %x cluster(size = 4) : (i32) -> i32
      return %sum : i32
    }
    """
    assert uniform(survey(text, "--active", "full")) == {"size", "sum"}


def test_an_unsupported_function_is_named():
    done = smtsem("uniformity", "-", "--lanes", 4, stdin="define void @f(fp128 %x) {\n  ret void\n}\n")
    assert done.status == 3
    assert "unsupported: " in done.out


def test_reading_the_claims_of_llvm():
    claims = audit.parse(
        "UniformityInfo for function 'f':\nDIVERGENT ARGUMENTS:\n  DIVERGENT: <2 x i32> %\"a b\"\n\n"
        "TEMPORAL DIVERGENCE LIST:\nValue         :  %i = add i32 %u, 1\nUsed by       :  %j = add i32 %i, 1\n\n"
        "BLOCK entry\nDEFINITIONS\n               %i = add i32 %u, 1\n  DIVERGENT:   %j = add i32 %i, 1\n"
        "  DIVERGENT:   store i32 %i, ptr %p\nUniformityInfo for function 'g':\nALL VALUES UNIFORM\n"
    )
    assert claims == {"f": audit.Claims({"a b", "j"}, {"i"}), "g": audit.Claims(set(), set())}


def test_an_audit_needs_a_gpu_triple():
    done = smtsem("uniformity", "-", "--audit", stdin=STRAIGHT)
    assert (done.status, "no AMDGPU or NVPTX target triple" in done.err) == (2, True)


@needs("opt-22")
def test_the_audit_reports_both_directions():
    values = survey(TRIPLE + STRAIGHT, "--audit", status=1)
    assert {name: value["finding"] for name, value in values.items() if value["finding"]} == {
        "sent": "wrong",
        "back": "missed",
    }


@needs("opt-22")
def test_temporal_divergence_is_not_held_against_llvm():
    values = survey(TRIPLE + LOOP.replace("LIMIT", "%x").replace("[ %zero,", "[ 0,"), "--audit")
    assert (values["i"]["llvm"], values["i"]["temporal"], values["i"]["finding"]) == ("uniform", True, None)
    assert (values["after"]["llvm"], values["after"]["verdict"]) == ("divergent", "divergent")


@needs("opt-22")
def test_the_audit_follows_values_that_opt_renumbers():
    text = """
    define i32 @f(i32 %x, i32 inreg %u) {
      %2 = add i32 %u, 1
      %9 = add i32 %x, 1
      ret i32 %2
    }
    """
    values = survey(TRIPLE + text, "--audit")
    assert [value["llvm"] for value in values.values()] == [value["verdict"] for value in values.values()]


def test_a_licence_to_contract_neither_hides_a_witness_nor_makes_one():
    text = """
    define float @f(float %x, float inreg %u) {
      %square = fmul contract float %u, %u
      %plain = fmul float %square, %u
      %sum = fadd contract float %plain, %x
      ret float %sum
    }"""
    values = survey(text)
    assert [values[name]["verdict"] for name in ("square", "plain", "sum")] == ["uniform", "uniform", "divergent"]
