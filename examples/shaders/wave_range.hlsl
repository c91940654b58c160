// How far each value lies within the range of its wave.
StructuredBuffer<int> values : register(t0);
RWStructuredBuffer<int> offsets : register(u1);

[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
  int value = values[id.x];
  int lowest = WaveActiveMin(value);
  offsets[id.x] = WaveActiveAllEqual(value) ? 0 : value - lowest;
}
