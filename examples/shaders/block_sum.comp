#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
// A workgroup's sum: each subgroup leaves its own in shared memory, and the first adds those up.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) writeonly buffer Sums { uint sums[]; };
shared uint partial[64];

void main() {
  uint sum = subgroupAdd(values[gl_GlobalInvocationID.x]);
  if (subgroupElect())
    partial[gl_SubgroupID] = sum;
  barrier();
  if (gl_SubgroupID == 0u) {
    uint total = subgroupAdd(gl_SubgroupInvocationID < gl_NumSubgroups ? partial[gl_SubgroupInvocationID] : 0u);
    if (subgroupElect())
      sums[gl_WorkGroupID.x] = total;
  }
}
