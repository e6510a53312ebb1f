"""What holds in large samples: the maximum-likelihood fit, BIC, and how Normal the posterior is."""

from jigo.posterior.asymptotics.bic import BIC
from jigo.posterior.asymptotics.large_sample import LargeSample
from jigo.posterior.asymptotics.likelihood import MaximumLikelihood
from jigo.posterior.asymptotics.normality import Normality
