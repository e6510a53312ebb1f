"""Exact rewrites of a joint density, one to a file or folder. pipeline.py puts them in order."""
