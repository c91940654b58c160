# Rewrites that a solver cannot decide lane by lane at 64 lanes. The near misses fail on few inputs.

op popcount(p: i1) -> i32 { return resize(ctpop(ballot(p)), i32) }

transform fold_over_its_operator(x: i32, y: i32) for OP in (add, xor, and, umin, smax) {
  source { return OP(reduce(OP, x), reduce(OP, y)) }
  target { return reduce(OP, OP(x, y)) }
}

transform fold_over_another_operator(x: i32, y: i32) for OP in (add, umin) {
  source { return reduce(OP, x) ^ reduce(OP, y) }
  target { return reduce(OP, x ^ y) }
  expect refuted
}

transform uniform_factor(x: i32, uniform k: i32) {
  source { return reduce(add, x * k * 3) }
  target { return 3 * k * reduce(add, x) }
}

transform divergent_factor(x: i32, k: i32) {
  source { return reduce(add, x * k) }
  target { return k * reduce(add, x) }
  expect refuted
}

transform uniform_summand(x: i32, uniform k: i32) {
  source { return reduce(add, x + k) }
  target { return reduce(add, x) + k * popcount(true) }
}

transform uniform_summand_once(x: i32, uniform k: i32) {
  source { return reduce(add, x + k) }
  target { return reduce(add, x) + k }
  expect refuted
}

transform sum_of_flags(p: i1) {
  source { return reduce(add, sext(p, i32)) }
  target { return -popcount(p) }
}

transform count_is_not_zero(p: i1) {
  source { return popcount(p) != 0 }
  target { return any(p) }
}

transform count_is_one(p: i1) {
  source { return popcount(p) == 1 }
  target { return any(p) }
  expect refuted
}

transform count_is_within_the_wave(noundef p: i1) {
  source { return popcount(p) <= lanes }
  target { return true }
}

transform count_is_below_the_wave(noundef p: i1) {
  source { return popcount(p) < lanes }
  target { return true }
  expect refuted
}

transform narrow_count_wraps(noundef p: i1) {
  source { return reduce(add, zext(p, i4)) != 0 }
  target { return any(p) }
  expect refuted
}

transform minimum_of_complements(x: i32) {
  source { return reduce(umin, x) }
  target { return ~reduce(umax, ~x) }
}

transform minimum_is_some_lane_but_not_the_first(x: i32) {
  source { return reduce(umin, x) }
  target { return x * 3 == 123459 ? readfirstlane(x) : reduce(umin, x) }
  expect refuted
}

transform read_of_a_product(x: i32, y: i32) {
  source { return readfirstlane(x * y) }
  target { return readfirstlane(x) * readfirstlane(y) }
}

# The abstraction of division does not know this, and must not refute it.
transform quotient_by_itself(x: i8) {
  source { return udiv(x, x) }
  target { return 1 }
}

transform quotient_is_not_commutative(x: i32, y: i32) {
  require x != 0 && y != 0
  source { return udiv(x, y) }
  target { return udiv(y, x) }
  expect refuted
}

transform sum_of_what_is_known_to_be_uniform(x: i32) {
  require uniform(x)
  source { return reduce(add, x), reduce(xor, x) }
  target { return x * popcount(true), (popcount(true) & 1) == 1 ? x : 0 }
}

transform sum_of_what_is_nearly_uniform(x: i32) {
  require uniform(x >> 1)
  source { return reduce(add, x) }
  target { return x * popcount(true) }
  expect refuted
}

transform ballot_of_what_is_known_to_be_uniform(p: i1) {
  require uniform(p)
  source { return ballot(p) }
  target { return p ? ballot(true) : 0 }
}

transform factor_that_is_known_to_be_uniform(x: i32, k: i32) {
  require uniform(k)
  source { return reduce(add, x * k), scan(add, x * k) }
  target { return k * reduce(add, x), k * scan(add, x) }
}

transform factor_that_is_assumed_to_be_uniform(x: i32, k: i32) {
  source { assume agreed(k); return reduce(add, x * k) }
  target { return k * reduce(add, x) }
}

transform factor_that_only_the_target_assumes_to_be_uniform(x: i32, k: i32) {
  source { return reduce(add, x * k) }
  target { assume agreed(k); return k * reduce(add, x) }
  expect refuted
}

transform factor_that_is_nearly_uniform(x: i32, k: i32) {
  require k == readfirstlane(k) || k == 123459
  source { return reduce(add, x * k) }
  target { return readfirstlane(k) * reduce(add, x) }
  expect refuted
}

transform uniform_bits_but_for_poison(x: i32, k: i32) {
  require is_poison(k) || identical(k, readfirstlane(k))
  source { return x * readfirstlane(k) }
  target { return x * k }
  expect refuted
}

op whole_wave_neighbour(whole y: i32) -> i32 { return y[lane ^ 1] }

transform uniform_but_for_inactive_lanes(noundef x: i32, noundef k: i32) {
  require uniform(k)
  source { return x * k, k == 123459 ? whole_wave_neighbour(k) : k }
  target { return x * k, k }
  expect refuted
}

transform uniform_shift(x: i32, uniform k: i32) for OP in (add, xor, or) {
  source { return reduce(OP, x << k) }
  target { return reduce(OP, x) << k }
}

transform uniform_shift_of_a_minimum(x: i32, uniform k: i32) {
  source { return reduce(umin, x << k) }
  target { return reduce(umin, x) << k }
  expect refuted
}

transform divergent_shift(x: i32, k: i32) {
  source { return reduce(add, x << k) }
  target { return reduce(add, x) << k }
  expect refuted
}

transform uniform_mask(x: i32, uniform k: i32) for OP in (xor, or) {
  source { return reduce(OP, x & k) }
  target { return reduce(OP, x) & k }
}

transform uniform_mask_of_a_sum(x: i32, uniform k: i32) {
  source { return reduce(add, x & k) }
  target { return reduce(add, x) & k }
  expect refuted
}

# The source has to pick the NaN that the target does.

transform uniform_float_operands(x: f32, y: f32) {
  require uniform(x) && uniform(y)
  source { return x * y }
  target { return readfirstlane(y) * readfirstlane(x) }
}

transform uniform_operand_of_a_float_sum(x: f32, y: f32) {
  require uniform(x)
  source { return reduce(fadd, x * y) }
  target { return reduce(fadd, readfirstlane(x) * y) }
}

transform float_operand_that_a_branch_makes_uniform(x: f32, y: f32) {
  source { return all(identical(x, readfirstlane(x))) ? y * x : y }
  target { return all(identical(x, readfirstlane(x))) ? y * readfirstlane(x) : y }
}

transform product_of_reads_to_a_read(x: f32, y: f32) {
  source { return readfirstlane(x) * readfirstlane(y) }
  target { return readfirstlane(x * y) }
}

# Each lane picks its own NaN.
transform read_of_a_float_product(x: f32, y: f32) {
  source { return readfirstlane(x * y) }
  target { return readfirstlane(x) * readfirstlane(y) }
  expect refuted
}

transform negation_moves_into_a_product(x: f32, y: f32) {
  source { return -(x * y) }
  target { return -x * y }
}

transform negation_moves_into_a_difference(x: f32, y: f32, z: f32) {
  source { return z + -y * x }
  target { return z - x * y }
}

transform negation_is_lost(x: f32, y: f32) {
  source { return -(x / y) }
  target { return -x / -y }
  expect refuted
}

# They differ in the sign of a zero.
transform negation_turns_a_difference_round(x: f32, y: f32) {
  source { return -(x - y) }
  target { return y - x }
  expect refuted
}
