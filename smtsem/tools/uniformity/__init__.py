"""Which values are dynamically uniform, and whether LLVM agrees."""
