"""Decides refinement: builds the obligations, tries cheap methods first, and confirms what it finds."""
