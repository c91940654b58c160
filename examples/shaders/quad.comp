#version 450
#extension GL_KHR_shader_subgroup_quad : require
// The differences across each quad, as a fragment shader's derivatives are taken.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) readonly buffer Heights { float heights[]; };
layout(binding = 1) writeonly buffer Slopes { vec2 slopes[]; };

void main() {
  uint i = gl_WorkGroupID.x * 64u + gl_LocalInvocationIndex;
  float height = heights[i];
  vec2 across = vec2(subgroupQuadSwapHorizontal(height), subgroupQuadSwapVertical(height));
  slopes[i] = across - vec2(height);
}
