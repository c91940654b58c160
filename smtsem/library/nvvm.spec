# NVVM: warp operations. The member mask `m` is the first operand, except in redux; PTX text puts it last.

import "nvvm.warp.spec"

# `c` packs a clamp (bits 0-4) and a segment mask (bits 8-12). CUDA's width w is `(32 - w) << 8`, with a clamp of 0
# for up and 31 for the rest. The flag says that the source lane is in range, not that it is active.
op shfl<T>(const mode: idx | up | down | bfly, m: i32, x: T, b: i32, c: i32) -> (T, i1) {
  synchronize(m, 30)
  open "nvvm.shfl.sync gives poison from a lane that is inactive or not in the member mask"
  d = b & 31
  segment = lshr(c, 8) & 31
  limit = lane & segment | c & 31 & ~segment
  j = match (mode) {
    up => lane - d
    down => lane + d
    bfly => lane ^ d
    idx => lane & segment | d & ~segment
  }
  in_range = mode == up ? j >= limit : j <= limit
  return !in_range ? x : bit(m, j) ? x[j] : poison, in_range
}

# `x` in lane `b` of this lane's segment, or its own `x` if that is past the clamp.
# Follows: PTX ISA, shfl.sync.
op nvvm.shfl.sync.idx<T>(m: i32, x: T, b: i32, c: i32) -> T {
  return shfl(idx, m, x, b, c).0
}

# `shfl.sync.idx`, and whether the source lane was in range (the `i32p` and `f32p` forms).
# Follows: PTX ISA, shfl.sync.
op nvvm.shfl.sync.idx.p<T>(m: i32, x: T, b: i32, c: i32) -> (T, i1) {
  return shfl(idx, m, x, b, c)
}

# `x` in the lane `b` below, or this lane's own if that is before its segment or the clamp.
# Follows: PTX ISA, shfl.sync.
op nvvm.shfl.sync.up<T>(m: i32, x: T, b: i32, c: i32) -> T {
  return shfl(up, m, x, b, c).0
}

# `shfl.sync.up`, and whether the source lane was in range (the `i32p` and `f32p` forms).
# Follows: PTX ISA, shfl.sync.
op nvvm.shfl.sync.up.p<T>(m: i32, x: T, b: i32, c: i32) -> (T, i1) {
  return shfl(up, m, x, b, c)
}

# `x` in the lane `b` above, or this lane's own if that is past its segment or the clamp.
# Follows: PTX ISA, shfl.sync.
op nvvm.shfl.sync.down<T>(m: i32, x: T, b: i32, c: i32) -> T {
  return shfl(down, m, x, b, c).0
}

# `shfl.sync.down`, and whether the source lane was in range (the `i32p` and `f32p` forms).
# Follows: PTX ISA, shfl.sync.
op nvvm.shfl.sync.down.p<T>(m: i32, x: T, b: i32, c: i32) -> (T, i1) {
  return shfl(down, m, x, b, c)
}

# `x` in lane `lane ^ b`, or this lane's own if that is past its segment or the clamp.
# Follows: PTX ISA, shfl.sync.
op nvvm.shfl.sync.bfly<T>(m: i32, x: T, b: i32, c: i32) -> T {
  return shfl(bfly, m, x, b, c).0
}

# `shfl.sync.bfly`, and whether the source lane was in range (the `i32p` and `f32p` forms).
# Follows: PTX ISA, shfl.sync.
op nvvm.shfl.sync.bfly.p<T>(m: i32, x: T, b: i32, c: i32) -> (T, i1) {
  return shfl(bfly, m, x, b, c)
}

# Whether `p` holds in every member.
# Follows: PTX ISA, vote.sync.
op nvvm.vote.all.sync(m: i32, p: i1) -> i1 {
  synchronize(m, 30)
  return forall(p[k] for k in active where bit(m, k))
}

# Whether `p` holds in some member.
# Follows: PTX ISA, vote.sync.
op nvvm.vote.any.sync(m: i32, p: i1) -> i1 {
  synchronize(m, 30)
  return exists(p[k] for k in active where bit(m, k))
}

# Whether `p` is the same in every member.
# Follows: PTX ISA, vote.sync.
op nvvm.vote.uni.sync(m: i32, p: i1) -> i1 {
  synchronize(m, 30)
  return forall(p[k] for k in active where bit(m, k)) | !exists(p[k] for k in active where bit(m, k))
}

# Bit k is set if lane k is a member and `p` holds in it.
# Follows: PTX ISA, vote.sync.
op nvvm.vote.ballot.sync(m: i32, p: i1) -> i32 {
  synchronize(m, 30)
  open "nvvm.vote.ballot.sync has 0 for a member that has exited"
  return gather<i32>(p[k] for k in active where bit(m, k))
}

# The mask of the members that hold this lane's `x`.
# Follows: PTX ISA, match.sync.
op nvvm.match.any.sync<T>(m: i32, x: T) -> i32 {
  synchronize(m, 70)
  return gather<i32>(same(x[k], x) for k in active where bit(m, k))
}

# The mask of the members and true if they all hold the same `x`; otherwise 0 and false.
# Follows: PTX ISA, match.sync.
op nvvm.match.all.sync<T>(m: i32, x: T) -> (i32, i1) {
  synchronize(m, 70)
  lowest = x[first(k in active where bit(m, k))]
  equal = forall(same(x[k], lowest) for k in active where bit(m, k))
  return equal ? m & active_mask() : 0, equal
}

# The mask of the active lanes.
# Follows: PTX ISA, activemask.
op nvvm.activemask() -> i32 {
  check_sm(30)
  open "nvvm.activemask sees lanes rejoin as early as they can, which PTX does not promise"
  return active_mask()
}

# PTX says that the election is deterministic, but not who wins. A lane that is no member stands for the lowest that is.
shared elected_lane(members: i32) -> i5

# The number of one member, and whether it is this lane.
# Follows: PTX ISA, elect.sync.
op nvvm.elect.sync(m: i32) -> (i32, i1) {
  synchronize(m, 90)
  open "nvvm.elect.sync picks a member by some fixed function of the members: a proof covers every such function"
  members = m & active_mask()
  candidate = zext(elected_lane(members), i32)
  leader = bit(members, candidate) ? candidate : cttz(members)
  return leader, lane == leader
}

# Waits for the members. These are the rules for the member mask; docs/memory.md says how it orders memory.
# Follows: PTX ISA, bar.warp.sync.
op nvvm.bar.warp.sync(m: i32) {
  synchronize(m, 30)
}
