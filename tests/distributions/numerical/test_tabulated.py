"""Tabulated distributions, against SciPy's."""

import pickle

import numpy as np
import pytest
from scipy import special, stats

from jigo.distributions.numerical.tabulated import Tabulated
from jigo.errors import JigoError
from jigo.numerics.quadrature import integrate, integrate_each

TAILS = np.array([0.45, 0.1, 1e-3, 1e-7, 1e-12])


def tabulated(f):
    return Tabulated(integrate(lambda points: f(points[:, 0]) + 7, np.zeros(1)).marginal())


@pytest.mark.parametrize(
    "exact",
    [stats.norm(3, 0.01), stats.loggamma(0.3), stats.t(2.5, 1), stats.logistic(-5, 40), stats.laplace(0.3)],
    ids=lambda each: each.dist.name,
)
def test_every_question(exact):
    d = tabulated(exact.logpdf)
    low, high = exact.ppf(TAILS), exact.isf(TAILS)
    np.testing.assert_allclose(d.cdf(low), exact.cdf(low), rtol=1e-8)
    np.testing.assert_allclose(d.sf(high), exact.sf(high), rtol=1e-8)
    np.testing.assert_allclose(d.cdf(high), exact.cdf(high), rtol=1e-9)
    np.testing.assert_allclose(d.logpdf([low, high]), exact.logpdf([low, high]), rtol=0, atol=1e-7)
    np.testing.assert_allclose(exact.cdf(d.quantile(TAILS)), TAILS, rtol=1e-8)
    np.testing.assert_allclose(exact.sf(d.isf(TAILS)), TAILS, rtol=1e-8)
    assert d.mean() == pytest.approx(exact.mean(), abs=1e-8 * exact.std())
    assert d.variance() == pytest.approx(exact.var(), rel=1e-7)
    assert stats.kstest(d.sample(20_000, seed=1), exact.cdf).pvalue > 1e-4
    assert pickle.loads(pickle.dumps(d)) == d


def test_modes():
    assert tabulated(lambda z: 3 * z - np.exp(z)).mode() == pytest.approx(np.log(3), abs=1e-8)
    assert tabulated(lambda z: -np.abs(z - 0.3)).mode() == pytest.approx(0.3, abs=1e-4)
    with pytest.raises(JigoError, match="no single mode"):
        tabulated(stats.uniform(-1, 3).logpdf).mode()


def test_heavy_tails_have_no_moments():
    with pytest.raises(JigoError, match="no mean"):
        tabulated(stats.cauchy.logpdf).mean()
    assert tabulated(stats.t(2).logpdf).variance() == np.inf
    assert tabulated(stats.pareto(1).logpdf).mean() == np.inf


def test_edges_end_the_support():
    d = tabulated(stats.beta(1, 3, 2, 5).logpdf)
    assert d.support() == pytest.approx((2, 7), abs=1e-3)
    assert (d.cdf(1.9), d.sf(7.1), d.pdf(8)) == (0, 0, 0)
    x = np.array([2.001, 4, 6.99])
    np.testing.assert_allclose(d.sf(x), ((7 - x) / 5) ** 3, rtol=1e-8)


def test_tails_go_on_beyond_overflow():
    d = tabulated(lambda z: z - np.log1p(np.exp(2 * z)))  # a half-Cauchy on the log scale
    far = np.array([100, 500, 1e4])
    np.testing.assert_allclose(d.logpdf([far, -far]), [np.log(2 / np.pi) - far] * 2, rtol=1e-9)
    np.testing.assert_allclose(d.log_sf(far), np.log(2 / np.pi) - far, rtol=1e-9)


def test_a_plate_is_a_batch():
    shapes = np.array([0.1, 1.5, 2.5, 400])
    d = Tabulated(integrate_each(lambda z: -shapes * z - np.exp(-z), np.zeros(4)).marginal())  # inverse Gammas
    assert d.batch_shape == (4,)
    np.testing.assert_allclose(d.mean(), -special.digamma(shapes), rtol=1e-8)
    np.testing.assert_allclose(d.isf(TAILS[:, None]), -stats.loggamma(shapes).ppf(TAILS[:, None]), rtol=1e-7)
    assert d[2].variance() == pytest.approx(special.polygamma(1, 2.5), rel=1e-8)
    assert d[1:3].sample(5, seed=1).shape == (5, 2)
    assert d[1] != d[2]
