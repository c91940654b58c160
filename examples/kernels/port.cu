// A block of 128 threads sums its values: first within each warp, then across the warps.

extern "C" __global__ void block_sum(const unsigned *in, unsigned *out) {
  __shared__ unsigned partial[4];
  unsigned t = threadIdx.x, x = in[t];
  for (int distance = 16; distance; distance /= 2) x += __shfl_xor_sync(0xffffffff, x, distance);
  if (t % warpSize == 0) partial[t / warpSize] = x;
  __syncthreads();
  if (t == 0) {
    unsigned sum = 0;
    for (int warp = 0; warp < 128 / warpSize; warp++) sum += partial[warp];
    out[blockIdx.x] = sum;
  }
}
