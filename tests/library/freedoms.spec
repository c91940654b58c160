# What one run cannot show: the choices and unknowns that an op leaves open, and ids that two families share.

lanes 32

transform any_sender_may_win(x: i32) for winner in (0, 1) {
  active full
  variant amdgcn.ds.permute = any
  source { return amdgcn.ds.permute(0, x) }
  target { return lane == 0 ? x[winner] : 0 }
}

transform no_sender_is_sure_to_win(x: i32) {
  active full
  variant amdgcn.ds.permute = any, highest
  source { return lane == 0 ? x[31] : 0 }
  target { return amdgcn.ds.permute(0, x) }
  expect refuted for any
}

transform freeze_moves_through_inverse_ballot(noundef m: i32) {
  source { return freeze(amdgcn.inverse.ballot(m)) }
  target { return amdgcn.inverse.ballot(freeze(m)) }
}

transform inverse_ballot_is_not_each_lanes_own_bit(m: i32) {
  source { return bit(m, lane) }
  target { return amdgcn.inverse.ballot(m) }
  expect refuted
}

transform elect_picks_a_member() {
  source { return true }
  target { return active[nvvm.elect.sync(-1).0] }
}

transform elect_need_not_pick_the_lowest() {
  source { return nvvm.elect.sync(-1).1 }
  target { return lane == first(active) }
  expect refuted
}

transform row_bcast_has_two_readings(x: i32) for row_mask in (0xa, 0xf) {
  lanes 64
  active full
  variant amdgcn.update.dpp = *
  source { return lane < 16 ? 0 : amdgcn.update.dpp(0, x, 0x142, row_mask) }
  target { return amdgcn.update.dpp(0, x, 0x142, row_mask) }
  expect refuted for own_lane if row_mask == 0xf
}

transform bpermute_of_a_constant(address: i32) {
  variant amdgcn.ds.bpermute = *
  source { return amdgcn.ds.bpermute(address, 7) }
  target { return 7 }
  expect refuted for zero
}

transform lower_ids_to_amdgcn() {
  source { return gpu.thread_id("y"), gpu.block_id("z") }
  target { return zext(amdgcn.workitem.id.y(), i64), zext(amdgcn.workgroup.id.z(), i64) }
}

transform lower_ids_to_nvvm() {
  source { return gpu.thread_id("x"), gpu.block_dim("y") }
  target { return zext(nvvm.read.ptx.sreg.tid.x(), i64), zext(nvvm.read.ptx.sreg.ntid.y(), i64) }
}

transform an_id_is_below_its_size() for dim in ("x", "y", "z") {
  source { return true }
  target { return ult(gpu.thread_id(dim), gpu.block_dim(dim)) && ult(gpu.block_id(dim), gpu.grid_dim(dim)) }
}

transform the_thread_id_gives_the_lane_in_whole_rows() for X in (64, 48) {
  source { return amdgcn.workitem.id.x(X, 2, 1) & 31 }
  target { return lane }
  expect refuted if X == 48
}
