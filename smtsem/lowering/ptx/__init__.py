"""PTX instructions, for whole files and for inline assembly in LLVM IR and MLIR. docs/ptx.md states the model."""
