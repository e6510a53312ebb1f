"""Bayesian inference: exact where an exact answer exists, fast where none does."""
