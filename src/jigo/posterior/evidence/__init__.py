"""Marginal likelihoods, Bayes factors, averages over models, and sensitivity to priors."""

from jigo.posterior.evidence.averaging import ModelAverage, model_average
from jigo.posterior.evidence.comparable import require_same_data
from jigo.posterior.evidence.factors import BayesFactor, bayes_factor
from jigo.posterior.evidence.hypothesis import Evidence
