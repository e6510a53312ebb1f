"""Finite discrete unknowns, summed out exactly."""

from jigo.planner.enumeration.ordering import summing_out
from jigo.planner.enumeration.outcomes import Outcomes
from jigo.planner.enumeration.step import sum_out
