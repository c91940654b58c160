"""CUDA, HIP and OpenCL files, which the user's compiler turns into LLVM IR or PTX for another front end."""
