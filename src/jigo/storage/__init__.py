"""Keeping a fit: updating it with more rows, and saving it to a file."""
