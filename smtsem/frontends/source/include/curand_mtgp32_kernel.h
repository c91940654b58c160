// Clang's CUDA wrapper includes this header of cuRAND, which a toolkit need not have. It is found only if that is missing.
