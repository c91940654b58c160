#version 450
#extension GL_KHR_shader_subgroup_ballot : require
// Serves one key in each iteration, so that the load from the table has a uniform index.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Keys { uint keys[]; };
layout(binding = 1) readonly buffer Table { uint table[]; };
layout(binding = 2) writeonly buffer Results { uint results[]; };

void main() {
  uint key = keys[gl_GlobalInvocationID.x];
  uint found = 0u;
  for (;;) {
    uint served = subgroupBroadcastFirst(key);
    if (served == key) {
      found = table[served];
      break;
    }
  }
  results[gl_GlobalInvocationID.x] = found;
}
