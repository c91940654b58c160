"""Faults to plant in a copy of the package, each with a test that catches it. `plant` does the planting."""

from typing import NamedTuple


class Fault(NamedTuple):
    name: str
    file: str
    old: str
    """It occurs once in the file."""
    new: str
    test: str


def near(name):
    return f"tests/campaign/test_near_misses.py::test_near_miss[{name}]"


def waterfall(words):
    return f"tests/refine/test_waterfalls.py -k {words}"


def peers(name):
    return f"tests/refine/test_peers.py::test_near_miss[{name}]"


def example(words):
    return f"tests/library/test_operations.py::test_both_executors_give_the_documented_result -k {words}"


EXECUTOR = [
    Fault(
        "a branch on poison is not UB",
        "kernel/symbolic/executor.py", "self.undefined_if(cond.poison)", "pass", near("branch_on_poison"),
    ),
    Fault(
        "an inactive lane can be read",
        "kernel/symbolic/instructions.py", "bad_lane, g.not_(present),", "bad_lane,", near("read_of_an_inactive_lane"),
    ),
    Fault(
        "a fold ignores poison in its values",
        "kernel/symbolic/instructions.py", "g.or_(bad_where, g.and_(where, bad_value))", "bad_where",
        near("poison_spreads_through_a_fold"),
    ),
    Fault(
        "xor over the wave is idempotent",
        "kernel/symbolic/instructions.py", "g.ite(g.fold(op, where, k), value", "g.ite(g.any(where, k), value",
        near("xor_of_a_uniform_value"),
    ),
    Fault(
        "freeze picks one value for the wave",
        "kernel/symbolic/instructions.py", "value.bits, value.bits, each=True", "value.bits, value.bits, each=False",
        near("freeze_differs_between_lanes"),
    ),
    Fault(
        "select ignores a poison condition",
        "kernel/symbolic/scalars.py", "g.or_(args[0].poison, chosen.poison)", "chosen.poison", near("select_on_poison"),
    ),
    Fault(
        "a shift by the width is not poison",
        "kernel/symbolic/scalars.py", "g.ult(b, g.const(width, width))", "g.ult(b, g.const(width, width + 1))",
        near("shift_by_the_width"),
    ),
    Fault(
        "signed division cannot overflow",
        "kernel/symbolic/scalars.py", 'if op[0] == "u":', "if True:", near("signed_division_overflows"),
    ),
    Fault(
        "sub nsw overflows as add does",
        "kernel/symbolic/scalars.py", 'if op == "add" and signed:', 'if op in ("add", "sub") and signed:',
        near("signed_subtraction_overflows"),
    ),
    Fault(
        "lanes that have returned rejoin",
        "kernel/symbolic/executor.py", "for waiting in frame.pending.values() for p",
        "for label, waiting in frame.pending.items() if label != RETURNED for p",
        near("returned_lanes_stay_out"),
    ),
    Fault(
        "lanes that outrun the bound vanish",
        "kernel/symbolic/unrolling.py", 'x.stop_if("cutoff", x.g.true', 'x.stop_if("cutoff", x.g.false',
        near("drifts_apart"),
    ),
    Fault(
        "stores are compared without their addresses",
        "kernel/symbolic/memory.py", "g.ne(a.address, b.address), ", "", near("stores_elsewhere"),
    ),
    Fault(
        "a convergent call does not show its mask",
        "search/observations.py", "if a.convergent or b.convergent:", "if False:",
        near("a_convergent_call_sees_its_mask"),
    ),
]  # fmt: skip

RULES = [
    Fault(
        "a maximum is rewritten to a minimum",
        "kernel/terms/rules.py", "b, a) = umax(a, b)", "b, a) = umin(a, b)", near("maximum_is_no_minimum"),
    ),
    Fault(
        "a select on equality keeps the wrong arm",
        "kernel/terms/rules.py", "ite(eq(a, b), a, b) = b", "ite(eq(a, b), a, b) = a", near("equal_on_one_side_only"),
    ),
    Fault(
        "xor keeps a set of its operands",
        "kernel/terms/algebra.py", "if count % 2]", "if count]", near("xor_cancels"),
    ),
    Fault(
        "a sum is bounded by its largest term",
        "kernel/terms/constants.py", "min(top, sum([arg.max", "min(top, max([arg.max", near("a_sum_can_carry"),
    ),
    Fault(
        "a value stays below its upper bound",
        "kernel/terms/bits.py", "a.max < b.data", "a.max <= b.data", near("a_bound_can_be_reached"),
    ),
    Fault(
        "one small operand makes a comparison unsigned",
        "kernel/terms/bits.py", "max(a.max, b.max) <=", "min(a.max, b.max) <=", near("signed_is_not_unsigned"),
    ),
    Fault(
        "a factor is lost when a sum is distributed",
        "kernel/terms/linearity.py", "g.scale(self.of(where, args[0], depth), value.data)",
        "self.of(where, args[0], depth)", near("a_factor_that_differs_stays_inside"),
    ),
]  # fmt: skip

ENCODINGS = [
    Fault(
        "no active lane lies above the first",
        "kernel/encodings/size_free.py", "g.and_(own, g.ult(lane, value))", "g.and_(own, g.ne(lane, value))",
        near("first_lane_is_not_any_lane"),
    ),
    Fault(
        "two folds of one kind are equal",
        "kernel/encodings/size_free.py", "g.and_(g.in_wave(lane), differ)", "g.false", near("different_sums"),
    ),
    Fault(
        "the first lane is the highest",
        "kernel/encodings/per_lane.py", "in reversed(list(zip(", "in list(list(zip(", near("last_lane_is_not_first"),
    ),
    Fault(
        "a query on few lanes can prove",
        "search/queries.py", "proves=False, exact=True, active=count", "exact=True, active=count",
        near("wrong_only_in_a_far_lane"),
    ),
    Fault(
        "abstract division commutes",
        "kernel/solver/smtlib.py", '(term.op != "mul" and', '(term.op not in ("mul", "udiv") and',
        near("division_does_not_commute"),
    ),
    Fault(
        "a cut point is taken on the word of simulation",
        "search/cut_points.py", '"two values are equal", differ', '"two values are equal", g.false',
        near("equal_on_all_but_one_input"),
    ),
    Fault(
        "an abstract product has the sign of its first factor",
        "kernel/terms/floats.py", 'g.op("xor", *signs[:2])', "signs[0]", "tests/terms/test_floats.py -k signs",
    ),
    Fault(
        "an input that is read across lanes is uniform",
        "search/uniform_inputs.py", '"an input is uniform", differ', '"an input is uniform", g.false',
        "tests/refine/test_decide.py -k nearly_uniform",
    ),
    Fault(
        "an input with uniform bits has uniform poison",
        "search/uniform_inputs.py", "not_refined(g, own, leader), not_refined(g, leader, own)",
        "not_refined(g, own, leader)", "tests/refine/test_decide.py -k but_for_poison",
    ),
    Fault(
        "a cut point takes the target's poison unchecked",
        "search/cut_points.py", '"a value is no more poisonous", more', '"a value is no more poisonous", g.false',
        "tests/refine/test_cut_points.py",
    ),
    Fault(
        "what lies far from a change is the same in all lanes",
        "kernel/terms/focus.py", ", *[g.lane()] * term.free)", ")", "tests/refine/test_cut_points.py -k far",
    ),
    Fault(
        "what lies far from a change is all one value",
        "kernel/terms/focus.py", 'f"unchanged #{term.id}"', 'f"unchanged i{term.width} {term.free}"',
        "tests/refine/test_cut_points.py -k far",
    ),
    Fault(
        "stores that are not alike are set aside too",
        "kernel/symbolic/memory.py",
        "return g.or_(*found, _some_cell_differs(g, [start, *ours], [start, *theirs], regions))",
        "return g.or_(*found)", "tests/refine/test_store_by_store.py",
    ),
    Fault(
        "stores of one value to one address are alike",
        "kernel/symbolic/memory.py", "found.append(_step_differs(g, ours.pop(end), theirs.pop(end)))",
        "ours.pop(end), theirs.pop(end)", "tests/refine/test_store_by_store.py",
    ),
]  # fmt: skip

INDUCTION = [
    Fault(
        "an invariant need not hold on entry",
        "search/loops/in_step.py", 'self._holds("on entry"', 'True or self._holds("on entry"', near("starts_elsewhere"),
    ),
    Fault(
        "an invariant need not be preserved",
        "search/loops/in_step.py", "if len(kept) == len(guesses):", "if True:", near("drifts_apart"),
    ),
    Fault(
        "loops in step need not end together",
        "search/loops/in_step.py", "g.ne(it.step.stays(g), theirs.step.stays(g))", "g.false", near("leaves_early"),
    ),
    Fault(
        "observations in a loop are not compared",
        "search/loops/in_step.py", "if not it.shape.observes:", "if True:", near("shows_something_else_later"),
    ),
    Fault(
        "memory is not compared after an iteration",
        "search/loops/in_step.py", 'self._memory_is_alike("after an iteration", theirs.after)', "True",
        near("stores_something_else_later"),
    ),
    Fault(
        "all code is monotone",
        "kernel/symbolic/context.py", 'instr.op == "is_poison"', "False", near("less_poison_is_visible"),
    ),
    Fault(
        "a loop does not forget memory",
        "search/loops/iteration.py", "reset = Reset(g.any(mask)", "reset = Reset(g.false",
        near("load_hoisted_over_the_stores_of_a_loop"),
    ),
    Fault(
        "a loop that stands alone always ends",
        "search/loops/iteration.py", "g.and_(it.after.alive, g.any(it.mask)", "g.and_(g.false, g.any(it.mask)",
        near("waterfall_that_can_hang"),
    ),
    Fault(
        "all lanes leave in one iteration",
        "search/loops/leaving.py", "term.width, each=True)", "term.width, each=False)",
        near("lanes_leave_in_different_iterations"),
    ),
    Fault(
        "a ballot that is walked is never empty",
        "search/loops/set_bits.py", "g.equals(first, 0)", "g.false", near("set_bits_of_an_empty_ballot"),
    ),
    Fault(
        "what changes in the lanes that stay is kept as it was",
        "search/loops/iteration.py", "(stays is g.true or _changes_in(g, stays, new, old))", "stays is g.true",
        waterfall("counts_while_it_waits"),
    ),
    Fault(
        "every store of a waterfall is on the way out",
        "search/loops/iteration.py", " and not _may_stay(g, it, step.mask)", "", waterfall("stores_while_it_waits"),
    ),
    Fault(
        "the stores of a waterfall keep their order",
        "search/loops/leaving.py", "permutations(stores, 2)", "()", waterfall("change_places"),
    ),
    Fault(
        "each call in a waterfall is the first",
        "search/loops/leaving.py", 'x.symbol(f"{it.name} has called", 1, each=False)', "x.g.false",
        waterfall("misses_a_store"),
    ),
    Fault(
        "lanes with one key leave together",
        "search/loops/peers.py", "{it.step.guard.cond: [stays]}", "{it.step.guard.cond: []}", peers("a_peer_has_left"),
    ),
    Fault(
        "lanes with one key start alike",
        "search/loops/peers.py", "[it.entry.env[var][part], again[var][part]]", "[again[var][part]]",
        peers("a_state_starts_apart"),
    ),
    Fault(
        "lanes with one key stay alike",
        "search/loops/peers.py", "[it.entry.env[var][part], again[var][part]]", "[it.entry.env[var][part]]",
        peers("a_state_grows_apart"),
    ),
    Fault(
        "what holds of a lane holds of its peers",
        "search/loops/peers.py", "filter(self._history(it), own)", "own", peers("a_peer_is_not_served"),
    ),
    Fault(
        "a served lane never waits again",
        "search/loops/worklist.py", "g.or_(returns, g.not_(g.any(served)))", "g.not_(g.any(served))",
        waterfall("waits_again"),
    ),
    Fault(
        "some waiting lane is always served",
        "search/loops/worklist.py", "g.or_(returns, g.not_(g.any(served)))", "returns", waterfall("never_served"),
    ),
    Fault(
        "all lanes wait at first",
        "search/loops/worklist.py", "g.not_(self._at_first(waiting))", "g.false", waterfall("not_all_lanes_wait"),
    ),
    Fault(
        "no lane waits at the end",
        "search/loops/worklist.py", "g.and_(g.not_(stays), left)", "g.false", waterfall("left_waiting"),
    ),
    Fault(
        "a lane that stops waiting has its result",
        "search/loops/worklist.py", "g.or_(missed, ", "g.or_(g.false, ", waterfall("not_always_assigned"),
    ),
    Fault(
        "a guess that holds on entry is an invariant",
        "search/loops/worklist.py", "g.and_(stays, g.not_(self._then(guess)))", "g.false", waterfall("past_the_wave"),
    ),
]  # fmt: skip

INTERPRETER = [
    Fault(
        "a run can read an inactive lane",
        "interpreter/machine.py", "mask, value, index = self.mask,", "mask, value, index = (1 << self.lanes) - 1,",
        near("inactive_lanes_read_as_poison"),
    ),
    Fault(
        "a run takes the signed minimum as unsigned",
        "interpreter/folds.py", "default=sign - 1, key=sign.__xor__", "default=sign - 1",
        near("signed_minimum_of_the_wave"),
    ),
    Fault(
        "the search gives up after two values of a choice",
        "interpreter/search.py", "[wanted, *point.options.values]", "[wanted, *point.options.values[:2]]",
        near("only_a_late_choice_matches"),
    ),
]  # fmt: skip

LIBRARY = [
    Fault(
        "row_shr reads across rows",
        "library/amdgcn.dpp.spec", "r >= n ? lane - n", "lane >= n ? lane - n", example("update.dpp"),
    ),
    Fault(
        "DPP takes a bank for a row",
        "library/amdgcn.dpp.spec", "bit(bank_mask, (lane >> 2) & 3)", "bit(bank_mask, lane >> 4)",
        example("update.dpp"),
    ),
    Fault(
        "a swizzle leaves its half of the wave",
        "library/amdgcn.ds.spec", "j = lane & 32 | t", "j = t", example("ds.swizzle"),
    ),
    Fault(
        "bpermute spans the wave on gfx11",
        "library/amdgcn.ds.spec", "chip.gfx in 10..11", "chip.gfx == 10", example("ds.bpermute"),
    ),
    Fault(
        "readlane does not wrap",
        "library/amdgcn.spec", "readlane(x, index & (lanes - 1))", "readlane(x, index)", example("amdgcn.readlane"),
    ),
    Fault(
        "shfl.up takes its clamp for an upper bound",
        "library/nvvm.spec", "mode == up ? j >= limit : j <= limit", "j <= limit", example("shfl.sync"),
    ),
    Fault(
        "members may pass different masks",
        "library/nvvm.warp.spec", "active[k] && m[k] == m", "active[k]", example("warp.sync"),
    ),
    Fault(
        "a cluster has no stride",
        "library/gpu.spec", "~((size - 1) * stride)", "~(size - 1)", example("subgroup_reduce"),
    ),
    Fault(
        "SPIR-V's ShuffleDown wraps at 2**32",
        "library/spirv.spec", "ult(d, lanes) ? x[lane + d] : poison", "x[lane + d]", example("ShuffleDown"),
    ),
    Fault(
        "a scan leaves out its own lane",
        "library/prelude.spec", "where k <= lane", "where k < lane", example("InclusiveScan"),
    ),
    Fault(
        "a uniform value is poison once it is not",
        "library/gpu.spec", "(x: T) -> T {\n  return agreed(x) ? x", "(x: T) -> T {\n  return uniform(x) ? freeze(x)",
        "tests/library/test_operations.py -k subgroup_uniform",
    ),
]  # fmt: skip

FAULTS = [*EXECUTOR, *RULES, *ENCODINGS, *INDUCTION, *INTERPRETER, *LIBRARY]
