"""A fit in plain words, formulas and tables."""
