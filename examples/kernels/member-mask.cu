// The lanes that hold a positive value add theirs up.

extern "C" __global__ void positives_buggy(int *data) {
  int x = data[threadIdx.x];
  unsigned members = __ballot_sync(0xffffffff, x > 0);
  if (x >= 0) x = __reduce_add_sync(members, x);  // a lane that holds 0 is not in its own mask
  data[threadIdx.x] = x;
}

extern "C" __global__ void positives_fixed(int *data) {
  int x = data[threadIdx.x];
  unsigned members = __ballot_sync(0xffffffff, x > 0);
  if (x > 0) x = __reduce_add_sync(members, x);
  data[threadIdx.x] = x;
}
