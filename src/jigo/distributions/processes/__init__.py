"""Gaussian priors along a timeline, a line or a map. `field.py` says what each must supply."""
