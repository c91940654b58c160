"""Whole files of PTX, as nvcc, llc and Triton write them. The instructions are in `lowering.ptx`."""
