# What the routines of groups.cu mean. A tile is an aligned run of lanes.
active full

op in_my_tile(k: i32, const size: i32) -> i1 { return ult(k ^ lane, size) }

op sum_of_32(x: i32) -> i32 { return reduce(add, x) }
op max_of_8(x: i32) -> i32 { return fold(smax, x[k] for k in active where in_my_tile(k, 8)) }
op sum_of_16(x: f32) -> f32 { return fold(fadd, x[k] for k in active where in_my_tile(k, 16)) }
op long_sum_of_32(x: i64) -> i64 { return reduce(add, x) }
op scan_of_32(x: i32) -> i32 { return scan(add, x) }
op scan_of_16(x: i32) -> i32 { return fold(add, x[k] for k in active where in_my_tile(k, 16) && k <= lane) }
op exclusive_scan_of_8(x: i32) -> i32 { return fold(add, x[k] for k in active where in_my_tile(k, 8) && k < lane) }
