"""Whatever plan the kernel is given, it proves no wrong rewrite."""

import random
from dataclasses import replace

import pytest

from smtsem.checks.refinement import decide
from smtsem.ir import flow, names
from smtsem.kernel.check import Open, Proved, check, check_every_size
from smtsem.kernel.loops.plan import Alignment, Part, SetBits, Shape, Spread
from smtsem.kernel.plan import Encoding, ProofPlan, SourcePlan, Tactic
from smtsem.kernel.symbolic.context import deep_recursion
from smtsem.kernel.symbolic.unrolling import Unroll
from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.vc import Claim, Sides
from smtsem.search.features import has_loops
from smtsem.search.loops import induction
from smtsem.search.outcome import Options, Outcome
from tests.kernel.plans import EXACT, Credulous, Mutator, drafts, start, verdict
from tests.search.waterfalls import Waterfall
from tests.support import llvm, specs
from tests.support.cli import ROOT

MUTANTS = 9
GUESSES = (Claim.INITIATION, Claim.CONSECUTION, Claim.SAME_LANES_ENTER, Claim.ALL_WAIT, Claim.VISITS_SET_BITS)
"""A search that doubts these finds true invariants, so its plan is wrong only in what it concludes from them."""


def read(path):
    text = (ROOT / "tests" / path).read_text()
    return llvm.reader.read(llvm.source(text), llvm.Settings()) if path.endswith(".ll") else specs.rewrites(text)


SUITES = [*read("search/loops.spec"), *read("search/choices.spec"), *read("campaign/near_misses.spec")]
ONCE_PROVED = (
    "call-over-store-loop.ll",
    "freeze-past-the-wave.spec",
    "hang-hides-observation.spec",
    "one-tree-per-fold.spec",
    "poison-phi-two-partners.ll",
    "set-bits-choice.spec",
)
WRONG = {each.name: each for each in SUITES if each.expected not in ("proved", "vacuous")}
WRONG |= {name: read(f"cases/soundness/{name}")[0] for name in ONCE_PROVED}
WATERFALLS = {
    "counts while it waits": Waterfall("flag at the top", ("nothing",), always="sum", instead=("sum",)),
    "does not always assign": Waterfall("vote at the top", ("value if c",), instead=("value",)),
    "leaves lanes waiting": Waterfall("mask left early"),
    "never serves a lane": Waterfall("vote at the top", test="and c"),
    "stores while it waits": Waterfall("exit", ("nothing",), always="store", instead=("store",)),
    "makes a call that sees its mask": Waterfall("exit", ("meets",)),
}


def small(rewrite):
    """At a size at which it is wrong: the one that its file fixes, unless that is a whole real wave."""
    problem = rewrite.build(*rewrite.lanes or [2])
    return replace(problem, lanes=2) if rewrite.name in ("src", "hang", "set_bits_choice") else problem


@pytest.fixture(autouse=True)
def _deep():
    with deep_recursion():
        yield


@pytest.mark.parametrize("name", [*WRONG, *WATERFALLS])
def test_no_wrong_or_mutated_plan_is_a_proof(name):
    session, rng = start(small(WRONG[name]) if name in WRONG else WATERFALLS[name].build(3)), random.Random(name)
    plans = [*drafts(session, ()), *(drafts(session, GUESSES) if has_loops(session.context) else ())]
    for plan in plans:
        assert isinstance(verdict(session, plan), Open)
        mutator = Mutator(session, plan, rng)
        for _ in range(MUTANTS if plan.loops else MUTANTS // 3):
            mutant = mutator.plan(plan)
            assert isinstance(verdict(session, mutant, mutator.tactic), Open), mutant


@pytest.mark.parametrize(
    "name", ["body_rewritten", "nested", "waterfall", "waterfall_removed", "set_bits_from_the_top"]
)
def test_the_same_harness_proves_what_is_right(name):
    session = start(next(each for each in SUITES if each.name == name).build(2))
    assert isinstance(verdict(session, induction.propose(Credulous(session, GUESSES))), Proved)


def with_witness(session, witness):
    """The kernel's answer when each choice of the source takes `witness`."""
    choices = Sides.quantified(session.context, Unroll(1)).forall
    return verdict(session, ProofPlan(Unroll(1), sources=(SourcePlan(dict.fromkeys(choices, witness)),)))


def test_a_choice_for_the_wave_takes_no_witness_that_differs_between_lanes():
    text = "transform t(noundef x: i8) {{ source {{ choose {} v: i8; return v }}; target {{ return x }} }}"
    for each, answer in (("each", Proved), ("", Open)):
        session = start(specs.build(text.format(each), 2))
        assert isinstance(with_witness(session, session.context.inputs[0].bits), answer)


def test_a_witness_cannot_see_the_address_at_which_memory_is_compared():
    """With it, one frozen value would equal both 1 and 2."""
    before = "%q = getelementptr i8, ptr %p, i64 1 | %f = freeze i8 poison | "
    sides = [f"{before}store i8 {a}, ptr %p | store i8 {b}, ptr %q | ret void" for a, b in (("%f", "%f"), (1, 2))]
    (rewrite,) = llvm.reader.read(llvm.source(llvm.pair("void @(ptr inreg noundef %p)", *sides)), llvm.Settings())
    session = start(rewrite.build(1))
    g, pointer = session.context.g, session.context.inputs[0].bits
    witness = g.ite(g.eq(g.apply(names.PROBE, 64), pointer), g.const(8, 1), g.const(8, 2))
    (name,) = [c.name for c in Sides.quantified(session.context, Unroll(1)).source.choices if c.kind.what == "freeze"]
    plan = ProofPlan(Unroll(1), sources=(SourcePlan({name: witness}),), stepwise=False)
    assert "out of scope" in verdict(session, plan).why


def test_a_witness_outside_a_loop_cannot_follow_its_iterations():
    session = start(small(WRONG["wrong_to_freeze_each_time"]))
    plan = induction.propose(Credulous(session, GUESSES))
    formulas = check(session.problem, plan, session.solver).obligations
    mutator = Mutator(session, plan, random.Random(0))
    (inside,) = [
        t for t in mutator.terms if t.op == "apply" and t.data.startswith("target choice") and " in " in t.data
    ]
    choices = Sides.quantified(session.context, Unroll(1)).forall
    assert formulas and choices
    mutant = replace(plan, sources=(SourcePlan(dict.fromkeys(choices, inside)),))
    assert "out of scope" in verdict(session, mutant).why


def test_a_term_of_another_graph_is_refused():
    session = start(specs.build("transform t() { source { choose v: i8; return v }; target { z: i8 = 7; return z } }"))
    assert isinstance(with_witness(session, session.context.g.const(8, 7)), Proved)
    assert isinstance(with_witness(session, Graph(4).const(8, 7)), Open)


@pytest.mark.parametrize("encoding", Encoding)
def test_a_quantified_choice_is_not_made_lane_by_lane(encoding):
    session = start(
        specs.build("transform t(noundef x: i8) { source { choose v: i8; return v }; target { return x } }")
    )
    plan = ProofPlan(Unroll(1), sources=())
    (obligation,) = check(session.problem, plan, session.solver).obligations
    assert isinstance(
        check(session.problem, replace(plan, discharge={obligation.formula: Tactic(encoding)}), session.solver), Open
    )


def test_a_proof_for_every_size_needs_each_size_of_that_problem():
    right, other = (specs.build(specs.both_sides(f"return {value}"), None) for value in (1, 2))
    proofs = {size: decide(replace(right, lanes=size), Options()).proof for size in range(1, 129)}
    assert isinstance(check_every_size(right, proofs), Proved)
    assert isinstance(check_every_size(other, proofs), Open)
    assert isinstance(check_every_size(right, proofs | {77: proofs[76]}), Open)


def test_a_solver_serves_one_problem():
    right, wrong = specs.build(specs.both_sides("return 1")), small(WRONG["xor_cancels"])
    assert isinstance(check(wrong, ProofPlan(Unroll(1)), start(right).solver), Open)


def test_only_the_kernel_proves():
    with pytest.raises(AssertionError, match="only the kernel"):
        Outcome("proved")
    makers = [path for path in (ROOT / "smtsem").rglob("*.py") if " Proved(" in path.read_text()]
    assert makers == [ROOT / "smtsem/kernel/check.py"]


def test_the_set_bit_lemmas_cannot_be_shown_with_an_inner_loop_cut_short():
    """In its second iteration, the inner loop makes the outer one end early."""
    text = """transform t(uniform noundef m: i2, uniform noundef k: i2) {
      source {
        left = m | 1; n: i2 = 0
        while (true) {
          n += 1; left &= left - 1; j: i2 = 0
          while (j != k) { j += 1; if (j == 2) { left = 0 } }
          if (left == 0) { break }
        }
        return n
      }
      target { return ctpop(m | 1) }
    }"""
    session = start(specs.build(text, 1))
    loop = next(flow.loops(session.problem.source.body))
    live = session.context.live_in(session.problem.source)[loop.header.label]
    spread = {(var, Part.BITS): Spread.UNIFORM for var in live if var.name in ("left", "n")}
    (left,) = [var for var in live if var.name == "left"]
    loops = {"source loop 1": SetBits(Alignment(), Shape(spread), left, "cttz")}
    plan = ProofPlan(Unroll(5), loops | {"source loop 1.source loop 2": Unroll(1)})
    assert "does not step through" in verdict(session, plan).why


@pytest.mark.parametrize(("index", "excused"), [("%k", True), ("%f", False)])
def test_an_access_of_the_first_iteration_excuses_nothing_if_it_depends_on_a_choice(index, excused):
    """The look ahead has witnesses of its own. Their default sends the store to a cell that the run leaves alone."""
    loop = (
        "br label %loop | loop: | %i = phi i8 [ 0, %entry ], [ %next, %loop ] | %f = freeze i8 poison | "
        f"%q = getelementptr i8, ptr %p, i8 {index} | store i8 1, ptr %q | %next = add i8 %i, 1 | "
        "%again = icmp ult i8 %i, %n | br i1 %again, label %loop, label %exit | exit: | ret void"
    )
    cell = "%k" if excused else "0"
    write_back = f"%r = getelementptr i8, ptr %p, i8 {cell} | %old = load i8, ptr %r | store i8 %old, ptr %r | "
    header = "void @(ptr inreg noundef dereferenceable(256) %p, i8 inreg noundef %n, i8 inreg noundef %k)"
    text = llvm.pair(header, f"entry: | {loop}", f"entry: | {write_back}{loop}")
    (rewrite,) = llvm.reader.read(llvm.source(text), llvm.Settings())
    session = start(rewrite.build(1))
    plan = induction.propose(Credulous(session, set(Claim) - {Claim.NO_RACE}))
    obligations = check(session.problem, plan, session.solver).obligations
    failed = {each.claim for each in obligations if not session.solver.refutes(each, EXACT)}
    assert failed == (set() if excused else {Claim.NO_RACE})
