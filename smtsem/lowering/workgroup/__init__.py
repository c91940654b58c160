"""Turns the problem of one wave into one about a whole workgroup, or about the faults of one function."""
