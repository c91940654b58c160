"""What SPIR-V's instructions mean, for shaders and for MLIR's spirv dialect. They go by MLIR's names."""
