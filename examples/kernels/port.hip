// port.cu for a wave of 64. Compile with -DFIXED for the right port.
#include <hip/hip_runtime.h>

#ifdef FIXED
#define FIRST_DISTANCE (warpSize / 2)
#else
#define FIRST_DISTANCE 16  // sums only half of each wave
#endif

extern "C" __global__ void block_sum(const unsigned *in, unsigned *out) {
  __shared__ unsigned partial[4];
  unsigned t = threadIdx.x, x = in[t];
  for (int distance = FIRST_DISTANCE; distance; distance /= 2) x += __shfl_xor(x, distance);
  if (t % warpSize == 0) partial[t / warpSize] = x;
  __syncthreads();
  if (t == 0) {
    unsigned sum = 0;
    for (int warp = 0; warp < 128 / warpSize; warp++) sum += partial[warp];
    out[blockIdx.x] = sum;
  }
}
