"""Bayesian inference: exact where an exact answer exists, fast where none does."""

from jigo.distributions import (
    LKJ,
    Bernoulli,
    Beta,
    BetaBinomial,
    Binomial,
    Categorical,
    Cauchy,
    Censored,
    Dirichlet,
    DiscreteUniform,
    Distribution,
    Exponential,
    Flat,
    Gamma,
    HalfCauchy,
    HalfNormal,
    HalfStudentT,
    Hurdle,
    InverseGamma,
    Laplace,
    LinearLoss,
    Logistic,
    LogNormal,
    Mixture,
    Multinomial,
    MultivariateNormal,
    NegativeBinomial,
    Normal,
    OrderedLogistic,
    Pareto,
    Poisson,
    StudentT,
    Truncated,
    Uniform,
    Weibull,
    ZeroInflated,
)
from jigo.elicitation import prior_from_mean, prior_from_past, prior_from_range
from jigo.errors import ConvergenceError, JigoError, JigoWarning
from jigo.expr import exp, log, logistic, maximum, minimum, sqrt, where
from jigo.markov import Independence, MarkovChain, Proposal, RandomWalk, UniformWindow
from jigo.model import ROWS as rows
from jigo.model import Model, derived, factor, model, observe, plate, prior, table
from jigo.posterior import (
    Decision,
    Fits,
    Posterior,
    Prediction,
    Quantity,
    Simulation,
    bayes_factor,
    compare,
    decide,
    fit,
    fit_each,
    gibbs,
    load,
    metropolis,
    model_average,
    plan,
    prob,
    simulate,
)
from jigo.procedures import bayes_risk, calibrate, coverage, mean_interval, proportion_interval, rate_interval, risk
from jigo.reasoning import Graph

__version__ = "0.1.0"
