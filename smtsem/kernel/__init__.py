"""The only code that can conclude `proved`. It checks a `ProofPlan` that anyone may have written; start at `check`."""
