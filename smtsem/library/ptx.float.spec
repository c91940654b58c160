# PTX: what floating-point instructions add to IEEE arithmetic.

op bits_of<T>(x: T) -> int(width(T)) { return bitcast(x, int(width(T))) }
op sign_of<T>(x: T) -> int(width(T)) { return bits_of(x) & identity(smax, int(width(T))) }

op ptx._one<T>(like: T) -> T { return 1.0 }

# A subnormal number becomes a zero of its sign. This is `.ftz`, for each operand and for the result.
# Follows: PTX ISA, "Floating-Point Instructions".
op ptx.ftz<T>(x: T) -> T {
  infinity: T = inf
  return (bits_of(x) & bits_of(infinity)) == 0 ? bitcast(sign_of(x), T) : x
}

# `x` clamped to the range from +0 to 1, and +0 for a NaN. This is `.sat`.
# Follows: PTX ISA, "Floating-Point Instructions".
op ptx.sat<T>(x: T) -> T {
  open "PTX's .sat makes -0 into +0"
  one: T = 1.0
  return x > zero(T) ? (x < one ? x : one) : zero(T)
}

# `x`, or if that is a NaN, any NaN.
# Follows: PTX ISA, "Floating-Point Instructions".
op ptx.some_nan<T>(x: T) -> T {
  choose each other: T
  return is_nan(x) && is_nan(other) ? other : x
}

# `x`, or if that is a NaN, the canonical one, which has every bit set but the sign.
# Follows: PTX ISA, min and max.
op ptx.canonical<T>(x: T) -> T { return is_nan(x) ? bitcast(identity(smin, int(width(T))), T) : x }

# `x` with the other sign; any NaN for a NaN.
# Follows: PTX ISA, neg.
op ptx.fneg<T>(x: T) -> T { return ptx.some_nan(fneg(x)) }

# `x` without its sign. A NaN of double precision stays as it is, and any other gives any NaN.
# Follows: PTX ISA, abs.
op ptx.fabs<T>(x: T) -> T { return T == f64 ? (is_nan(x) ? x : fabs(x)) : ptx.some_nan(fabs(x)) }

# The magnitude `x` with the sign of `a * b`, unless it is a NaN. This is `.xorsign`.
# Follows: PTX ISA, min and max.
op ptx.xorsign<T>(x: T, a: T, b: T) -> T { return is_nan(x) ? x : bitcast(bits_of(x) | sign_of(a) ^ sign_of(b), T) }

# `x` rounded towards zero and clamped to the range of the result. A NaN gives 0, or if either type has 64 bits, the
# integer with only its top bit set.
# Follows: PTX ISA, cvt.
op ptx.cvt.rzi<T, R>(x: T, const is_signed: i1) -> R {
  clamped = is_signed ? llvm.fptosi.sat<T, R>(x) : llvm.fptoui.sat<T, R>(x)
  return (T == f64 || width(R) == 64) && is_nan(x) ? identity(smax, R) : clamped
}
