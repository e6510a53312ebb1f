"""Distributions that are known only by their numbers."""
