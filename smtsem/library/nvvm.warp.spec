# NVVM: the chips, and the rules for a member mask.

op check_sm(const since: i32) {
  size = lanes
  if (size != 32) { unsupported "an NVVM operation in a wave of {size}: a warp has 32 lanes" }
  if (chip != "none" && chip.sm == 0) { unsupported "an NVVM operation on {chip}" }
  if (chip != "none" && chip.sm < since) { unsupported "an operation of sm_{since} and later on {chip}" }
}

op active_mask() -> i32 {
  return gather<i32>(true for k in active)
}

# Each lane names its members in `m`, so disjoint groups can share a call. A lane must name itself, and every member
# that has not exited must arrive with the same mask. Before sm_70 that means at this call. Later chips wait, and the
# lanes may meet at two different calls, which lock step cannot express. A member that waits in a caller or at a
# barrier of the workgroup never arrives, and that is UB on every chip.
op synchronize(m: i32, const since: i32) {
  check_sm(since)
  assume bit(m, lane), "a lane is not in its own member mask"
  absent = exists((in_caller[k] || at_barrier[k]) && bit(m, k) for k in lanes)
  assume !absent, "a lane of the member mask has not exited, and waits at a barrier or outside this function"
  met = forall(!bit(m, k) || exited[k] || active[k] && m[k] == m for k in lanes)
  if (chip == "none") { open "no chip is named: member masks follow the rules of sm_70 and later, as on sm_90" }
  if (chip.sm in 1..69) {
    assume met, "a lane of the member mask is not at this call with the same mask"
  } else if (!met) {
    unsupported "a lane of the member mask is not at this call with the same mask: it may arrive at another"
  }
}
