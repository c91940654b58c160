// What a block's reduction means: its first thread adds up all 128 values.
template <int N, class T>
__attribute__((device)) T total(const T *in) {
  if constexpr (N == 1)
    return in[0];
  else
    return total<N / 2>(in) + total<N / 2>(in + N / 2);
}

#define MEANING(name, T)                                                       \
  __attribute__((global)) void name(const T *__restrict__ in, T *__restrict__ out) { \
    if (threadIdx.x == 0) *out = total<COUNT>(in);                             \
  }
#ifndef COUNT
#define COUNT 128
#endif

MEANING(sum_i32, unsigned)
MEANING(sum_i64, unsigned long long)
