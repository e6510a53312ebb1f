"""A fit's record, its joint draws, and the distribution of any quantity in it."""
