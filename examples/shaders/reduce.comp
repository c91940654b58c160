#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
// Each subgroup sums its values, and one lane stores the sum.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) writeonly buffer Sums { uint sums[]; };
layout(push_constant) uniform Parameters { uint count; };

void main() {
  uint i = gl_GlobalInvocationID.x;
  uint sum = subgroupAdd(i < count ? values[i] : 0u);
  if (subgroupElect())
    sums[gl_WorkGroupID.x * gl_NumSubgroups + gl_SubgroupID] = sum;
}
