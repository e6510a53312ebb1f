"""Marginal likelihoods, Bayes factors, and averages over models."""
