"""The model on rows that are yet to be seen: predictions, simulations, checks and scores."""
