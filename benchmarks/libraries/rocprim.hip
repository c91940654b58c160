// Instances of rocPRIM's warp-level templates. rocprim.spec says what each means. run.py has the flags that Debian's
// rocPRIM 5.3 needs under clang 22.
#include <hip/hip_runtime.h>

#include <rocprim/warp/warp_reduce.hpp>
#include <rocprim/warp/warp_scan.hpp>

template <class T>
__device__ T sum(T x) {
  typename rocprim::warp_reduce<T, 64>::storage_type unused;
  rocprim::warp_reduce<T, 64>().reduce(x, x, unused);
  return x;
}

template <class T>
__device__ T scan(T x) {
  typename rocprim::warp_scan<T, 64>::storage_type unused;
  rocprim::warp_scan<T, 64>().inclusive_scan(x, x, unused);
  return x;
}

__device__ unsigned sum_i32(unsigned x) { return sum(x); }
__device__ unsigned long long sum_i64(unsigned long long x) { return sum(x); }
__device__ float sum_f32(float x) { return sum(x); }
__device__ unsigned scan_i32(unsigned x) { return scan(x); }
__device__ unsigned long long scan_i64(unsigned long long x) { return scan(x); }
__device__ float scan_f32(float x) { return scan(x); }
