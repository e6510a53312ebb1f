"""Conjugate pairs: what each likelihood says of a parameter, and how each prior takes it in."""

from jigo.planner.rewrites.conjugacy.predictive import conjugate_parameter, predictive
from jigo.planner.rewrites.conjugacy.step import ConjugateConditional, conditional, eliminate_pairs
