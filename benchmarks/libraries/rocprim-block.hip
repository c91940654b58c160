// rocPRIM's block_reduce, to compare with block-meaning.hip.
#include <hip/hip_runtime.h>

#include <rocprim/block/block_reduce.hpp>

template <class T>
__device__ void sum(const T *in, T *out) {
  __shared__ typename rocprim::block_reduce<T, 128>::storage_type scratch;
  T total;
  rocprim::block_reduce<T, 128>().reduce(in[threadIdx.x], total, scratch);
  if (threadIdx.x == 0) *out = total;
}

__global__ void sum_i32(const unsigned *__restrict__ in, unsigned *__restrict__ out) { sum(in, out); }
__global__ void sum_i64(const unsigned long long *__restrict__ in, unsigned long long *__restrict__ out) { sum(in, out); }
