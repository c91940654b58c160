"""Searches for wrong rewrites, and for faults in smtsem itself."""
