"""Loads files and finds the front end that reads each. A front end parses, and calls `lowering` for meanings."""
