"""The work of `smtsem run` and `smtsem explore`."""
