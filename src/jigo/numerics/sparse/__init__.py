"""Sparse least squares whose entries change while their pattern does not: ordering, Cholesky and solves."""
