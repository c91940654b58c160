#version 450
#extension GL_KHR_shader_subgroup_shuffle : require
// The maximum of a subgroup, by shuffles in a loop.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Values { int values[]; };

int subgroup_max(int x) {
  for (uint distance = 1u; distance < gl_SubgroupSize; distance *= 2u)
    x = max(x, subgroupShuffleXor(x, distance));
  return x;
}

void main() {
  uint i = gl_GlobalInvocationID.x;
  values[i] = subgroup_max(values[i]);
}
