# The target's choices are for all, the source's are some: each needs another way of guessing the latter.

op some_lane(x: i32) -> i32 { choose i where active[i]; return x[i] }
op some_nibble(x: i4) -> i4 { choose i where active[i]; return x[i] }
op some_value() -> i8 { choose v: i8; return v }

transform copies_the_second_choice(uniform x: i32, y: i32) {
  source { return some_lane(x + y) }
  target { return some_lane(x) + some_lane(y) }
}

transform copies_one_choice_or_the_other(x: i32, uniform noundef c: i1) {
  source { return some_lane(x) }
  target { a = some_lane(x); b = some_lane(x); return c ? a : b }
}

transform two_choices_for_one(x: i32, y: i32) {
  source { return some_lane(x + y) }
  target { return some_lane(x) + some_lane(y) }
  expect refuted
}

transform takes_what_the_target_shows(uniform noundef x: i8) {
  source { return some_value() }
  target { return x * 3 }
}

transform one_choice_cannot_suit_every_lane(noundef x: i8) {
  source { return some_value() }
  target { return x }
  expect refuted
}

transform needs_a_quantifier(uniform noundef x: i8) {
  source { return some_value() * 3 + 1 }
  target { return x }
}

transform no_value_will_do(uniform noundef x: i8) {
  source { return some_value() * 2 }
  target { return x }
  expect refuted
}

transform may_choose_ub(x: i32) {
  source { assume some_value() != 77; return x }
  target { return x + 1 }
  expect vacuous
}

transform freeze_moves_to_the_operand(x: i32) {
  source { return freeze(x + 1) }
  target { return freeze(x) + 1 }
}

transform freeze_moves_to_the_result(x: i32) {
  source { return freeze(x) & 1 }
  target { return freeze(x & 1) }
  expect refuted
}

transform may_choose_the_lane_with_ub(x: i4, y: i4) {
  source { return udiv(some_nibble(x), some_nibble(y)) }
  target { return some_nibble(udiv(x, y)) }
}
