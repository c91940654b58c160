# AMDGPU: data-parallel primitives and the permlanes. A row is 16 lanes, and a bank is 4 lanes of a row.

import "amdgcn.chips.spec"

const ROW_SHL = 0x100
const ROW_SHR = 0x110
const ROW_ROR = 0x120
const WAVE_SHL = 0x130
const WAVE_ROL = 0x134
const WAVE_SHR = 0x138
const WAVE_ROR = 0x13c
const ROW_MIRROR = 0x140
const ROW_HALF_MIRROR = 0x141
const ROW_BCAST15 = 0x142
const ROW_BCAST31 = 0x143
const ROW_SHARE = 0x150
const ROW_XMASK = 0x160

const NO_LANE = -1

op is_before_gfx10(const ctrl: i32) -> i1 {
  return ctrl in (WAVE_SHL, WAVE_ROL, WAVE_SHR, WAVE_ROR, ROW_BCAST15, ROW_BCAST31)
}

op check_control(const ctrl: i32) {
  check_wave()
  size = lanes
  if (is_before_gfx10(ctrl)) {
    if (chip.gfx >= 10) { unsupported "DPP control {ctrl:x} on {chip}: only gfx8 and gfx9 have it" }
    if (size != 64) { unsupported "DPP control {ctrl:x} in a wave of {size}: only gfx8 and gfx9 have it" }
  }
  if (chip.gfx in 8..9) {
    if (ctrl - ROW_SHARE in 0..15 && !HAS_ROW_NEWBCAST || ctrl - ROW_XMASK in 0..15) {
      unsupported "DPP control {ctrl:x} on {chip}"
    }
  }
}

# The lane that a control reads. "Left" moves data to lower lanes. On gfx90a to gfx950, row_share is row_newbcast.
op dpp_source(const ctrl: i32) -> i32 {
  check_control(ctrl)
  n = ctrl & 15
  r = lane & 15
  base = lane & ~15
  match (ctrl) {
    0..0xff => return (lane & ~3) + ((ctrl >> 2 * (lane & 3)) & 3)  # quad_perm
    ROW_SHL + 1..ROW_SHL + 15 => return r + n < 16 ? lane + n : NO_LANE
    ROW_SHR + 1..ROW_SHR + 15 => return r >= n ? lane - n : NO_LANE
    ROW_ROR + 1..ROW_ROR + 15 => return base + ((r - n) & 15)
    WAVE_SHL => return lane < 63 ? lane + 1 : NO_LANE
    WAVE_ROL => return (lane + 1) & 63
    WAVE_SHR => return lane > 0 ? lane - 1 : NO_LANE
    WAVE_ROR => return (lane - 1) & 63
    ROW_MIRROR => return lane ^ 15
    ROW_HALF_MIRROR => return lane ^ 7
    ROW_BCAST15 => return lane >= 16 ? base - 1 : NO_LANE
    ROW_BCAST31 => return lane >= 32 ? 31 : NO_LANE
    ROW_SHARE..ROW_SHARE + 15 => return base + n
    ROW_XMASK..ROW_XMASK + 15 => return lane ^ n
    else => unsupported "DPP control {ctrl:x}"
  }
}

# What DPP and the permlanes give a lane whose source exists but is inactive. Without `bound_ctrl` on gfx10, LLVM's
# assembler manual keeps `old` (reading `old`), while the ISA's encoding table and AMD's emulator write 0 (`zero`).
# With no chip named both readings count, if the instruction is one that gfx10 has.
# Follows: RDNA2 and RDNA3 ISA, "Data Parallel Primitives"; AMDGPUModifierSyntax.
op amdgcn.dpp.from_inactive<T>(old: T, const bound_ctrl: i1, const gfx10_has_it: i1 = true) -> T {
  if (bound_ctrl) {
    return zero(T)
  } else if (chip.gfx == 10 || ANY_CHIP && gfx10_has_it) {
    disputed gfx10_inactive_source_writes_zero: old | zero
    return gfx10_inactive_source_writes_zero ? zero(T) : old
  } else {
    if (chip.gfx in 8..9) { open "on gfx8 and gfx9, DPP treats an inactive source lane as out of range" }
    return old
  }
}

# `src` in the lane that `ctrl` selects. If there is none, or it is inactive: 0 with `bound_ctrl`, otherwise `old`.
# A lane whose row or bank is masked off keeps `old`, but can still be read.
# The manuals give row_bcast no rule for the rows that have nothing before them. gem5 takes their source to be
# `out_of_range`; AMD's emulator, rocjitsu, lets each lane read its `own_lane`.
# Follows: Vega, CDNA3 and RDNA3 ISA, "Data Parallel Primitives"; AMDGPUModifierSyntax.
op amdgcn.update.dpp<T>(old: T, src: T, const ctrl: i32, const row_mask: i32 = 15, const bank_mask: i32 = 15,
                        const bound_ctrl: i1 = false) -> T {
  if (!(row_mask in 0..15 && bank_mask in 0..15)) { unsupported "a DPP row or bank mask above 15" }
  j = dpp_source(ctrl)
  out_of_range = bound_ctrl ? zero(T) : old
  if (ctrl == ROW_BCAST15 && (row_mask & 1) != 0 || ctrl == ROW_BCAST31 && (row_mask & 3) != 0) {
    disputed row_bcast_first_rows_read_themselves: out_of_range | own_lane
    out_of_range = row_bcast_first_rows_read_themselves ? src : out_of_range
  }
  from_inactive = amdgcn.dpp.from_inactive(old, bound_ctrl, !is_before_gfx10(ctrl))
  moved = j == NO_LANE ? out_of_range : active[j] ? src[j] : from_inactive
  return bit(row_mask, lane >> 4) && bit(bank_mask, (lane >> 2) & 3) ? moved : old
}

# `update.dpp` with no `old`.
# Follows: IntrinsicsAMDGPU.td; Clang, which compiles the builtin to `update.dpp` of poison.
op amdgcn.mov.dpp<T>(src: T, const ctrl: i32, const row_mask: i32 = 15, const bank_mask: i32 = 15,
                     const bound_ctrl: i1 = false) -> T {
  open "amdgcn.mov.dpp gives poison in the lanes that it does not write"
  return amdgcn.update.dpp<T>(poison, src, ctrl, row_mask, bank_mask, bound_ctrl)
}

# Any permutation within each 8 lanes, with 3 bits of `selectors` for each; 0 from an inactive lane.
# Follows: RDNA3 ISA, "DPP8"; AMDGPUModifierSyntax.
op amdgcn.mov.dpp8<T>(src: T, const selectors: i32) -> T {
  check_generation(10)
  if (!(selectors in 0..0xffffff)) { unsupported "DPP8 selectors {selectors:x}: the top 8 bits must be 0" }
  j = (lane & ~7) + ((selectors >> 3 * (lane & 7)) & 7)
  return active[j] ? src[j] : zero(T)
}

op permute_row<T>(base: i32, old: T, src: T, lo: i32, hi: i32, const fetch_inactive: i1, const bound_ctrl: i1) -> T {
  check_generation(10)
  open "permlane16 and permlanex16 give poison if their selectors are not uniform, or they fetch an inactive lane"
  selectors = (lane & 8) == 0 ? lo : hi
  j = base + ((selectors >> 4 * (lane & 7)) & 15)
  moved = fetch_inactive || active[j] ? src[j] : amdgcn.dpp.from_inactive(old, bound_ctrl)
  return agreed(lo) && agreed(hi) ? moved : poison
}

# Any permutation within each row, with 4 bits of `lo` for each of its first 8 lanes, and of `hi` for the rest.
# An inactive source is treated as by DPP, unless it is fetched.
# Follows: RDNA3 ISA, V_PERMLANE16_B32; AMDGPUUsage.
op amdgcn.permlane16<T>(old: T, src: T, lo: i32, hi: i32, const fetch_inactive: i1, const bound_ctrl: i1) -> T {
  return permute_row(lane & ~15, old, src, lo, hi, fetch_inactive, bound_ctrl)
}

# `permlane16`, but reading from the other row of the same 32 lanes.
# Follows: RDNA3 ISA, V_PERMLANEX16_B32; AMDGPUUsage.
op amdgcn.permlanex16<T>(old: T, src: T, lo: i32, hi: i32, const fetch_inactive: i1, const bound_ctrl: i1) -> T {
  return permute_row((lane & ~15) ^ 16, old, src, lo, hi, fetch_inactive, bound_ctrl)
}

op permute_row_by_lane(base: i32, old: i32, src: i32, selector: i32, const fetch_inactive: i1, const bound_ctrl: i1) -> i32 {
  check_generation(12)
  open "permlane16.var and permlanex16.var give poison if they fetch an inactive lane"
  j = base + (selector & 15)
  return fetch_inactive || active[j] ? src[j] : amdgcn.dpp.from_inactive(old, bound_ctrl, false)
}

# `permlane16`, where the low 4 bits of each lane's own `selector` choose its source.
# Follows: AMDGPUUsage; AMD's rocjitsu model of V_PERMLANE16_VAR_B32.
op amdgcn.permlane16.var(old: i32, src: i32, selector: i32, const fetch_inactive: i1, const bound_ctrl: i1) -> i32 {
  return permute_row_by_lane(lane & ~15, old, src, selector, fetch_inactive, bound_ctrl)
}

# `permlane16.var`, but reading from the other row of the same 32 lanes.
# Follows: AMDGPUUsage; AMD's rocjitsu model of V_PERMLANEX16_VAR_B32.
op amdgcn.permlanex16.var(old: i32, src: i32, selector: i32, const fetch_inactive: i1, const bound_ctrl: i1) -> i32 {
  return permute_row_by_lane((lane & ~15) ^ 16, old, src, selector, fetch_inactive, bound_ctrl)
}

# `src` in lane j, for a permlane within groups of `size` lanes.
op from_group<T>(src: T, j: i32, selector: i32, size: i32) -> T {
  check_wave()
  if (!(ANY_CHIP || GFX1250)) { unsupported "permlane.bcast, up, down and xor on {chip}" }
  open "permlane.bcast, up, down and xor give poison for an inactive lane, or if their operands are not uniform"
  if (agreed(size) && (ctpop(size) != 1 || ugt(size, lanes))) {
    unsupported "a permlane whose group size is not a power of two within the wave"
  }
  return agreed(selector) && agreed(size) ? src[j] : poison
}

# `src` in lane `index` of each group of `size` lanes. The index wraps.
# Follows: AMD's rocjitsu model of V_PERMLANE_BCAST_B32.
op amdgcn.permlane.bcast<T>(src: T, index: i32, size: i32) -> T {
  return from_group(src, lane & -size | index & (size - 1), index, size)
}

# `src` in the lane `delta` below, or the lane's own if that is outside its group of `size` lanes.
# Follows: AMD's rocjitsu model of V_PERMLANE_UP_B32.
op amdgcn.permlane.up<T>(src: T, delta: i32, size: i32) -> T {
  return from_group(src, ule(delta, lane & (size - 1)) ? lane - delta : lane, delta, size)
}

# `src` in the lane `delta` above, or the lane's own if that is outside its group of `size` lanes.
# Follows: AMD's rocjitsu model of V_PERMLANE_DOWN_B32.
op amdgcn.permlane.down<T>(src: T, delta: i32, size: i32) -> T {
  return from_group(src, ule(delta, ~lane & (size - 1)) ? lane + delta : lane, delta, size)
}

# `src` in lane `lane ^ bits`, or the lane's own if that lies after its group of `size` lanes.
# Follows: AMD's rocjitsu model of V_PERMLANE_XOR_B32.
op amdgcn.permlane.xor<T>(src: T, bits: i32, size: i32) -> T {
  return from_group(src, ule(lane ^ bits, lane | (size - 1)) ? lane ^ bits : lane, bits, size)
}

# Swaps the halves of a wave of 64. In wave32 the instruction writes nothing.
# Follows: RDNA3 ISA, V_PERMLANE64_B32; AMDGPUUsage.
op amdgcn.permlane64<T>(src: T) -> T {
  check_generation(11)
  open "amdgcn.permlane64 gives poison for an inactive lane, and in a wave of 32"
  return src[lane ^ 32]
}

op check_swap(const n: i32) {
  check_wave()
  if (!(ANY_CHIP || chip.model == 0x950 || GFX1250 && n == 16)) { unsupported "permlane{n}.swap on {chip}" }
  if (n >= lanes) { unsupported "permlane32.swap in a wave of 32" }
}

# What a permlane swap puts in place of `old`: `src` in the lane `n` away. If that lane is inactive, the ISA manuals
# fetch its register all the same, which is poison (reading `fetched`). MLIR applies the two flags as for DPP (`flags`).
# Follows: CDNA4 and CDNA5 ISA, V_PERMLANE16_SWAP_B32; AMDGPU.td.
op amdgcn.permlane.swap.partner<T>(old: T, src: T, const n: i32, const fetch_inactive: i1, const bound_ctrl: i1) -> T {
  check_swap(n)
  if (fetch_inactive) { return src[lane ^ n] }
  disputed permlane_swap_obeys_its_flags: fetched | flags
  return permlane_swap_obeys_its_flags && !active[lane ^ n] ? (bound_ctrl ? zero(T) : old) : src[lane ^ n]
}

op swap_rows(const n: i32, a: i32, b: i32, const fetch_inactive: i1, const bound_ctrl: i1) -> (i32, i32) {
  lower = (lane & n) == 0
  new_a = amdgcn.permlane.swap.partner(a, b, n, fetch_inactive, bound_ctrl)
  new_b = amdgcn.permlane.swap.partner(b, a, n, fetch_inactive, bound_ctrl)
  return lower ? a : new_a, lower ? new_b : b
}

# Exchanges the odd rows of `a` with the even rows of `b`, and returns both.
# Follows: CDNA4 ISA, V_PERMLANE16_SWAP_B32; AMDGPUUsage.
op amdgcn.permlane16.swap(a: i32, b: i32, const fetch_inactive: i1, const bound_ctrl: i1) -> (i32, i32) {
  return swap_rows(16, a, b, fetch_inactive, bound_ctrl)
}

# Exchanges the upper 32 lanes of `a` with the lower 32 of `b`, and returns both.
# Follows: CDNA4 ISA, V_PERMLANE32_SWAP_B32; AMDGPUUsage.
op amdgcn.permlane32.swap(a: i32, b: i32, const fetch_inactive: i1, const bound_ctrl: i1) -> (i32, i32) {
  return swap_rows(32, a, b, fetch_inactive, bound_ctrl)
}
