"""Bayes estimates and expected losses."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from jigo import distributions as jd
from jigo.errors import JigoError

RATE = jd.Beta(4, 18)


def test_a_tilted_loss_gives_a_quantile_in_every_family(d):
    def loss(truth, action):
        # On a scale where every family has a mean.
        return np.maximum(0.83 * (gap := np.arcsinh(truth) - np.arcsinh(action)), -0.17 * gap)

    assert d.estimate(loss) == pytest.approx(d.quantile(0.83), rel=1e-5, abs=1e-6)


def test_named_losses():
    assert (RATE.estimate("squared"), RATE.estimate("absolute")) == pytest.approx((4 / 22, stats.beta.median(4, 18)))
    loss = jd.LinearLoss(under=4, over=1)
    assert (loss(10, 7), loss(7, 10)) == (12, 3)
    assert RATE.estimate(loss) == pytest.approx(stats.beta.ppf(0.8, 4, 18))
    assert_array_equal(jd.Poisson(4).estimate(jd.LinearLoss(under=[2, 9], over=1)), stats.poisson.ppf([2 / 3, 0.9], 4))


def test_expected_losses():
    assert_allclose(jd.Normal([0, 1], 2).expected_loss([[0], [3]], "squared"), [[4, 5], [13, 8]])
    assert jd.Normal(5, 1).expected_loss(5, "absolute") == pytest.approx(math.sqrt(2 / math.pi), rel=1e-10)
    k = np.arange(60)
    expected = stats.poisson.pmf(k, 4) @ np.where(k > 5, 2 * (k - 5), 5 - k)
    assert jd.Poisson(4).expected_loss(5, jd.LinearLoss(under=2, over=1)) == pytest.approx(expected, rel=1e-12)
    assert jd.Cauchy(0, 1).expected_loss(0, "absolute") == np.inf


def test_losses_on_plain_numbers():
    assert RATE.estimate(lambda t, a: -t * math.log(a) - (1 - t) * math.log(1 - a)) == pytest.approx(4 / 22)
    assert jd.Normal(0, 2).estimate(lambda t, a: math.exp(a - t) - (a - t)) == pytest.approx(-2)
    assert jd.Poisson(4.5).estimate(lambda t, a: 0 if t == a else 1) == 4


def test_the_minimum_is_global():
    distribution = jd.Mixture([0.6, 0.4], [jd.Normal(0, 2), jd.Normal(9, 0.3)])
    assert distribution.estimate(lambda t, a: abs(t - a) > 0.01) == pytest.approx(9, abs=1e-4)
    assert distribution.estimate(lambda t, a: abs(t - a) > 3) == pytest.approx(0, abs=1e-4)


def test_any_scale_and_place():
    assert jd.Normal(0, 1).estimate(lambda t, a: (a - 1e5 - t) ** 2) == pytest.approx(1e5, abs=1e-4)
    assert jd.Gamma(2, rate=1e12).estimate(lambda t, a: (t - a) ** 2) == pytest.approx(2e-12, abs=1e-18)
    assert jd.Normal(0, 1).estimate(lambda t, a: np.maximum(1e6 * (t - a), a - t)) == pytest.approx(
        stats.norm.isf(1 / (1e6 + 1))
    )


def test_costs_may_differ_by_member():
    rate, cost = np.geomspace(0.1, 1e4, 30), np.linspace(0.5, 9, 30)
    found = jd.Poisson(rate).estimate(lambda t, a: np.maximum(cost * (t - a), a - t))
    assert_array_equal(found, stats.poisson.ppf(cost / (cost + 1), rate))


@pytest.mark.parametrize(
    ("distribution", "loss", "words"),
    [
        (RATE, "quadratic", '"squared"'),
        (RATE, lambda t, a: t - a, "no minimum"),
        (RATE, lambda t, a: -((t - a) ** 2), "no minimum"),
        (RATE, lambda t, a: np.exp(t - a), "no minimum"),
        (RATE, lambda t, a: np.log(t - a), "NaN"),
        (RATE, lambda t: t, "truth, action"),
        (jd.Cauchy(0, 1), lambda t, a: (t - a) ** 2, "does not exist"),
        (jd.InverseGamma(0.75, 1), "squared", "infinite mean"),
        (jd.Flat(), "absolute", "improper"),
    ],
)
def test_bad_losses(distribution, loss, words):
    with pytest.raises(JigoError, match=words):
        distribution.estimate(loss)


def test_bad_costs():
    for arguments, keywords in (((4, 1), {}), ((), {"under": 0, "over": 1})):
        with pytest.raises(JigoError, match="under"):
            jd.LinearLoss(*arguments, **keywords)


def test_an_exception_reaches_its_author():
    with pytest.raises(KeyError, match="price"):
        RATE.estimate(lambda t, a: {}["price"])
