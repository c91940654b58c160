// A block of 64 threads counts its values by their last four bits.

extern "C" __global__ void histogram_buggy(const unsigned *in, unsigned *out) {
  __shared__ unsigned bins[16];
  if (threadIdx.x < 15) bins[threadIdx.x] = 0;  // the last bin keeps what was there
  __syncthreads();
  atomicAdd(&bins[in[threadIdx.x] % 16], 1);
  __syncthreads();
  if (threadIdx.x < 16) out[threadIdx.x] = bins[threadIdx.x];
}

extern "C" __global__ void histogram_fixed(const unsigned *in, unsigned *out) {
  __shared__ unsigned bins[16];
  if (threadIdx.x < 16) bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[in[threadIdx.x] % 16], 1);
  __syncthreads();
  if (threadIdx.x < 16) out[threadIdx.x] = bins[threadIdx.x];
}
