"""Reads MLIR text, in custom or generic form. `reader` is the way in."""
