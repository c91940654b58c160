// The maximum of each quad, as a step in building a depth pyramid.
StructuredBuffer<uint> fine : register(t0);
RWStructuredBuffer<uint> coarse : register(u1);

[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
  uint depth = fine[id.x];
  depth = max(depth, QuadReadAcrossX(depth));
  depth = max(depth, QuadReadAcrossY(depth));
  if ((id.x & 3) == 0)
    coarse[id.x / 4] = depth;
}
