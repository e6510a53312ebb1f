"""Numerical methods for plain functions of arrays."""
