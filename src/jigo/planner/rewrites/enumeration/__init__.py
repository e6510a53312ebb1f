"""Finite discrete unknowns, summed out exactly."""

from jigo.planner.rewrites.enumeration.ordering import summing_out
from jigo.planner.rewrites.enumeration.outcomes import Outcomes
from jigo.planner.rewrites.enumeration.step import sum_out
