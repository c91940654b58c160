"""The proof rules for loops without a bound. Each follows one entry of the plan, and states its own obligations."""
