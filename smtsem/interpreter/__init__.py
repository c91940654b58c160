"""The concrete interpreter: runs the IR on known lane values, sharing no arithmetic with the term graph."""
