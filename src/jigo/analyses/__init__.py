"""Ready-made analyses. Each builds an ordinary model, and holds no inference of its own."""

from jigo.analyses.analysis import Analysis, load
from jigo.analyses.regression import Regression, regress
