// CUB's BlockReduce:
//   smtsem compare block-meaning.cu cub-block.cu --block 128
#include <cub/block/block_reduce.cuh>

template <class T>
__device__ void sum(const T *in, T *out) {
  __shared__ typename cub::BlockReduce<T, 128>::TempStorage scratch;
  T total = cub::BlockReduce<T, 128>(scratch).Sum(in[threadIdx.x]);
  if (threadIdx.x == 0) *out = total;
}

__global__ void sum_i32(const unsigned *__restrict__ in, unsigned *__restrict__ out) { sum(in, out); }
__global__ void sum_i64(const unsigned long long *__restrict__ in, unsigned long long *__restrict__ out) { sum(in, out); }
