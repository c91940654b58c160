"""Calls, and the promises that functions and calls make. A front end starts at `outline` and `scope`."""
