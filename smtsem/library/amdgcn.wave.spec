# AMDGPU: whole-wave mode and reductions.

import "amdgcn.chips.spec"

# `x` in the active lanes. Inside a `strict.wwm` computation, the inactive lanes hold `fill`.
# Follows: IntrinsicsAMDGPU.td.
op amdgcn.set.inactive<T>(outside x: T, fill: T) -> T {
  check_wave()
  varies = !uniform(fill)
  if (varies && !enclosing[lane]) { unsupported "amdgcn.set.inactive with a fill value that is not uniform" }
  return enclosing[lane] ? x : fill
}

op check_whole_wave() {
  check_wave()
  open "a whole-wave computation reaches back to amdgcn.set.inactive, constants and inputs"
}

# `y`, computed with every lane enabled.
# Follows: IntrinsicsAMDGPU.td.
op amdgcn.strict.wwm<T>(whole y: T) -> T {
  check_whole_wave()
  return y
}

# The old name of `strict.wwm`.
# Follows: IntrinsicsAMDGPU.td.
op amdgcn.wwm<T>(whole y: T) -> T {
  check_whole_wave()
  return y
}

# The strategy (default, iterative or DPP) is only a hint.
op wave_reduce<T>(const OP: op, x: T, const strategy: i32) -> T {
  check_wave()
  if (!(strategy in 0..2)) { unsupported "reduction strategy {strategy}" }
  if (OP == fadd) { open "a float reduction combines the lanes in an unspecified order" }
  if (is_float(T)) {
    # The fold starts at -0 or a NaN, so even a lane on its own goes through an operation, which may change its NaN.
    start: T = OP == fadd ? -0.0 : nan
    return count(k in active) == 1 ? OP(start, x) : reduce(OP, x)
  } else {
    return reduce(OP, x)
  }
}

# llc folds the lanes in ascending order. Before gfx12, and in IEEE mode, a signaling NaN turns the result so far into a
# quiet NaN, which the next lane then skips: the lanes below it are lost. LLVM may also treat that NaN as quiet.
op wave_extremum<T>(const OP: op, x: T, const strategy: i32) -> T {
  skipping = wave_reduce(OP, x, strategy)
  if (chip.gfx >= 12) { return skipping }
  choose signals: i1
  signaling = llvm.is.fpclass(x, 1)
  last = fold(umax, k for k in active where signaling[k])
  return signals && any(signaling) ? fold(OP, x[k] for k in active where k >= last) : skipping
}

# The unsigned minimum of the active lanes.
# Follows: AMDGPUUsage.
op amdgcn.wave.reduce.umin<T>(x: T, const strategy: i32 = 0) -> T {
  return wave_reduce(umin, x, strategy)
}

# The unsigned maximum of the active lanes.
# Follows: AMDGPUUsage.
op amdgcn.wave.reduce.umax<T>(x: T, const strategy: i32 = 0) -> T {
  return wave_reduce(umax, x, strategy)
}

# The signed minimum of the active lanes.
# Follows: the code that llc generates.
op amdgcn.wave.reduce.min<T>(x: T, const strategy: i32 = 0) -> T {
  return wave_reduce(smin, x, strategy)
}

# The signed maximum of the active lanes.
# Follows: the code that llc generates.
op amdgcn.wave.reduce.max<T>(x: T, const strategy: i32 = 0) -> T {
  return wave_reduce(smax, x, strategy)
}

# The bitwise and of the active lanes.
# Follows: the code that llc generates.
op amdgcn.wave.reduce.and<T>(x: T, const strategy: i32 = 0) -> T {
  return wave_reduce(and, x, strategy)
}

# The bitwise or of the active lanes.
# Follows: the code that llc generates.
op amdgcn.wave.reduce.or<T>(x: T, const strategy: i32 = 0) -> T {
  return wave_reduce(or, x, strategy)
}

# The bitwise xor of the active lanes.
# Follows: the code that llc generates.
op amdgcn.wave.reduce.xor<T>(x: T, const strategy: i32 = 0) -> T {
  return wave_reduce(xor, x, strategy)
}

# The sum of the active lanes, which wraps.
# Follows: the code that llc generates.
op amdgcn.wave.reduce.add<T>(x: T, const strategy: i32 = 0) -> T {
  return wave_reduce(add, x, strategy)
}

# 0 minus the sum of the active lanes: not the first lane minus the others.
# Follows: the code that llc generates.
op amdgcn.wave.reduce.sub<T>(x: T, const strategy: i32 = 0) -> T {
  return 0 - wave_reduce(add, x, strategy)
}

# The sum of the active lanes.
# Follows: the code that llc generates.
op amdgcn.wave.reduce.fadd<T>(x: T, const strategy: i32 = 0) -> T {
  return wave_reduce(fadd, x, strategy)
}

# +0 minus the sum of the active lanes. For an operand that llc knows to be uniform it computes `-x * count`, so where
# every lane holds +0 the result is either zero.
# Follows: the code that llc generates.
op amdgcn.wave.reduce.fsub<T>(x: T, const strategy: i32 = 0) -> T {
  choose multiplies: i1
  return multiplies && all(same(x, zero(T))) ? fneg(x) : 0.0 - wave_reduce(fadd, x, strategy)
}

# The minimum of the active lanes, with -0 below +0. NaNs are skipped, but a signaling one may hide the lanes below it.
# Follows: the code that llc generates.
op amdgcn.wave.reduce.fmin<T>(x: T, const strategy: i32 = 0) -> T {
  return wave_extremum(minimumnum, x, strategy)
}

# The maximum of the active lanes, with -0 below +0. NaNs are skipped, but a signaling one may hide the lanes below it.
# Follows: the code that llc generates.
op amdgcn.wave.reduce.fmax<T>(x: T, const strategy: i32 = 0) -> T {
  return wave_extremum(maximumnum, x, strategy)
}
