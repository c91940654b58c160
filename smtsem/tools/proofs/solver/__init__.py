"""Other solvers than Z3, for a second opinion on stored scripts."""
