# MLIR's amdgpu dialect. Its lane operations are Pure, but they mean what their intrinsics do, mask and all.

import "amdgcn.dpp.spec"
import "amdgcn.ds.spec"

# `amdgcn.update.dpp` with the control by name. `argument` is the distance of a row shift or rotation, or
# a + 4b + 16c + 64d for `quad_perm([a, b, c, d])`.
# Follows: AMDGPU.td; the conversion to ROCDL.
op amdgpu.dpp<T>(
  old: T, src: T,
  const kind: quad_perm | row_shl | row_shr | row_ror | wave_shl | wave_shr | wave_rol | wave_ror | row_mirror
    | row_half_mirror | row_bcast_15 | row_bcast_31,
  const argument: i32 = 0, const row_mask: i32 = 15, const bank_mask: i32 = 15, const bound_ctrl: i1 = false
) -> T {
  fits = match (kind) {
    quad_perm => argument in 0..255
    row_shl, row_shr, row_ror => argument in 1..15
    else => argument == 0
  }
  if (!fits) { unsupported "amdgpu.dpp {kind} with argument {argument}" }
  ctrl = match (kind) {
    quad_perm => argument
    row_shl => ROW_SHL + argument
    row_shr => ROW_SHR + argument
    row_ror => ROW_ROR + argument
    wave_shl => WAVE_SHL
    wave_shr => WAVE_SHR
    wave_rol => WAVE_ROL
    wave_ror => WAVE_ROR
    row_mirror => ROW_MIRROR
    row_half_mirror => ROW_HALF_MIRROR
    row_bcast_15 => ROW_BCAST15
    row_bcast_31 => ROW_BCAST31
  }
  return amdgcn.update.dpp(old, src, ctrl, row_mask, bank_mask, bound_ctrl)
}

# `src` in lane `((lane & and_mask) | or_mask) ^ xor_mask` of the same 32 lanes; 0 if that lane is inactive.
# Follows: AMDGPU.td; the conversion to ROCDL.
op amdgpu.swizzle_bitmode<T>(src: T, const and_mask: i32, const or_mask: i32, const xor_mask: i32) -> T {
  if (!((and_mask | or_mask | xor_mask) in 0..31)) { unsupported "amdgpu.swizzle_bitmode with a mask above 31" }
  return swizzle(src, and_mask | or_mask << 5 | xor_mask << 10)
}

# `src` in lane `lane ^ row_length`, for rows of 16 or 32 lanes.
# Follows: AMDGPU.td.
op amdgpu.permlane_swap<T>(
  src: T, const row_length: i32, const fetch_inactive: i1 = false, const bound_ctrl: i1 = false
) -> T {
  if (!(row_length in (16, 32))) { unsupported "amdgpu.permlane_swap of rows of {row_length}" }
  open "amdgpu.permlane_swap only moves data, though its lowering also spreads a lane's own poison"
  return amdgcn.permlane.swap.partner(src, src, row_length, fetch_inactive, bound_ctrl)
}
