// Each of the first n threads stores the difference between its right neighbour's value and its own.

extern "C" __global__ void steps_buggy(const int *in, int *out, unsigned n) {
  if (threadIdx.x >= n) return;
  int x = in[threadIdx.x];
  out[threadIdx.x] = __shfl_down_sync(0xffffffff, x, 1) - x;  // thread n - 1 reads a lane that has left
}

extern "C" __global__ void steps_fixed(const int *in, int *out, unsigned n) {
  int x = threadIdx.x < n ? in[threadIdx.x] : 0;
  int next = __shfl_down_sync(0xffffffff, x, 1);
  if (threadIdx.x < n) out[threadIdx.x] = next - x;
}
