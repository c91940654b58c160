extern "C" __global__ void grid_stride(int n, float a, const float *x, float *y) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) y[i] += a * x[i];
}

extern "C" __global__ void short_stride(int n, float a, const float *x, float *y) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += 48) y[i] += a * x[i];
}

extern "C" __global__ void stuck(int *data) {
  int t = threadIdx.x, x = data[t];
  if (t < 16) x += __shfl_xor_sync(0xffffffff, x, 1);
  __syncthreads();
  data[t] = x;
}

extern "C" __global__ void votes(int *data) {
  int count = __syncthreads_count(data[threadIdx.x] > 0);
  if (count > 3) __syncthreads();
  if (count > 256) data[0] = threadIdx.x;
}
