# MLIR's affine dialect, where it differs from LLVM's instructions.

# `x`, which is poison if computing it overflowed, broke a stated bound or needed a divisor that is not positive.
# The documentation calls that undefined behaviour (reading `ub`), but the ops are Pure, and passes hoist them (`poison`).
# Follows: AffineOps.td.
op affine.checked<T>(x: T) -> T {
  disputed affine_violations_are_ub: poison | ub
  assume affine_violations_are_ub ? x == x : true, "affine arithmetic overflows, or breaks a bound"
  return x
}
