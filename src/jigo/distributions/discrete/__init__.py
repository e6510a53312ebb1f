"""The families of one whole number."""
