"""Families whose parameters or draws are vectors or matrices."""
