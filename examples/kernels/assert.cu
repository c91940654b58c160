// Each lane that holds a positive value finds its place among those of its warp.
#include <assert.h>

extern "C" __global__ void rank_buggy(int *data) {
  unsigned lane = threadIdx.x % 32, positive = __ballot_sync(0xffffffff, data[threadIdx.x] > 0);
  int rank = __popc(positive << (31 - lane));  // counts the own lane too
  assert(rank < 32);
  data[threadIdx.x] = rank;
}

extern "C" __global__ void rank_fixed(int *data) {
  unsigned lane = threadIdx.x % 32, positive = __ballot_sync(0xffffffff, data[threadIdx.x] > 0);
  int rank = __popc(positive & ((1u << lane) - 1));
  assert(rank < 32);
  data[threadIdx.x] = rank;
}
