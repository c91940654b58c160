#version 450
#extension GL_KHR_shader_subgroup_shuffle_relative : require
// An inclusive prefix sum within each subgroup (Hillis and Steele), of a buffer that may end inside the workgroup.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) writeonly buffer Sums { uint sums[]; };

void main() {
  uint i = gl_GlobalInvocationID.x;
  bool inside = i < uint(values.length());
  uint sum = 0u;
  if (inside)
    sum = values[i];
  for (uint distance = 1u; distance < gl_SubgroupSize; distance <<= 1) {
    uint below = subgroupShuffleUp(sum, distance);
    if (gl_SubgroupInvocationID >= distance)
      sum += below;
  }
  if (inside)
    sums[i] = sum;
}
