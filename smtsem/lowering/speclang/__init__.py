"""The spec language: its parser, its translation to the IR, and the library of operations written in it."""
