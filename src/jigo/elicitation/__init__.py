"""Priors from what people know: a mean and its weight, a range, or past results."""

from jigo.elicitation.means import prior_from_mean
from jigo.elicitation.past import prior_from_past
from jigo.elicitation.ranges import prior_from_range
