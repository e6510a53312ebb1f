"""Discrete unknowns that were not summed out: what the search for modes and the checks do about them."""
