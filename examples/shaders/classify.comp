#version 450
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_shader_subgroup_clustered : require
// Early returns, a switch, a struct and a uniform block, around votes and a clustered reduction.
layout(local_size_x = 32) in;
struct Item { uint kind; uint weight; };
layout(binding = 0) buffer Items { Item items[]; };
layout(binding = 1) uniform Limits { mat4 unused; uvec2 limits; };

uint score(Item item) {
  if (item.weight < limits.x)
    return 0u;
  switch (item.kind) {
    case 0u: return item.weight;
    case 1u: return bitfieldExtract(item.weight, 4, 8);
    default: break;
  }
  return min(item.weight, limits.y);
}

void main() {
  uint i = gl_GlobalInvocationID.x;
  uint points = score(items[i]);
  if (subgroupAll(points == 0u))
    return;
  items[i].weight = subgroupClusteredOr(points, 4u);
}
