"""Other questions than refinement, each put to the checker as a `Problem`."""
