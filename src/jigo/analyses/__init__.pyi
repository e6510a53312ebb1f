from .analysis import Analysis as Analysis
from .estimates import Estimates as Estimates, counts as counts, means as means, rates as rates
from .experiments.abtest import ABTest as ABTest, abtest as abtest
from .loading import load as load
from .regression import Regression as Regression, regress as regress
