"""Expectations of functions."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from jigo import distributions as jd
from jigo.errors import JigoError


def test_every_family(d):
    cut = d.isf(1e-5) if d.has_atoms else d.isf(1e-5) * (1 - 1e-9)
    assert d.expectation(lambda x: x > cut) == pytest.approx(d.sf(cut), rel=1e-8, abs=1e-300)
    with np.errstate(all="ignore"):
        mean = d.mean_formula()
    if not np.isnan(mean):
        assert d.expectation(lambda x: x) == pytest.approx(mean, rel=1e-9, abs=1e-12)


def test_kinks_and_far_tails_by_member():
    k = np.array([[-1.3, 0.3, 2], [7, 15, 30]])
    expected = stats.norm.pdf(k) * (1 - k * np.sqrt(np.pi / 2) * special.erfcx(k / np.sqrt(2)))
    assert_allclose(jd.Normal(np.zeros((2, 3)), 1).expectation(lambda x: np.maximum(x - k, 0)), expected, rtol=1e-9)


def test_functions_of_plain_numbers():
    assert jd.Gamma(3, rate=2).expectation(math.log) == pytest.approx(special.digamma(3) - math.log(2), rel=1e-10)
    assert jd.Normal(0, 1).expectation(lambda x: 1 if x > 1 else 0) == pytest.approx(special.ndtr(-1), rel=1e-9)
    assert jd.Binomial(2, 0.5).expectation(lambda k: [4, 0, 8][k]) == pytest.approx(3)
    assert jd.Categorical({"a": 0.25, "bcd": 0.75}).expectation(len) == pytest.approx(2.5)


def test_poles():
    assert_allclose(
        jd.Gamma([1e-5, 1e-3, 1e12], rate=1).expectation(lambda x: x + 1), [1.00001, 1.001, 1e12 + 1], rtol=1e-8
    )
    assert_allclose(jd.Beta(2, [0.05, 0.5]).expectation(lambda x: x), [2 / 2.05, 0.8], rtol=1e-8)
    log_size = jd.Normal(0, 1).expectation(lambda x: np.log(np.abs(x)))
    assert log_size == pytest.approx(-(np.euler_gamma + math.log(2)) / 2, rel=1e-9)


def test_huge_counts():
    rate = np.array([0, 3, 1e5, 4e12])
    assert_allclose(jd.Poisson(rate).expectation(lambda x: (x - rate) ** 2), rate, rtol=1e-9)
    assert jd.Poisson(1000).expectation(lambda x: x % 2) == pytest.approx(0.5)
    assert jd.NegativeBinomial(mean=1e6, dispersion=0.01).expectation(lambda x: x) == pytest.approx(1e6, rel=1e-9)


def test_what_does_not_exist():
    assert_allclose(jd.Pareto([0.9, 1, 1.01], 1).expectation(lambda x: -x), [-np.inf, -np.inf, -101], rtol=1e-8)
    assert_allclose(jd.Exponential(rate=[0.9, 1, 2]).expectation(math.exp), [np.inf, np.inf, 2])
    assert jd.NegativeBinomial(mean=5, dispersion=1).expectation(np.exp) == np.inf
    for distribution, function in ((jd.Cauchy(0, 1), lambda x: x), (jd.Normal(1, 1), lambda x: 1 / x)):
        with pytest.raises(JigoError, match="no expectation"):
            distribution.expectation(function)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (np.log, "NaN"),
        (3, "cannot be called"),
        (lambda x: None, "one real number"),
        (lambda x, y: x, "cannot be called"),
    ],
)
def test_bad_functions(function, words):
    with pytest.raises(JigoError, match=words):
        jd.Normal(0, 1).expectation(function)


@pytest.mark.parametrize("shape", [1e-4, 1e-3, 0.01, 0.1])
def test_logs_whose_mean_lies_largely_past_the_floats(shape):
    gamma, mean = jd.Gamma(shape, rate=1), special.digamma(shape)
    assert gamma.expectation(np.log) == pytest.approx(mean)
    assert gamma.expectation(lambda x: (np.log(x) - mean) ** 2) == pytest.approx(special.polygamma(1, shape))
    assert jd.Beta(5, shape).expectation(special.logit) == pytest.approx(special.digamma(5) - mean)
    assert gamma.expectation(lambda x: x ** (-1.2 * shape)) == np.inf
