# MLIR's arith dialect, where it differs from LLVM's instructions and intrinsics.

# The lesser operand. Any NaN is skipped, and of -0 and +0 the result is either. The variant `ordered` puts -0 below +0.
# Follows: ArithOps.td.
op arith.minnumf<T>(a: T, b: T) -> T {
  variant either { return minnum(a, b) }
  variant ordered { return minimumnum(a, b) }
}

# The greater operand; otherwise as arith.minnumf.
# Follows: ArithOps.td.
op arith.maxnumf<T>(a: T, b: T) -> T {
  variant either { return maxnum(a, b) }
  variant ordered { return maximumnum(a, b) }
}
