"""LLVM IR, from text to a `Problem`. `reader` is the way in."""
