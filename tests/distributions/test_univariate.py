"""The questions that a plain value answers: edges, ties, batches and refusals."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from jigo import distributions as jd, expr as ex
from jigo.errors import JigoError


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: jd.Normal(0, 1).quantile(0), "strictly between 0 and 1, not 0"),
        (lambda: jd.Normal(0, 1).isf([0.5, 1]), "strictly between 0 and 1, not 1"),
        (lambda: jd.Normal(0, 1).interval(95), "Write 0.95 for 95%"),
        (lambda: jd.Normal(0, 1).cdf(np.nan), "holds NaN"),
        (lambda: jd.Normal(0, 1).cdf("1"), "must be a number"),
        (lambda: jd.Normal([0, 1], 1).cdf([1, 2, 3]), "has shape (3,) and the parameters have shape (2,)"),
        (lambda: jd.Normal(0, 1).sample(-1), "size is -1"),
        (lambda: jd.Normal(0, 1).sample(2.5), "size is 2.5"),
        (lambda: jd.Normal(0, 1).sample(seed="a"), "seed is 'a'"),
        (lambda: jd.Normal(ex.unknown("mu"), 1).mean(), "Normal.mean needs parameters that are plain numbers"),
        (lambda: jd.Normal({"a": 1}, 1).logpdf(0), "plain numbers"),
        (lambda: jd.Cauchy(0, 1).mean(), "Cauchy(0, 1) has no mean"),
        (lambda: jd.Cauchy(0, 1).sd(), "has no sd"),
        (lambda: jd.StudentT([3, 1], 0, 1).mean(), "StudentT(1, 0, 1) has no mean"),
        (lambda: jd.Uniform(0, 1).mode(), "no single mode"),
        (lambda: jd.DiscreteUniform(1, 6).mode(), "no single mode"),
        (lambda: jd.Beta(1, 1).mode(), "no single mode"),
        (lambda: jd.Beta(0.4, 0.7).mode(), "no single mode"),
        (lambda: jd.BetaBinomial(5, 0.5, 0.5).mode(), "no single mode"),
        (lambda: jd.BetaBinomial(1e9, 2, 3).cdf(5), "at most 20,000,000"),
        (lambda: jd.BetaBinomial(1e5, ex.unknown("a"), 3).log_cdf(5), "at most 10,000"),
        (lambda: jd.BetaBinomial(9, 2, 3).log_cdf(ex.unknown("x")), "data, not unknowns"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(JigoError, match=re.escape(words)):
        call()


def test_flat_has_only_a_density():
    flat = jd.Flat()
    assert not flat.proper
    assert_array_equal(flat.logpdf([-1e9, 3]), [0, 0])
    for call in (flat.mean, flat.sd, flat.median, flat.mode, flat.interval, flat.sample, lambda: flat.cdf(0)):
        with pytest.raises(JigoError, match="improper"):
            call()


def test_infinite_moments():
    assert jd.InverseGamma(0.75, 1).mean() == jd.Pareto(1, 1).mean() == jd.HalfCauchy(1).mean() == np.inf
    assert jd.StudentT(2, 0, 1).sd() == jd.HalfStudentT(2, 1).sd() == jd.InverseGamma(2, 1).variance() == np.inf


def test_modes_at_the_edges():
    assert_array_equal(jd.Beta([0.5, 1, 0.5, 3, 1, 3], [19.5, 2, 1, 1, 0.5, 3]).mode(), [0, 0, 0, 1, 1, 0.5])
    assert jd.Gamma(0.5, rate=2).mode() == jd.Weibull(1, 2).mode() == jd.Poisson(0).mode() == 0
    assert jd.Binomial(7, 1).mode() == 7


def test_discrete_modes_are_the_most_probable():
    rng = np.random.default_rng(1)
    n, (a, b) = rng.integers(0, 30, 500), np.exp(rng.uniform(-1, 3, (2, 500)))
    k = np.arange(200)[:, None]
    for d in (
        jd.Binomial(n, a / (a + b)),
        jd.BetaBinomial(n, a, np.where(a < 1, b + 1, b)),
        jd.NegativeBinomial(mean=a, dispersion=b),
    ):
        assert_array_equal(d.mode(), d.logpdf(k).argmax(axis=0))


def test_a_tie_belongs_to_the_lower_value():
    assert_array_equal(jd.DiscreteUniform(1, 10).quantile(np.arange(1, 10) / 10), np.arange(1, 10))
    assert_array_equal(jd.Binomial([1, 3, 101], 0.5).median(), [0, 1, 50])
    assert jd.Bernoulli(0.3).quantile(0.7) == 0
    assert jd.Bernoulli(0.3).quantile(0.7 + 1e-12) == 1


def test_point_masses():
    for d, value in [(jd.Poisson(0), 0), (jd.Binomial(0, 0.4), 0), (jd.Binomial(4, 1), 4), (jd.Bernoulli(0), 0)]:
        assert (*d.interval(), d.mean(), d.mode(), d.sample(seed=1)) == (value,) * 5
        assert (d.pdf(value), d.cdf(value), d.cdf(value - 1), d.sd()) == (1, 1, 0, 0)


def test_large_batches_of_every_size():
    rng = np.random.default_rng(1)
    a, b = np.exp(rng.uniform(-1, 9, (2, 2000)))
    n = np.floor(np.exp(rng.uniform(0, 6, 2000)))
    assert_allclose(jd.Beta(a, b).interval(), stats.beta(a, b).interval(0.95), rtol=1e-9)
    assert_allclose(jd.Gamma(a, rate=b).interval(), stats.gamma(a, scale=1 / b).interval(0.95), rtol=1e-9)
    assert_array_equal(
        jd.NegativeBinomial(mean=a, dispersion=b).interval(), stats.nbinom(b, b / (a + b)).interval(0.95)
    )
    assert_allclose(jd.BetaBinomial(n, a, b).cdf(n // 2), stats.betabinom(n, a, b).cdf(n // 2), rtol=1e-8, atol=1e-250)


def test_empty_input_gives_empty_output():
    for d in (jd.Gamma(2, rate=1), jd.BetaBinomial(5, 2, 3)):
        assert d.cdf([]).shape == d.quantile([]).shape == d.sample(0).shape == (0,)
    assert jd.Beta([], []).median().shape == jd.BetaBinomial([], 1, 1).median().shape == (0,)


def test_a_family_needs_only_its_formulas():
    class Gumbel(jd.Univariate):
        def log_density(self, x):
            return -x - ex.exp(-x)

        def log_cdf(self, x):
            return -ex.exp(-x)

        def log_sf(self, x):
            return ex.log1mexp(-ex.exp(-x))

    q = np.array([1e-200, 0.3, 0.9])
    assert_allclose(Gumbel().quantile(q), -np.log(-np.log(q)), rtol=1e-13)
    assert_allclose(Gumbel().isf(q), -np.log(-np.log1p(-q)), rtol=1e-13)
    assert stats.kstest(Gumbel().sample(2000, seed=1), "gumbel_r").pvalue > 1e-6
