#version 450
#extension GL_KHR_shader_subgroup_ballot : require
// Keeps the values above a threshold. One atomic reserves room for the whole subgroup.
layout(local_size_x = 64) in;
layout(constant_id = 0) const uint THRESHOLD = 10u;
layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) buffer Kept { uint count; uint kept[]; };

void main() {
  uint value = values[gl_GlobalInvocationID.x];
  bool keep = value > THRESHOLD;
  uvec4 keepers = subgroupBallot(keep);
  uint start = 0u;
  if (subgroupElect())
    start = atomicAdd(count, subgroupBallotBitCount(keepers));
  start = subgroupBroadcastFirst(start);
  uint place = start + subgroupBallotExclusiveBitCount(keepers);
  if (keep)
    kept[place] = value;
}
