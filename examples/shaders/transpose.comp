#version 450
// Transposes tiles of 8 by 8 through shared memory.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) readonly buffer Before { uint before[]; };
layout(binding = 1) writeonly buffer After { uint after[]; };
shared uint tile[8][9];

void main() {
  uvec2 at = gl_LocalInvocationID.xy;
  uint i = gl_WorkGroupID.x * 64u + gl_LocalInvocationIndex;
  tile[at.y][at.x] = before[i];
  barrier();
  after[i] = tile[at.x][at.y];
}
