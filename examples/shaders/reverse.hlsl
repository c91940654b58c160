// Reverses each group's values through shared memory.
RWStructuredBuffer<uint> values : register(u0);
groupshared uint staged[64];

[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID, uint index : SV_GroupIndex) {
  staged[index] = values[id.x];
  GroupMemoryBarrierWithGroupSync();
  values[id.x] = staged[63 - index];
}
