"""Runs opt or mlir-opt, and checks what its passes did."""
