"""How well fits predict rows that they did not see, and every comparison side by side."""

from jigo.posterior.comparison.leaving_out import LOO, leave_out
from jigo.posterior.comparison.table import Comparison, compare
