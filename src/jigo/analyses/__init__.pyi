from .analysis import Analysis as Analysis, load as load
from .estimates import Estimates as Estimates, counts as counts, means as means, rates as rates
from .experiments import ABTest as ABTest, abtest as abtest
from .regression import Regression as Regression, regress as regress
