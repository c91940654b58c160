# LLVM's generic intrinsics and fast-math flags, as the LLVM 22 Language Reference defines them.
# Each takes scalars, but for the reductions; a reader applies it to the elements of a vector one by one.

op lowest<T>(x: T) -> T { return identity(smax, T) }
op highest<T>(x: T) -> T { return identity(smin, T) }

# The bound that a signed result saturates at if it has the sign of x.
op bound_like<T>(x: T) -> T { return x < zero(T) ? lowest(x) : highest(x) }

# |x|. The lowest value stays as it is, or with the flag, gives poison.
op llvm.abs<T>(x: T, const is_int_min_poison: i1) -> T {
  return x < zero(T) ? (is_int_min_poison ? sub_nsw(zero(T), x) : zero(T) - x) : x
}

# The number of leading zeros. For 0 that is the width, or with the flag, poison.
op llvm.ctlz<T>(x: T, const is_zero_poison: i1) -> T {
  return is_zero_poison && x == zero(T) ? poison : ctlz(x)
}

# The number of trailing zeros. For 0 that is the width, or with the flag, poison.
op llvm.cttz<T>(x: T, const is_zero_poison: i1) -> T {
  return is_zero_poison && x == zero(T) ? poison : cttz(x)
}

# The upper half of high:low, shifted left by `amount` modulo the width.
op llvm.fshl<T>(high: T, low: T, amount: T) -> T {
  by = resize(urem(amount, resize(width(T), T)), int(2 * width(T)))
  return trunc(lshr(shl(concat(low, high), by), width(T)), T)
}

# The lower half of high:low, shifted right by `amount` modulo the width.
op llvm.fshr<T>(high: T, low: T, amount: T) -> T {
  by = resize(urem(amount, resize(width(T), T)), int(2 * width(T)))
  return trunc(lshr(concat(low, high), by), T)
}

# x with its pieces of `size` bits in the opposite order.
op reversed<T>(x: T, const size: i32) -> T {
  if (width(T) == size) { return x }
  const lower = width(T) / size / 2 * size
  low = reversed(trunc(x, int(lower)), size)
  high = reversed(trunc(lshr(x, resize(lower, T)), int(width(T) - lower)), size)
  return concat(high, low)
}

# x with its bytes in the opposite order.
op llvm.bswap<T>(x: T) -> T {
  if (width(T) % 16 != 0) { unsupported "bswap of a value that is not an even number of bytes" }
  return reversed(x, 8)
}

# x with its bits in the opposite order.
op llvm.bitreverse<T>(x: T) -> T { return reversed(x, 1) }

# The wrapped sum, and whether the signed sum does not fit.
op llvm.sadd.with.overflow<T>(a: T, b: T) -> (T, i1) {
  sum = a + b
  return sum, ((a ^ sum) & (b ^ sum)) < zero(T)
}

# The wrapped sum, and whether the unsigned sum does not fit.
op llvm.uadd.with.overflow<T>(a: T, b: T) -> (T, i1) { return a + b, ult(a + b, a) }

# The wrapped difference, and whether the signed difference does not fit.
op llvm.ssub.with.overflow<T>(a: T, b: T) -> (T, i1) {
  difference = a - b
  return difference, ((a ^ b) & (a ^ difference)) < zero(T)
}

# The wrapped difference, and whether the unsigned difference is negative.
op llvm.usub.with.overflow<T>(a: T, b: T) -> (T, i1) { return a - b, ult(a, b) }

# The wrapped product, and whether the signed product does not fit.
op llvm.smul.with.overflow<T>(a: T, b: T) -> (T, i1) {
  return a * b, sext(a, int(2 * width(T))) * sext(b, int(2 * width(T))) != sext(a * b, int(2 * width(T)))
}

# The wrapped product, and whether the unsigned product does not fit.
op llvm.umul.with.overflow<T>(a: T, b: T) -> (T, i1) {
  return a * b, zext(a, int(2 * width(T))) * zext(b, int(2 * width(T))) != zext(a * b, int(2 * width(T)))
}

# The signed sum, clamped to the type's range.
op llvm.sadd.sat<T>(a: T, b: T) -> T {
  sum, overflows = llvm.sadd.with.overflow(a, b)
  return overflows ? bound_like(a) : sum
}

# The unsigned sum, clamped to the type's range.
op llvm.uadd.sat<T>(a: T, b: T) -> T { return ult(a + b, a) ? ~zero(T) : a + b }

# The signed difference, clamped to the type's range.
op llvm.ssub.sat<T>(a: T, b: T) -> T {
  difference, overflows = llvm.ssub.with.overflow(a, b)
  return overflows ? bound_like(a) : difference
}

# The unsigned difference, or 0 if it is negative.
op llvm.usub.sat<T>(a: T, b: T) -> T { return ult(a, b) ? zero(T) : a - b }

# The signed left shift, clamped to the type's range. Poison if `by` is the width or more.
op llvm.sshl.sat<T>(x: T, by: T) -> T { return ashr(shl(x, by), by) == x ? shl(x, by) : bound_like(x) }

# The unsigned left shift, clamped to the type's range. Poison if `by` is the width or more.
op llvm.ushl.sat<T>(x: T, by: T) -> T { return lshr(shl(x, by), by) == x ? shl(x, by) : ~zero(T) }

# -1, 0 or 1 as a is below, equal to or above b, signed.
op llvm.scmp<T, R>(a: T, b: T) -> R { return resize(a > b, R) - resize(a < b, R) }

# -1, 0 or 1 as a is below, equal to or above b, unsigned.
op llvm.ucmp<T, R>(a: T, b: T) -> R { return resize(ugt(a, b), R) - resize(ult(a, b), R) }

op bits_of<T>(x: T) -> int(width(T)) { return bitcast(x, int(width(T))) }
op is_negative<T>(x: T) -> i1 { return bit(bits_of(x), width(T) - 1) }
op is_infinite<T>(x: T) -> i1 {
  infinity: T = inf
  return same(fabs(x), infinity)
}

# The bit that makes a NaN quiet: the highest of the fraction, just below the lowest that infinity has.
op quiet_bit<T>(x: T) -> int(width(T)) {
  infinity: T = inf
  return lshr(bits_of(infinity) & -bits_of(infinity), 1)
}

op is_signaling<T>(x: T) -> i1 { return is_nan(x) && (bits_of(x) & quiet_bit(x)) == 0 }

# The magnitude of x with the sign of `sign`. Only that bit changes, even in a NaN.
op llvm.copysign<T>(x: T, sign: T) -> T {
  return bitcast(bits_of(fabs(x)) | (bits_of(sign) & lowest(bits_of(sign))), T)
}

# x without its sign. Only that bit changes, even in a NaN.
op llvm.fabs<T>(x: T) -> T { return fabs(x) }

# The lesser or the greater operand, skipping any NaN. LangRef puts -0 below +0 (reading `ordered`), as GPUs do. Its
# earlier versions, and the x86 back end, give `either`.
op llvm.minnum.zeros<T>(const which: min | max, a: T, b: T) -> T {
  ordered = which == min ? minimumnum(a, b) : maximumnum(a, b)
  if (chip != "none") { return ordered }
  disputed minnum_gives_either_zero: ordered | either
  choose each flip: i1
  is_tie = (bits_of(a) | bits_of(b)) == lowest(bits_of(a)) && !same(a, b)
  return minnum_gives_either_zero && flip && is_tie ? fneg(ordered) : ordered
}

# The lesser operand: see `llvm.minnum.zeros`. A quiet NaN is skipped. A signaling NaN gives a NaN, unless it is treated
# as quiet, which LLVM allows of any operation. In the variant `quiet` it always is.
op llvm.minnum<T>(a: T, b: T) -> T {
  variant signaling {
    choose each signals: i1
    return signals && (is_signaling(a) || is_signaling(b)) ? minimum(a, b) : llvm.minnum.zeros(min, a, b)
  }
  variant quiet { return llvm.minnum.zeros(min, a, b) }
}

# The greater operand; otherwise as llvm.minnum.
op llvm.maxnum<T>(a: T, b: T) -> T {
  variant signaling {
    choose each signals: i1
    return signals && (is_signaling(a) || is_signaling(b)) ? maximum(a, b) : llvm.minnum.zeros(max, a, b)
  }
  variant quiet { return llvm.minnum.zeros(max, a, b) }
}

# a * b + c, with the product rounded or not.
op llvm.fmuladd<T>(a: T, b: T, c: T) -> T {
  choose each fused: i1
  return fused ? fma(a, b, c) : a * b + c
}

# Whether x is in a class whose bit is set in `test`. From bit 0: signaling NaN, quiet NaN, -inf, negative normal,
# negative subnormal, -0, +0, positive subnormal, positive normal, +inf.
op llvm.is.fpclass<T>(x: T, const test: i32) -> i1 {
  magnitude = bits_of(fabs(x))
  size: i32 = magnitude == 0 ? 0 : ult(magnitude, shl(quiet_bit(x), 1)) ? 1 : is_infinite(x) ? 3 : 2
  return bit(test, is_nan(x) ? (is_signaling(x) ? 0 : 1) : is_negative(x) ? 5 - size : 6 + size)
}

op fraction_bits<T>(x: T) -> i32 { return resize(cttz(quiet_bit(x)), i32) + 1 }
op biased_exponent<T>(x: T) -> i32 { return resize(lshr(bits_of(fabs(x)), cttz(quiet_bit(x)) + 1), i32) }

# x as a fraction whose magnitude is from 0.5 up to 1, and a power of two. A zero stays, with the exponent 0. An infinity
# stays and a NaN gives a NaN, each with any exponent.
op llvm.frexp<T>(x: T) -> (T, i32) {
  half: T = 0.5
  magnitude = bits_of(fabs(x))
  shift: i32 = biased_exponent(x) == 0 ? resize(ctlz(magnitude), i32) - (width(T) - 1 - fraction_bits(half)) : 0
  trailing = shl(magnitude, resize(shift, int(width(T)))) & (2 * quiet_bit(half) - 1)
  exponent = umax(biased_exponent(x), 1) - shift - biased_exponent(half)
  choose each unspecified: i32
  is_special = is_nan(x) | is_infinite(x)
  fraction = is_nan(x) ? x + x : is_special | magnitude == 0 ? x : llvm.copysign(bitcast(bits_of(half) | trailing, T), x)
  return fraction, is_special ? unspecified : magnitude == 0 ? 0 : exponent
}

op significant_bits<T>(x: T) -> i32 {
  return fraction_bits(x) + 1 - resize(cttz(bits_of(x) | 2 * quiet_bit(x)), i32)
}

# True only if `product`, which is a * b, was not rounded. Fusing it with a sum then changes nothing.
op llvm.contract.is_exact<T>(a: T, b: T, product: T) -> i1 {
  shorter = umin(significant_bits(a), significant_bits(b))
  fits = shorter == 1 | significant_bits(a) + significant_bits(b) <= fraction_bits(a) + 1
  is_in_range = biased_exponent(product) > 1 & !is_infinite(product)
  return !is_nan(product) & (fits & is_in_range | same(fabs(a), zero(T)) | same(fabs(b), zero(T)))
}

# False only if `sum` is a + a and has overflowed. AMDGPU's back end fuses (a + a) + c into fma(a, 2, c), which may not.
op llvm.contract.doubles_exactly<T>(a: T, b: T, sum: T) -> i1 {
  return !(same(fabs(a), fabs(b)) & is_infinite(sum) & !is_infinite(a))
}

# x rounded towards zero and clamped to the signed range of the result; 0 for a NaN.
op llvm.fptosi.sat<T, R>(x: T) -> R {
  exact = fptosi(x, R)
  # The bound is a power of two, so it converts exactly, or to infinity.
  low = sitofp(identity(smax, R), T)
  return is_nan(x) ? zero(R) : x <= low ? identity(smax, R) : x >= -low ? identity(smin, R) : exact
}

# x rounded towards zero and clamped to the unsigned range of the result; 0 for a NaN.
op llvm.fptoui.sat<T, R>(x: T) -> R {
  exact = fptoui(x, R)
  beyond = uitofp(concat(zero(R), true), T)
  return fcmp(ule, x, zero(T)) ? zero(R) : x >= beyond ? ~zero(R) : exact
}

# `start` and the elements of v, combined in order. This is llvm.vector.reduce.fadd and .fmul.
op llvm.vector.reduce.ordered<T, V>(const OP: op, start: T, v: V) -> T {
  for i in 0..<length(V) { start = OP(start, extractelement(v, i)) }
  return start
}

# The elements of v, combined in order. This is every other llvm.vector.reduce.*.
op llvm.vector.reduce<V>(const OP: op, v: V) -> element(V) {
  total = extractelement(v, 0)
  for i in 1..<length(V) { total = OP(total, extractelement(v, i)) }
  return total
}

# The flag nnan, on an operand or a result: a NaN is poison.
op llvm.nnan<T>(x: T) -> T { return is_nan(x) ? poison : x }

# The flag ninf, on an operand or a result: an infinity is poison.
op llvm.ninf<T>(x: T) -> T { return is_infinite(x) ? poison : x }

# The flag nsz, on an operand or a result: a zero has either sign.
op llvm.nsz<T>(x: T) -> T {
  choose each flip: i1
  return flip && same(fabs(x), zero(T)) ? fneg(x) : x
}

# The metadata !amdgpu.uniform: whether the active lanes that do not hold poison agree. It is not monotone.
op llvm.amdgpu.uniform<T>(x: T) -> i1 {
  leader = x[first(k in active where !is_poison(x[k]))]
  return is_poison(x) || x == leader
}
