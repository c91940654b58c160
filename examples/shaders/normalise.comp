#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
// Scales each value and takes away the subgroup's greatest. The pipeline chooses the workgroup's size.
layout(local_size_x_id = 0) in;
layout(binding = 0) buffer Values { float values[]; };
layout(push_constant) uniform Parameters { float scale; float bias; };

void main() {
  uint i = gl_GlobalInvocationID.x;
  float x = values[i] * scale + bias;
  values[i] = x - subgroupMax(x);
}
