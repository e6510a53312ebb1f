"""Fitting, and all that is asked of the result."""

from jigo.posterior.classic import gibbs, metropolis
from jigo.posterior.comparison import compare
from jigo.posterior.decisions import Decision, decide
from jigo.posterior.evidence import BayesFactor, Evidence, bayes_factor, model_average
from jigo.posterior.fitting import fit, plan
from jigo.posterior.many import Fits, fit_each
from jigo.posterior.posterior import Posterior
from jigo.posterior.prediction import Prediction
from jigo.posterior.quantity import Quantity, prob
from jigo.posterior.saving import load
from jigo.posterior.simulation import Simulation, simulate
