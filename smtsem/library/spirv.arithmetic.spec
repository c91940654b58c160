# SPIR-V: the arithmetic GroupNonUniform instructions.

import "spirv.spec"

# Folds the active lanes: all of them, those up to this lane, those below it (`empty` if there is none), or those of
# this lane's cluster.
op group_fold<T>(const OP: op, const operation: Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce, x: T,
                 const cluster: i32, empty: T) -> T {
  if (operation != ClusteredReduce && cluster != NO_CLUSTER) { unsupported "a cluster size for {operation}" }
  if (operation == Reduce) {
    return reduce(OP, x)
  } else if (operation == InclusiveScan) {
    return scan(OP, x)
  } else if (operation == ExclusiveScan) {
    return is_float(T) && lane == first(active) ? empty : exclusive_scan(OP, x)
  } else {
    if (cluster == NO_CLUSTER) { unsupported "ClusteredReduce without a cluster size" }
    check_cluster(cluster)
    return fold(OP, x[k] for k in active where ((k ^ lane) & -cluster) == 0)
  }
}

op any_order<T>(result: T) -> T {
  open "a float reduction combines the lanes in an unspecified order"
  return result
}

op extremum<T>(const OP: op, const operation: Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce, x: T,
               const cluster: i32, empty: T) -> T {
  open "a float minimum or maximum skips signaling NaNs too, and may give either of -0 and +0"
  only_nans = group_fold(and, operation, is_nan(x), cluster, true)
  result = only_nans ? spirv.undefined<T>() : group_fold(OP, operation, x, cluster, empty)
  return operation == ExclusiveScan && lane == first(active) ? empty : result
}

# The sum over the active lanes: all, a prefix or a cluster.
# Follows: SPIR-V 1.6, OpGroupNonUniformIAdd.
op spirv.GroupNonUniformIAdd<T>(
  const operation: Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce, x: T, const cluster: i32 = NO_CLUSTER
) -> T {
  return group_fold(add, operation, x, cluster, identity(add, T))
}

# The sum over the active lanes: all, a prefix or a cluster.
# Follows: SPIR-V 1.6, OpGroupNonUniformFAdd.
op spirv.GroupNonUniformFAdd<T>(
  const operation: Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce, x: T, const cluster: i32 = NO_CLUSTER
) -> T {
  return any_order(group_fold(fadd, operation, x, cluster, 0.0))
}

# The product over the active lanes: all, a prefix or a cluster.
# Follows: SPIR-V 1.6, OpGroupNonUniformIMul.
op spirv.GroupNonUniformIMul<T>(
  const operation: Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce, x: T, const cluster: i32 = NO_CLUSTER
) -> T {
  return group_fold(mul, operation, x, cluster, identity(mul, T))
}

# The product over the active lanes: all, a prefix or a cluster.
# Follows: SPIR-V 1.6, OpGroupNonUniformFMul.
op spirv.GroupNonUniformFMul<T>(
  const operation: Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce, x: T, const cluster: i32 = NO_CLUSTER
) -> T {
  return any_order(group_fold(fmul, operation, x, cluster, 1.0))
}

# The signed minimum over the active lanes: all, a prefix or a cluster.
# Follows: SPIR-V 1.6, OpGroupNonUniformSMin.
op spirv.GroupNonUniformSMin<T>(
  const operation: Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce, x: T, const cluster: i32 = NO_CLUSTER
) -> T {
  return group_fold(smin, operation, x, cluster, identity(smin, T))
}

# The unsigned minimum over the active lanes: all, a prefix or a cluster.
# Follows: SPIR-V 1.6, OpGroupNonUniformUMin.
op spirv.GroupNonUniformUMin<T>(
  const operation: Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce, x: T, const cluster: i32 = NO_CLUSTER
) -> T {
  return group_fold(umin, operation, x, cluster, identity(umin, T))
}

# The minimum over the active lanes: all, a prefix or a cluster. NaNs are skipped; undefined if all are NaNs.
# Follows: SPIR-V 1.6, OpGroupNonUniformFMin.
op spirv.GroupNonUniformFMin<T>(
  const operation: Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce, x: T, const cluster: i32 = NO_CLUSTER
) -> T {
  return extremum(minnum, operation, x, cluster, inf)
}

# The signed maximum over the active lanes: all, a prefix or a cluster.
# Follows: SPIR-V 1.6, OpGroupNonUniformSMax.
op spirv.GroupNonUniformSMax<T>(
  const operation: Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce, x: T, const cluster: i32 = NO_CLUSTER
) -> T {
  return group_fold(smax, operation, x, cluster, identity(smax, T))
}

# The unsigned maximum over the active lanes: all, a prefix or a cluster.
# Follows: SPIR-V 1.6, OpGroupNonUniformUMax.
op spirv.GroupNonUniformUMax<T>(
  const operation: Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce, x: T, const cluster: i32 = NO_CLUSTER
) -> T {
  return group_fold(umax, operation, x, cluster, identity(umax, T))
}

# The maximum over the active lanes: all, a prefix or a cluster. NaNs are skipped; undefined if all are NaNs.
# Follows: SPIR-V 1.6, OpGroupNonUniformFMax.
op spirv.GroupNonUniformFMax<T>(
  const operation: Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce, x: T, const cluster: i32 = NO_CLUSTER
) -> T {
  return extremum(maxnum, operation, x, cluster, -inf)
}

# The bitwise and over the active lanes: all, a prefix or a cluster.
# Follows: SPIR-V 1.6, OpGroupNonUniformBitwiseAnd.
op spirv.GroupNonUniformBitwiseAnd<T>(
  const operation: Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce, x: T, const cluster: i32 = NO_CLUSTER
) -> T {
  return group_fold(and, operation, x, cluster, identity(and, T))
}

# The bitwise or over the active lanes: all, a prefix or a cluster.
# Follows: SPIR-V 1.6, OpGroupNonUniformBitwiseOr.
op spirv.GroupNonUniformBitwiseOr<T>(
  const operation: Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce, x: T, const cluster: i32 = NO_CLUSTER
) -> T {
  return group_fold(or, operation, x, cluster, identity(or, T))
}

# The bitwise xor over the active lanes: all, a prefix or a cluster.
# Follows: SPIR-V 1.6, OpGroupNonUniformBitwiseXor.
op spirv.GroupNonUniformBitwiseXor<T>(
  const operation: Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce, x: T, const cluster: i32 = NO_CLUSTER
) -> T {
  return group_fold(xor, operation, x, cluster, identity(xor, T))
}

# The conjunction over the active lanes: all, a prefix or a cluster.
# Follows: SPIR-V 1.6, OpGroupNonUniformLogicalAnd.
op spirv.GroupNonUniformLogicalAnd<T>(
  const operation: Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce, x: T, const cluster: i32 = NO_CLUSTER
) -> T {
  return group_fold(and, operation, x, cluster, identity(and, T))
}

# The disjunction over the active lanes: all, a prefix or a cluster.
# Follows: SPIR-V 1.6, OpGroupNonUniformLogicalOr.
op spirv.GroupNonUniformLogicalOr<T>(
  const operation: Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce, x: T, const cluster: i32 = NO_CLUSTER
) -> T {
  return group_fold(or, operation, x, cluster, identity(or, T))
}

# The parity over the active lanes: all, a prefix or a cluster.
# Follows: SPIR-V 1.6, OpGroupNonUniformLogicalXor.
op spirv.GroupNonUniformLogicalXor<T>(
  const operation: Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce, x: T, const cluster: i32 = NO_CLUSTER
) -> T {
  return group_fold(xor, operation, x, cluster, identity(xor, T))
}
