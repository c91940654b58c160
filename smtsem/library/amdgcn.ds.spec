# AMDGPU: lane moves through the data-share crossbar.

import "amdgcn.chips.spec"

op reverse_5_bits(i: i32) -> i32 {
  return (i & 1) << 4 | (i & 2) << 2 | i & 4 | (i & 8) >> 2 | (i & 16) >> 4
}

op swizzle<T>(src: T, const offset: i32) -> T {
  check_wave()
  if (!(offset in 0..0xffff)) { unsupported "swizzle offset {offset:x}" }
  if (offset >= 0xc000 && chip.gfx == 8) { unsupported "a rotate or FFT swizzle on {chip}" }
  i = lane & 31
  m = offset & 31
  n = (offset >> 5) & 31
  if (offset >= 0xe000) {  # FFT
    t = reverse_5_bits(i) >> ctpop(m) | i & m
  } else if (offset >= 0xc000) {  # rotate
    open "a rotate swizzle wraps at 32 lanes, as in the manual's examples; its pseudo-code does not"
    t = i & m | (bit(offset, 10) ? i - n : i + n) & ~m & 31
  } else if (offset >= 0x8000) {  # quad
    t = (i & ~3) + ((offset >> 2 * (i & 3)) & 3)
  } else {  # and, or, xor
    t = (i & m | n) ^ (offset >> 10)
  }
  j = lane & 32 | t
  return active[j] ? src[j] : zero(T)
}

# A fixed pattern within each 32 lanes, chosen by `offset`: bit masks, quads, a rotation or an FFT step.
# An inactive lane gives 0.
# Follows: CDNA3 ISA, DS_SWIZZLE_B32.
op amdgcn.ds.swizzle(src: i32, const offset: i32) -> i32 {
  return swizzle(src, offset)
}

# The lane at a byte address. In wave64, gfx10 and gfx11 permute each half by itself (reading `halves`), and the other
# chips the `whole` wave. A chip that is named selects the reading.
# Follows: CDNA3, RDNA2, RDNA3 and RDNA4 ISA, DS_BPERMUTE_B32.
op amdgcn.ds.addressed_lane(address: i32) -> i32 {
  check_wave()
  in_wave = lshr(address, 2) & (lanes - 1)
  in_half = lane & 32 | lshr(address, 2) & 31
  if (ANY_CHIP && lanes == 64) {
    open "no chip is named: ds.permute and ds.bpermute may stay within each half of the wave, as on gfx10 and gfx11"
    disputed permutes_stay_in_halves: whole | halves
    return permutes_stay_in_halves ? in_half : in_wave
  }
  return lanes == 64 && chip.gfx in 10..11 ? in_half : in_wave
}

# `src` in the lane at byte `address`, which wraps: within each half of a wave of 64 on gfx10 and gfx11.
# From an inactive lane the hardware reads 0 (reading `zero`), but InstCombine's folds do not keep that (`poison`).
# Follows: CDNA3, RDNA2, RDNA3 and RDNA4 ISA, DS_BPERMUTE_B32.
op amdgcn.ds.bpermute(address: i32, src: i32) -> i32 {
  j = amdgcn.ds.addressed_lane(address)
  disputed bpermute_reads_zero_from_inactive_lanes: poison | zero
  return bpermute_reads_zero_from_inactive_lanes && !active[j] ? 0 : src[j]
}

# `ds.bpermute` that also fetches from an inactive lane, whose register holds poison.
# Follows: IntrinsicsAMDGPU.td.
op amdgcn.ds.bpermute.fi.b32(address: i32, src: i32) -> i32 {
  check_generation(12)
  open "amdgcn.ds.bpermute.fi.b32 gives poison for an inactive lane"
  return src[lshr(address, 2) & (lanes - 1)]
}

# Sends `src` to the lane at byte `address`, which wraps as for `ds.bpermute`. A lane that is sent nothing gets 0.
# Of several senders, the manuals' prose lets any win (reading `any`), and their pseudo-code the `highest`.
# Follows: CDNA3, RDNA3 and RDNA4 ISA, DS_PERMUTE_B32.
op amdgcn.ds.permute(address: i32, src: i32) -> i32 {
  disputed highest_sender_wins: any | highest
  to = amdgcn.ds.addressed_lane(address)
  receives = exists(to[k] == lane for k in active)
  choose each sender where is_poison(receives) || !receives || active[sender] && to[sender] == lane
  last = fold(umax, k for k in active where to[k] == lane)
  return receives ? src[highest_sender_wins ? last : sender] : 0
}
