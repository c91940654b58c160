"""The work of the commands that build on a check."""
