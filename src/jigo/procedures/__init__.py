"""The frequentist view: confidence intervals, and how any procedure behaves over repeated data."""

from jigo.procedures.calibration import calibrate
from jigo.procedures.confidence import mean_interval, proportion_interval, rate_interval
from jigo.procedures.performance import Performance
from jigo.procedures.repetition import bayes_risk, coverage, risk
from jigo.procedures.uniformity import Calibration
