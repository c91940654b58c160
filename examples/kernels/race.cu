// A block of 64 threads reverses its values through shared memory.

extern "C" __global__ void reverse_buggy(int *data) {
  __shared__ int tile[64];
  tile[threadIdx.x] = data[threadIdx.x];
  __syncwarp();  // orders one warp, and the block has two
  data[threadIdx.x] = tile[63 - threadIdx.x];
}

extern "C" __global__ void reverse_fixed(int *data) {
  __shared__ int tile[64];
  tile[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = tile[63 - threadIdx.x];
}
