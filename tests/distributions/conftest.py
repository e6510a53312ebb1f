"""The examples on which the battery runs. Every Univariate family needs at least one."""

import pytest

from jigo import distributions as jd

EXAMPLES = [
    jd.Normal(1.5, 2),
    jd.Normal(-3, precision=16),
    jd.Normal(0, variance=0.3),
    jd.StudentT(5.5, -1, 2),
    jd.StudentT(0.7, 0, 1),
    jd.Cauchy(2, 0.5),
    jd.Laplace(-1, 3),
    jd.Logistic(4, 0.7),
    jd.Flat(),
    jd.HalfNormal(2.5),
    jd.HalfCauchy(5),
    jd.HalfStudentT(6, 2),
    jd.LogNormal(0.4, 0.8),
    jd.Gamma(3.5, rate=2),
    jd.Gamma(0.4, scale=3),
    jd.InverseGamma(6, 2),
    jd.InverseGamma(0.75, 1.5),
    jd.Exponential(rate=0.25),
    jd.Exponential(scale=0.1),
    jd.Weibull(1.7, 3),
    jd.Weibull(0.6, 0.5),
    jd.Pareto(5.5, 2),
    jd.Beta(4, 18),
    jd.Beta(0.5, 1.5),
    jd.Uniform(-1, 2.5),
    jd.Bernoulli(0.3),
    jd.Bernoulli(logit=1.2),
    jd.Binomial(17, 0.35),
    jd.Binomial(40, logit=2.5),
    jd.Poisson(4.5),
    jd.Poisson(log_rate=5),
    jd.NegativeBinomial(mean=6.5, dispersion=2.2),
    jd.NegativeBinomial(mean=3, dispersion=0.4),
    jd.BetaBinomial(25, 2.5, 4),
    jd.BetaBinomial(200, 0.6, 3),
    jd.DiscreteUniform(-2, 7),
    jd.Categorical([0.2, 0.45, 0.05, 0.3]),
    jd.Categorical(logits=[0.5, -1, 2, 0, 1.1]),
    jd.OrderedLogistic(0.4, [-1, 0.2, 1.5]),
    jd.Mixture([0.25, 0.75], [jd.Normal(-2, 0.5), jd.StudentT(6, 1, 1)]),
    jd.Mixture([0.5, 0.25, 0.25], [jd.Poisson(2.5), jd.Binomial(30, 0.7), jd.DiscreteUniform(3, 6)]),
    jd.Truncated(jd.Normal(1, 2), lower=-0.5, upper=4),
    jd.Truncated(jd.Cauchy(0.5, 2), lower=1),
    jd.Truncated(jd.Poisson(4.5), lower=3, upper=8),
    jd.Truncated(jd.Flat(), lower=-1, upper=3),
    jd.Censored(jd.Gamma(3, rate=2), lower=0.5, upper=2.5),
    jd.Censored(jd.NegativeBinomial(mean=5, dispersion=3), lower=2, upper=9),
    jd.ZeroInflated(jd.Poisson(3.5), zero=0.25),
    jd.ZeroInflated(jd.Gamma(2.5, rate=1), zero=0.6),
    jd.Hurdle(jd.NegativeBinomial(mean=2, dispersion=1.5), zero=0.4),
    jd.Hurdle(jd.LogNormal(0.5, 0.6), zero=0.25),
]


@pytest.fixture
def examples():
    return EXAMPLES


@pytest.fixture(params=[each for each in EXAMPLES if each.proper], ids=repr)
def d(request):
    """Each proper example in turn."""
    return request.param
