"""Proposes the loop part of a plan: partners, invariants and ranking functions. Nothing here can refute."""
