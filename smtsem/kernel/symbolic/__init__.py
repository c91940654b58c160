"""Symbolic execution: each value is one term over the own lane, whatever the wave size."""
