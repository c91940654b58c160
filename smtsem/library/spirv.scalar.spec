# SPIR-V: the instructions within a lane that differ from LLVM's. Each takes scalars.

# What an instruction gives where the specification says that its result is undefined. Up to 2025 that was an undefined
# `value`, from which masking can still make a defined one. Later revisions say `poison`.
# Follows: SPIR-V 1.6, "Undefined Value"; SPV_KHR_poison_freeze.
op spirv.undefined<T>() -> T {
  disputed undefined_results_are_values: poison | value
  choose each any_value: T
  return undefined_results_are_values ? any_value : poison
}

# `x` shifted by `by`, which is unsigned and may have another width. Undefined from the width of `x` up.
# Follows: SPIR-V 1.6, OpShiftLeftLogical, OpShiftRightLogical and OpShiftRightArithmetic.
op spirv.shift<T, I>(const OP: op, x: T, by: I) -> T {
  const W = int(width(I) + 32)
  return ult(zext(by, W), resize(width(T), W)) ? OP(x, resize(by, T)) : spirv.undefined<T>()
}

# The remainder with the sign of `x`. UB as for LLVM's srem. Vulkan leaves the result undefined if an operand is
# negative. A module that names its environment selects the reading.
# Follows: SPIR-V 1.6, OpSRem; Vulkan's SPIR-V environment, "Precision and Operation of SPIR-V Instructions".
op spirv.SRem<T>(x: T, y: T) -> T {
  disputed negative_remainders_are_undefined: opencl | vulkan
  remainder = srem(x, y)
  return negative_remainders_are_undefined && (x | y) < zero(T) ? spirv.undefined<T>() : remainder
}

# The remainder with the sign of `y`; otherwise as spirv.SRem.
# Follows: SPIR-V 1.6, OpSMod.
op spirv.SMod<T>(x: T, y: T) -> T {
  remainder = spirv.SRem(x, y)
  return (x | y) < zero(T) && remainder != zero(T) && (remainder ^ y) < zero(T) ? remainder + y : remainder
}

# `x` rounded towards zero. UB if that does not fit the signed result, where LLVM's fptosi gives poison.
# Follows: SPIR-V 1.6, OpConvertFToS.
op spirv.ConvertFToS<T, R>(x: T) -> R {
  result = fptosi(x, R)
  assume result == result, "a float is out of range for spirv.ConvertFToS"
  return result
}

# `x` rounded towards zero. UB if that does not fit the unsigned result, where LLVM's fptoui gives poison.
# Follows: SPIR-V 1.6, OpConvertFToU.
op spirv.ConvertFToU<T, R>(x: T) -> R {
  result = fptoui(x, R)
  assume result == result, "a float is out of range for spirv.ConvertFToU"
  return result
}

# The lesser operand. Of -0 and +0, or if one operand is a NaN, the result is either operand.
# Follows: GLSL.std.450, FMin.
op spirv.GL.FMin<T>(x: T, y: T) -> T {
  choose each first: i1
  return fcmp(uno, x, y) ? (first ? x : y) : minnum(x, y)
}

# The greater operand; otherwise as spirv.GL.FMin.
# Follows: GLSL.std.450, FMax.
op spirv.GL.FMax<T>(x: T, y: T) -> T {
  choose each first: i1
  return fcmp(uno, x, y) ? (first ? x : y) : maxnum(x, y)
}
