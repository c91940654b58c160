// A block of 64 threads copies its first value to the first n places.

extern "C" __global__ void spread_buggy(int *data, unsigned n) {
  __shared__ int first;
  if (threadIdx.x >= n) return;  // these threads miss the barrier
  if (threadIdx.x == 0) first = data[0];
  __syncthreads();
  data[threadIdx.x] = first;
}

extern "C" __global__ void spread_fixed(int *data, unsigned n) {
  __shared__ int first;
  if (threadIdx.x == 0) first = data[0];
  __syncthreads();
  if (threadIdx.x < n) data[threadIdx.x] = first;
}
