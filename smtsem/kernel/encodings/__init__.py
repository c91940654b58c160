"""Turns a term over lanes into one that a solver can take: lane by lane, or for a few symbolic lanes."""
