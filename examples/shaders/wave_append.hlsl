// Appends the odd values to a list, with one atomic for each wave.
StructuredBuffer<uint> values : register(t0);
RWStructuredBuffer<uint> list : register(u1);
RWStructuredBuffer<uint> length : register(u2);

[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
  uint value = values[id.x];
  if ((value & 1) != 0) {
    uint count = WaveActiveCountBits(true);
    uint start = 0;
    if (WaveIsFirstLane())
      InterlockedAdd(length[0], count, start);
    list[WaveReadLaneFirst(start) + WavePrefixCountBits(true)] = value;
  }
}
