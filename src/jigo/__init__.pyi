"""The public names. Each is imported when it is first used."""

from .analyses import regress
from .distributions import (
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
from .elicitation import prior_from_mean, prior_from_past, prior_from_range
from .errors import ConvergenceError, JigoError, JigoWarning
from .expr import exp, log, logistic, maximum, minimum, sqrt, where
from .markov import Independence, MarkovChain, Proposal, RandomWalk, UniformWindow
from .model import Model, derived, factor, model, observe, plate, prior, rows, table
from .posterior import (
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
from .procedures import bayes_risk, calibrate, coverage, mean_interval, proportion_interval, rate_interval, risk
from .reasoning import Graph
from .tables import read

__version__: str
