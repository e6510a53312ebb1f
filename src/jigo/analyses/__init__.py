"""Ready-made analyses. Each builds an ordinary model, and holds no inference of its own."""

from jigo.analyses.analysis import Analysis, load
from jigo.analyses.estimates import Estimates, counts, means, rates
from jigo.analyses.experiments import ABTest, abtest
from jigo.analyses.regression import Regression, regress
