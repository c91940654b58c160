# What the routines of cub.cu mean. CUB defines a reduction's result in the first lane alone.
active full

op in_first_lane<T>(x: T) -> T { return lane == 0 ? x : poison }

op sum_i32(x: i32) -> i32 { return in_first_lane(reduce(add, x)) }
op sum_i64(x: i64) -> i64 { return in_first_lane(reduce(add, x)) }
op sum_f32(x: f32) -> f32 { return in_first_lane(reduce(fadd, x)) }
op sum_f64(x: f64) -> f64 { return in_first_lane(reduce(fadd, x)) }
op max_i64(x: i64) -> i64 { return in_first_lane(reduce(smax, x)) }
op sum_of_8(x: i32) -> i32 {
  total = fold(add, x[k] for k in active where lshr(k, 3) == lshr(lane, 3))
  return (lane & 7) == 0 ? total : poison
}

op scan_i32(x: i32) -> i32 { return scan(add, x) }
op scan_i64(x: i64) -> i64 { return scan(add, x) }
op exclusive_scan_i32(x: i32) -> i32 { return exclusive_scan(add, x) }

op item(first: i32, second: i32, n: i32) -> i32 { return bit(n, 0) ? second[lshr(n, 1)] : first[lshr(n, 1)] }
op blocked_to_striped(first: i32, second: i32) -> i64 {
  return concat(item(first, second, lane), item(first, second, lane + 32))
}
