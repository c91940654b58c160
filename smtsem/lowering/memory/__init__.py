"""Pointers, objects and mem2reg, lowered onto plain loads and stores."""
