// Reductions and scans over the tiles of CUDA's cooperative groups. groups.spec says what each means:
//   smtsem compare groups.spec groups.cu --block 128
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

template <unsigned LANES>
__device__ auto tile() {
  return cg::tiled_partition<LANES>(cg::this_thread_block());
}

__device__ unsigned sum_of_32(unsigned x) { return cg::reduce(tile<32>(), x, cg::plus<unsigned>()); }
__device__ int max_of_8(int x) { return cg::reduce(tile<8>(), x, cg::greater<int>()); }
__device__ float sum_of_16(float x) { return cg::reduce(tile<16>(), x, cg::plus<float>()); }
__device__ unsigned long long long_sum_of_32(unsigned long long x) {
  return cg::reduce(tile<32>(), x, cg::plus<unsigned long long>());
}
__device__ unsigned scan_of_32(unsigned x) { return cg::inclusive_scan(tile<32>(), x); }
__device__ unsigned scan_of_16(unsigned x) { return cg::inclusive_scan(tile<16>(), x); }
__device__ unsigned exclusive_scan_of_8(unsigned x) { return cg::exclusive_scan(tile<8>(), x); }
