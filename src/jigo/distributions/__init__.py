"""Probability distributions, one family a file. Each is a plain value and a part of a model."""

from jigo.distributions.continuous.beta import Beta
from jigo.distributions.continuous.cauchy import Cauchy
from jigo.distributions.continuous.exponential import Exponential
from jigo.distributions.continuous.flat import Flat
from jigo.distributions.continuous.gamma import Gamma
from jigo.distributions.continuous.half_cauchy import HalfCauchy
from jigo.distributions.continuous.half_normal import HalfNormal
from jigo.distributions.continuous.half_student_t import HalfStudentT
from jigo.distributions.continuous.inverse_gamma import InverseGamma
from jigo.distributions.continuous.laplace import Laplace
from jigo.distributions.continuous.log_normal import LogNormal
from jigo.distributions.continuous.logistic import Logistic
from jigo.distributions.continuous.normal import Normal
from jigo.distributions.continuous.pareto import Pareto
from jigo.distributions.continuous.student_t import StudentT
from jigo.distributions.continuous.uniform import Uniform
from jigo.distributions.continuous.weibull import Weibull
from jigo.distributions.discrete.bernoulli import Bernoulli
from jigo.distributions.discrete.beta_binomial import BetaBinomial
from jigo.distributions.discrete.binomial import Binomial
from jigo.distributions.discrete.discrete_uniform import DiscreteUniform
from jigo.distributions.discrete.negative_binomial import NegativeBinomial
from jigo.distributions.discrete.poisson import Poisson
from jigo.distributions.distribution import Distribution
from jigo.distributions.parameters import Domain, Parameter, deferring_checks
from jigo.distributions.univariate import Univariate
