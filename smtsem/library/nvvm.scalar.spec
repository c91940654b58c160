# NVVM: the intrinsics that stand for one PTX instruction within a lane.

# The upper half of the signed product.
# Follows: PTX ISA, mul.
op nvvm.mulhi.s(a: i16, b: i16) -> i16 { return ptx.mul.hi(a, b, true) }

# The upper half of the unsigned product.
# Follows: PTX ISA, mul.
op nvvm.mulhi.us(a: i16, b: i16) -> i16 { return ptx.mul.hi(a, b, false) }

# The upper half of the signed product.
# Follows: PTX ISA, mul.
op nvvm.mulhi.i(a: i32, b: i32) -> i32 { return ptx.mul.hi(a, b, true) }

# The upper half of the unsigned product.
# Follows: PTX ISA, mul.
op nvvm.mulhi.ui(a: i32, b: i32) -> i32 { return ptx.mul.hi(a, b, false) }

# The upper half of the signed product.
# Follows: PTX ISA, mul.
op nvvm.mulhi.ll(a: i64, b: i64) -> i64 { return ptx.mul.hi(a, b, true) }

# The upper half of the unsigned product.
# Follows: PTX ISA, mul.
op nvvm.mulhi.ull(a: i64, b: i64) -> i64 { return ptx.mul.hi(a, b, false) }

# The low 32 bits of the signed product of the operands' low 24 bits.
# Follows: PTX ISA, mul24.
op nvvm.mul24.i(a: i32, b: i32) -> i32 { return ptx.mul24(a, b, true, lo) }

# The low 32 bits of the unsigned product of the operands' low 24 bits.
# Follows: PTX ISA, mul24.
op nvvm.mul24.ui(a: i32, b: i32) -> i32 { return ptx.mul24(a, b, false, lo) }

# Four of the bytes of b:a, or their signs, as the low 16 bits of `selectors` say.
# Follows: PTX ISA, prmt.
op nvvm.prmt(a: i32, b: i32, selectors: i32) -> i32 { return ptx.prmt(a, b, selectors) }

# The lesser operand, skipping a NaN, with -0 below +0. Two NaNs give some NaN.
# Follows: PTX ISA, min.
op nvvm.fmin.f(a: f32, b: f32) -> f32 { return minimumnum(a, b) }

# The lesser operand, skipping a NaN, with -0 below +0. Two NaNs give some NaN.
# Follows: PTX ISA, min.
op nvvm.fmin.d(a: f64, b: f64) -> f64 { return minimumnum(a, b) }

# `nvvm.fmin.f`, with subnormal operands taken for zeros.
# Follows: PTX ISA, min.
op nvvm.fmin.ftz.f(a: f32, b: f32) -> f32 { return minimumnum(ptx.ftz(a), ptx.ftz(b)) }

# The greater operand, skipping a NaN, with -0 below +0. Two NaNs give some NaN.
# Follows: PTX ISA, max.
op nvvm.fmax.f(a: f32, b: f32) -> f32 { return maximumnum(a, b) }

# The greater operand, skipping a NaN, with -0 below +0. Two NaNs give some NaN.
# Follows: PTX ISA, max.
op nvvm.fmax.d(a: f64, b: f64) -> f64 { return maximumnum(a, b) }

# `nvvm.fmax.f`, with subnormal operands taken for zeros.
# Follows: PTX ISA, max.
op nvvm.fmax.ftz.f(a: f32, b: f32) -> f32 { return maximumnum(ptx.ftz(a), ptx.ftz(b)) }
