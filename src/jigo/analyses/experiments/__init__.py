"""Randomised experiments: their plan, their analysis, the rule that ends them, and tomorrow's traffic."""
