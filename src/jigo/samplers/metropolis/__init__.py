"""Metropolis-Hastings (Hastings, 1970), on a model's kernel or on a user's own log density."""
