# May one lane make the atomic updates of a whole wave?
#
# The lanes of an atomicrmw act in some order. If they share an address, they may as well act back to back: the first
# updates memory by the total, and each lane works out what it would have found.

op aggregated<T>(const OP: op, p: ptr, x: T) -> T {
  total = reduce(OP, x)
  old: T = poison
  if (lane == readfirstlane(lane)) { old = atomicrmw(OP, p, total) }
  return OP(readfirstlane(old), exclusive_scan(OP, x))
}

transform aggregate(uniform p: ptr, x: i32) for OP in (add, xor, umin) {
  lanes 32
  source { return atomicrmw(OP, p, x) }
  target { return aggregated(OP, p, x) }
}

# The address has to be uniform.
transform aggregate_any_address(p: ptr, x: i32) {
  lanes 32
  source { return atomicrmw(add, p, x) }
  target { return aggregated(add, p, x) }
  expect refuted
}

# An inclusive scan counts the lane's own value.
transform inclusive_scan(uniform p: ptr, x: i32) {
  lanes 32
  source { return atomicrmw(add, p, x) }
  target { return aggregated(add, p, x) + x }
  expect refuted
}
