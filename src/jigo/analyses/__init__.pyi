from .analysis import Analysis as Analysis
from .each import fit_each as fit_each
from .estimates import Estimates as Estimates, counts as counts, means as means, rates as rates
from .experiments.abtest import abtest as abtest
from .experiments.experiment import experiment as experiment
from .experiments.metrics import Metric as Metric
from .experiments.planning import plan_test as plan_test
from .experiments.traffic import allocate as allocate
from .forecasting.forecast import forecast as forecast
from .forecasting.impact import impact as impact
from .loading import load as load
from .readout import Readout as Readout
from .regression import Regression as Regression, regress as regress
