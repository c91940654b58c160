# What the routines of rocprim.hip mean. rocPRIM defines a reduction's result in the first lane alone.
active full

op in_first_lane<T>(x: T) -> T { return lane == 0 ? x : poison }

op sum_i32(x: i32) -> i32 { return in_first_lane(reduce(add, x)) }
op sum_i64(x: i64) -> i64 { return in_first_lane(reduce(add, x)) }
op sum_f32(x: f32) -> f32 { return in_first_lane(reduce(fadd, x)) }
op scan_i32(x: i32) -> i32 { return scan(add, x) }
op scan_i64(x: i64) -> i64 { return scan(add, x) }
op scan_f32(x: f32) -> f32 { return scan(fadd, x) }
