"""Loops without a bound: proofs about one arbitrary iteration. Nothing here can refute."""
