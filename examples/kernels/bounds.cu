// Each of 64 threads looks its key up in a table in shared memory.

extern "C" __global__ void look_up_buggy(const int *values, const int *keys, int *out) {
  __shared__ int table[64];
  table[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = table[keys[threadIdx.x] % 64];  // the remainder of a negative key is negative
}

extern "C" __global__ void look_up_fixed(const int *values, const int *keys, int *out) {
  __shared__ int table[64];
  table[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = table[keys[threadIdx.x] & 63];
}
