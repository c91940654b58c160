// Instances of CUB's warp-level templates. cub.spec says what each means:
//   smtsem compare cub.spec cub.cu --assume scratch=scratch
#include <cub/warp/warp_exchange.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

template <class T, int LANES = 32, class Op>
__device__ T warp_reduce(T x, Op op) {
  typename cub::WarpReduce<T, LANES>::TempStorage unused;
  return cub::WarpReduce<T, LANES>(unused).Reduce(x, op);
}

__device__ unsigned sum_i32(unsigned x) { return warp_reduce(x, cuda::std::plus<>()); }
__device__ unsigned long long sum_i64(unsigned long long x) { return warp_reduce(x, cuda::std::plus<>()); }
__device__ float sum_f32(float x) { return warp_reduce(x, cuda::std::plus<>()); }
__device__ double sum_f64(double x) { return warp_reduce(x, cuda::std::plus<>()); }
__device__ long long max_i64(long long x) { return warp_reduce(x, cuda::maximum<>()); }
__device__ unsigned sum_of_8(unsigned x) { return warp_reduce<unsigned, 8>(x, cuda::std::plus<>()); }

template <class T>
__device__ T inclusive_sum(T x) {
  typename cub::WarpScan<T>::TempStorage unused;
  cub::WarpScan<T>(unused).InclusiveSum(x, x);
  return x;
}

__device__ int scan_i32(int x) { return inclusive_sum(x); }
__device__ long long scan_i64(long long x) { return inclusive_sum(x); }
__device__ unsigned exclusive_scan_i32(unsigned x) {
  cub::WarpScan<unsigned>::TempStorage unused;
  cub::WarpScan<unsigned>(unused).ExclusiveSum(x, x);
  return x;
}

// Each lane has two items of a sequence of 64, and gets those at its own number and 32 further on.
__device__ unsigned long long blocked_to_striped(unsigned first, unsigned second) {
  using Exchange = cub::WarpExchange<unsigned, 2>;
  __shared__ Exchange::TempStorage scratch;
  unsigned items[2] = {first, second};
  Exchange(scratch).BlockedToStriped(items, items);
  return (unsigned long long)items[1] << 32 | items[0];
}
