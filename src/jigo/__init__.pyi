"""The public names. Each is imported when it is first used."""

from .analyses import (
    Analysis as Analysis,
    Metric as Metric,
    abtest as abtest,
    allocate as allocate,
    counts as counts,
    experiment as experiment,
    fit_each as fit_each,
    forecast as forecast,
    impact as impact,
    load as load,
    means as means,
    plan_test as plan_test,
    rates as rates,
    regress as regress,
)
from .api import (
    Fits as Fits,
    Posterior as Posterior,
    bayes_factor as bayes_factor,
    compare as compare,
    fit as fit,
    gibbs as gibbs,
    metropolis as metropolis,
    model_average as model_average,
    plan as plan,
)
from .distributions import (
    AR as AR,
    ICAR as ICAR,
    LKJ as LKJ,
    Bernoulli as Bernoulli,
    Beta as Beta,
    BetaBinomial as BetaBinomial,
    Binomial as Binomial,
    Categorical as Categorical,
    Cauchy as Cauchy,
    Censored as Censored,
    Dirichlet as Dirichlet,
    DiscreteUniform as DiscreteUniform,
    Distribution as Distribution,
    Exponential as Exponential,
    Flat as Flat,
    Gamma as Gamma,
    GaussianProcess as GaussianProcess,
    GaussianRandomWalk as GaussianRandomWalk,
    HalfCauchy as HalfCauchy,
    HalfNormal as HalfNormal,
    HalfStudentT as HalfStudentT,
    Hurdle as Hurdle,
    InverseGamma as InverseGamma,
    Laplace as Laplace,
    LinearLoss as LinearLoss,
    Logistic as Logistic,
    LogNormal as LogNormal,
    Matern as Matern,
    Mixture as Mixture,
    Multinomial as Multinomial,
    MultivariateNormal as MultivariateNormal,
    NegativeBinomial as NegativeBinomial,
    Normal as Normal,
    OrderedLogistic as OrderedLogistic,
    Pareto as Pareto,
    Poisson as Poisson,
    Seasonal as Seasonal,
    SquaredExponential as SquaredExponential,
    StudentT as StudentT,
    Truncated as Truncated,
    Uniform as Uniform,
    Weibull as Weibull,
    ZeroInflated as ZeroInflated,
    ZeroSumNormal as ZeroSumNormal,
)
from .elicitation import (
    prior_from_mean as prior_from_mean,
    prior_from_past as prior_from_past,
    prior_from_range as prior_from_range,
)
from .errors import ConvergenceError as ConvergenceError, JigoError as JigoError, JigoWarning as JigoWarning
from .expr import (
    exp as exp,
    log as log,
    log_ndtr as log_ndtr,
    logistic as logistic,
    maximum as maximum,
    minimum as minimum,
    sqrt as sqrt,
    where as where,
)
from .markov import (
    Independence as Independence,
    MarkovChain as MarkovChain,
    Proposal as Proposal,
    RandomWalk as RandomWalk,
    UniformWindow as UniformWindow,
)
from .model import (
    Model as Model,
    Process as Process,
    column as column,
    cumsum as cumsum,
    derived as derived,
    factor as factor,
    fourier as fourier,
    lag as lag,
    model as model,
    observe as observe,
    plate as plate,
    prior as prior,
    rows as rows,
    scan as scan,
    spline as spline,
    table as table,
    timeline as timeline,
)
from .posterior.quantity import Quantity as Quantity, prob as prob
from .procedures import (
    bayes_risk as bayes_risk,
    calibrate as calibrate,
    coverage as coverage,
    mean_interval as mean_interval,
    proportion_interval as proportion_interval,
    rate_interval as rate_interval,
    risk as risk,
)
from .queries.decide import Decision as Decision, decide as decide
from .queries.predict.prediction import Prediction as Prediction
from .queries.predict.simulation import Simulation as Simulation, simulate as simulate
from .reasoning import Graph as Graph
from .tables import read as read
from .tables.joining import join as join

__version__: str
