# MLIR's memref dialect. The address of a buffer is its aligned pointer plus its offset.

op is_aligned(address: i64, const alignment: i64) -> i1 {
  if (ctpop(alignment) != 1) { unsupported "an alignment of {alignment}, which is not a power of two" }
  open "memref.assume_alignment speaks of the aligned pointer plus the offset"
  return (address & (alignment - 1)) == 0
}

# The form with a result: `address`, or poison if it is misaligned. Its lowering to `llvm.assume` needs variant `ub`.
# Follows: MemRefOps.td since llvm-project PR 139521.
op memref.assume_alignment(address: i64, const alignment: i64) -> i64 {
  variant poison { return is_aligned(address, alignment) ? address : poison }
  variant ub { memref.assume_alignment.no_result(address, alignment); return address }
}

# The older form: UB if `address` is misaligned.
# Follows: MemRefOps.td before llvm-project PR 139521.
op memref.assume_alignment.no_result(address: i64, const alignment: i64) {
  assume is_aligned(address, alignment), "a buffer is less aligned than it is assumed to be"
}

# Whether an access may go backwards along a dynamic stride. MLIR 22 documents and emits `nuw`, under which that is UB
# (reading `unsigned`). Later versions call that a fault (`signed`).
# Follows: MemRefOps.td; llvm-project PR 204309.
op memref.dynamic_strides() -> i1 {
  disputed dynamic_strides_are_signed: unsigned | signed
  return dynamic_strides_are_signed
}

# Whether a subview may be used, which it may if it lies `inside` its source. The documentation makes any other undefined
# behaviour (reading `ub`), but the op is Pure, and passes hoist it (`poison`).
# Follows: MemRefOps.td.
op memref.subview_bounds(inside: i1) -> i1 {
  disputed subview_outside_is_ub: poison | ub
  assume subview_outside_is_ub ? inside : true, "memref.subview is out of bounds, or has a negative size"
  return inside
}
