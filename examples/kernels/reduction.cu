// Two ways for a block of BLOCK threads to sum its values.
#ifndef BLOCK
#define BLOCK 1024
#endif

extern "C" __global__ void sum_by_tree(const int *in, int *out) {
  __shared__ int partial[BLOCK];
  unsigned t = threadIdx.x;
  partial[t] = in[blockIdx.x * BLOCK + t];
  __syncthreads();
  for (unsigned half = BLOCK / 2; half; half /= 2) {
    if (t < half) partial[t] += partial[t + half];
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = partial[0];
}

__device__ static int warp_sum(int x) {
  for (int distance = 16; distance; distance /= 2) x += __shfl_down_sync(0xffffffff, x, distance);
  return x;
}

extern "C" __global__ void sum_by_shuffles(const int *in, int *out) {
  __shared__ int partial[BLOCK / 32];
  unsigned t = threadIdx.x;
  int x = warp_sum(in[blockIdx.x * BLOCK + t]);
  if (t % 32 == 0) partial[t / 32] = x;
  __syncthreads();
  if (t < 32) x = warp_sum(t < BLOCK / 32 ? partial[t] : 0);
  if (t == 0) out[blockIdx.x] = x;
}
