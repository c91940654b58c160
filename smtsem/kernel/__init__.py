"""The code that a proof trusts."""
