"""Each family's parameters mean what they do in scipy.stats."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from jigo import distributions as jd

PAIRS = [
    (jd.Normal(1, 2), stats.norm(1, 2)),
    (jd.Normal(1, precision=4), stats.norm(1, 0.5)),
    (jd.Normal(1, variance=4), stats.norm(1, 2)),
    (jd.StudentT(5, 1, 2), stats.t(5, 1, 2)),
    (jd.Cauchy(1, 2), stats.cauchy(1, 2)),
    (jd.Laplace(1, 2), stats.laplace(1, 2)),
    (jd.Logistic(1, 2), stats.logistic(1, 2)),
    (jd.HalfNormal(2), stats.halfnorm(0, 2)),
    (jd.HalfCauchy(2), stats.halfcauchy(0, 2)),
    (jd.HalfStudentT(1, 2), stats.halfcauchy(0, 2)),
    (jd.LogNormal(1, 0.5), stats.lognorm(0.5, scale=np.e)),
    (jd.Gamma(3, rate=2), stats.gamma(3, scale=0.5)),
    (jd.Gamma(3, scale=2), stats.gamma(3, scale=2)),
    (jd.InverseGamma(3, 2), stats.invgamma(3, scale=2)),
    (jd.Exponential(rate=2), stats.expon(scale=0.5)),
    (jd.Exponential(scale=2), stats.expon(scale=2)),
    (jd.Weibull(3, 2), stats.weibull_min(3, scale=2)),
    (jd.Pareto(3, 2), stats.pareto(3, scale=2)),
    (jd.Beta(3, 2), stats.beta(3, 2)),
    (jd.Uniform(1, 4), stats.uniform(1, 3)),
    (jd.Bernoulli(0.3), stats.bernoulli(0.3)),
    (jd.Bernoulli(logit=1), stats.bernoulli(special.expit(1))),
    (jd.Binomial(9, 0.3), stats.binom(9, 0.3)),
    (jd.Binomial(9, logit=1), stats.binom(9, special.expit(1))),
    (jd.Poisson(3), stats.poisson(3)),
    (jd.Poisson(log_rate=1), stats.poisson(np.e)),
    (jd.NegativeBinomial(mean=6, dispersion=2), stats.nbinom(2, 0.25)),
    (jd.BetaBinomial(9, 3, 2), stats.betabinom(9, 3, 2)),
    (jd.DiscreteUniform(1, 6), stats.randint(1, 7)),
]


@pytest.mark.parametrize(("ours", "theirs"), PAIRS, ids=[repr(ours) for ours, _ in PAIRS])
def test_agrees_with_scipy(ours, theirs):
    q = [0.01, 0.2, 0.55, 0.99]
    x = theirs.ppf(q)
    assert_allclose(ours.quantile(q), x, rtol=1e-10)
    assert_allclose(ours.logpdf(x), theirs.logpmf(x) if ours.discrete else theirs.logpdf(x), rtol=1e-11)
    assert_allclose([ours.cdf(x), ours.sf(x)], [theirs.cdf(x), theirs.sf(x)], rtol=1e-11)
    if np.isfinite(theirs.var()):
        assert_allclose([ours.mean(), ours.sd()], [theirs.mean(), theirs.std()], rtol=1e-12)
