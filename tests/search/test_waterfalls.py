import pytest

from tests.search.waterfalls import LOOPS, Waterfall, draw
from tests.support.proving import by_induction, unrolled

SOUND_LOOPS = [*LOOPS][:8]
SHRINKING = SOUND_LOOPS[:3]


def cases(**named):
    return pytest.mark.parametrize("waterfall", named.values(), ids=named)


@pytest.mark.parametrize("loop", SOUND_LOOPS)
@pytest.mark.parametrize("work", ["value", "float", "load"])
def test_each_form_of_waterfall_computes_what_the_plain_code_does(loop, work):
    assert by_induction(Waterfall(loop, (work,)).build(32))


@pytest.mark.parametrize("loop", SOUND_LOOPS)
def test_each_form_can_be_removed(loop):
    assert by_induction(Waterfall(loop, in_source=True).build(32))


@pytest.mark.parametrize("loop", SHRINKING)
@pytest.mark.parametrize("work", ["store", "store a pair", "writes", "reads", "writes if c"])
def test_a_lane_may_have_effects_on_its_way_out(loop, work):
    assert by_induction(Waterfall(loop, (work,)).build(64))


@cases(
    compared_by_xor=Waterfall("exit", test="xor"),
    store_after_a_store=Waterfall("exit", ("store",), before="store to one"),
    for_every_size=Waterfall("flag at the top", ("freeze",)),
)
def test_variations(waterfall):
    assert by_induction(waterfall.build(None))


@cases(
    a_key_that_only_resembles=Waterfall("flag at the top", test="low bit"),
    assigned_again_by_a_later_key=Waterfall("mask at the top", test="at most"),
    counts_while_it_waits=Waterfall("flag at the top", ("nothing",), always="sum", instead=("sum",)),
    result_is_not_always_assigned=Waterfall("vote at the top", ("value if c",), instead=("value",)),
    not_all_lanes_wait=Waterfall("mask at the top", start="some"),
    a_lane_is_never_served=Waterfall("vote at the top", test="and c"),
    a_served_lane_leads_again=Waterfall("vote without a guard"),
    a_served_lane_waits_again=Waterfall("mask that refills", ("nothing",)),
    lanes_are_left_waiting=Waterfall("mask left early"),
    a_lane_is_struck_unserved=Waterfall("mask struck twice"),
    a_lane_past_the_wave_waits=Waterfall("mask that gains a bit"),
    more_poison=Waterfall("mask at the top", ("poison",), instead=("value",)),
    stores_while_it_waits=Waterfall("exit", ("nothing",), always="store", instead=("store",)),
    a_store_is_lost=Waterfall("exit", ("store if c",), instead=("store",)),
    a_call_that_sees_its_mask=Waterfall("exit", ("meets",)),
)
def test_near_miss(waterfall):
    assert not by_induction(waterfall.build(3))
    assert unrolled(waterfall.build(3)).verdict == "refuted"


@cases(
    a_later_lane_loads_what_was_stored=Waterfall("exit", ("load the first", "store")),
    stores_of_two_lanes_change_places=Waterfall("exit", ("store ahead", "store")),
    the_last_to_leave_has_to_win=Waterfall("exit", ("store to one",), in_source=True),
    a_later_call_misses_a_store=Waterfall("exit", ("writes",), before="store to one"),
    a_load_after_more_calls=Waterfall("exit", ("writes", "load the first")),
    a_load_behind_more_calls=Waterfall("exit", ("writes",), after="load the first"),
)
def test_near_miss_that_rests_on_the_order_of_lanes(waterfall):
    """The model calls such counterexamples into doubt, but they still stand in the way of a proof."""
    assert not by_induction(waterfall.build(2))
    assert unrolled(waterfall.build(2)).reason.startswith("the only counterexamples found")


@pytest.mark.parametrize("seed", range(40))
def test_unrolling_refutes_nothing_that_induction_proves(seed):
    waterfall = draw(seed)
    assert not by_induction(waterfall.build(2)) or unrolled(waterfall.build(2), timeout=1).verdict != "refuted"
