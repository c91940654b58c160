"""Proofs as files that others can check: writing a folder of them, and checking one."""
