"""Looks for a counterexample, or for a `ProofPlan` to hand to the kernel. No `proved` depends on this being right."""
