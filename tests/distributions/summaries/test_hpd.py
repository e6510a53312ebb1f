"""Regions of highest density."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from jigo import distributions as jd
from jigo.errors import JigoError


@pytest.mark.parametrize("prob", [0.3, 0.95])
def test_every_family_gives_the_densest_region(d, prob):
    lower, upper = np.array(d.hpd(prob)).T
    assert d.support()[0] <= lower[0]
    assert upper[-1] <= d.support()[1]
    held = np.sum(d.cdf(upper) - d.cdf(np.nextafter(lower, -np.inf)))
    x = d.quantile(np.linspace(1e-4, 1 - 1e-4, 301))
    if not d.discrete:
        x = x[d.cdf(x) - d.cdf(np.nextafter(x, -np.inf)) < 1e-9]
    is_in = ((lower <= x[:, None]) & (x[:, None] <= upper)).any(1)
    assert d.pdf(x[is_in]).min(initial=np.inf) >= d.pdf(x[~is_in]).max(initial=0) * (1 - 1e-9)
    if d.discrete:
        assert held - d.pdf(np.r_[lower, upper]).min() < prob + 1e-12
    assert held >= prob - 1e-9 if d.discrete or np.all(lower == upper) else held == pytest.approx(prob, abs=1e-9)


def test_values_from_mpmath():
    assert jd.Beta(0.5, 37.5).hpd() == [(0, pytest.approx(0.05025386641186694, rel=1e-10))]
    assert_allclose(jd.Beta(0.4, 0.7).hpd(0.8), [[0, 0.48503314916424545], [0.8196877545909848, 1]], rtol=1e-9)
    weights = np.array([0.4, 0.6]) * special.beta([10, 32], [34, 12]) / special.beta([8, 30], [32, 10])
    two = jd.Mixture(weights / weights.sum(), [jd.Beta(10, 34), jd.Beta(32, 12)])
    expected = [[0.13599082389874426, 0.30970352533735745], [0.6072277718523619, 0.8454522981627037]]
    assert_allclose(two.hpd(0.9), expected, rtol=1e-9)


def test_a_batch_of_every_shape():
    a, b = np.exp(np.random.default_rng(3).uniform(-1, 8, (2, 40, 10)))
    a[0], b[0, :5], b[1, :2], a[1, :2] = 1, 1, 0.6, 0.5
    regions = jd.Beta(a, b).hpd(0.9)
    assert regions[0][0] == [pytest.approx((0.05, 0.95))]
    for i, j in np.ndindex(a.shape):
        ends = np.array(regions[i][j])
        assert np.diff(special.betainc(a[i, j], b[i, j], ends)).sum() == pytest.approx(0.9, abs=1e-8)
        inner = ends[(ends > 0) & (ends < 1)]
        if inner.max() < 1 - 1e-8:
            assert np.ptp(stats.beta.logpdf(inner, a[i, j], b[i, j])) < 1e-6


def test_flat_densities_and_far_spikes():
    assert_allclose(jd.Mixture([0.5, 0.5], [jd.Uniform(0, 1), jd.Uniform(2, 6)]).hpd(0.75), [(0, 1), (4, 6)])
    spiked = jd.Mixture([0.99, 0.01], [jd.Normal(0, 1), jd.Normal(1e4, 1e-3)]).hpd()
    assert_allclose(np.mean(spiked, axis=1), [0, 1e4], atol=1e-8)


def test_atoms_come_first():
    assert jd.Censored(jd.Normal(0, 1), lower=1).hpd(0.5) == [(1, 1)]
    half = special.ndtri(0.5 + (0.5 - special.ndtr(-2)) / 2)
    assert_allclose(jd.Censored(jd.Normal(0, 1), upper=2).hpd(0.5), [(-half, half), (2, 2)])


def test_counts_come_as_runs():
    assert jd.ZeroInflated(jd.Poisson(20), zero=0.3).hpd() == [(0, 0), (12, 28)]
    assert jd.Categorical({"a": 0.5, "b": 0.01, "c": 0.49}).hpd() == [("a", "a"), ("c", "c")]


def test_many_large_counts_match_a_full_listing():
    rates = np.geomspace(0.01, 1e6, 40)
    for rate, ((lower, upper),) in zip(rates, jd.Poisson(rates).hpd(), strict=True):
        k = np.arange(max(int(rate - 9 * rate**0.5), 0), rate + 9 * rate**0.5 + 9)
        order = np.argsort(-stats.poisson.pmf(k, rate))
        chosen = k[order[: np.searchsorted(np.cumsum(stats.poisson.pmf(k[order], rate)), 0.95) + 1]]
        assert (lower, upper) == (chosen.min(), chosen.max())


def test_trillions():
    assert_allclose(np.subtract(jd.Poisson(4e12).hpd(), 4e12), [2e6 * special.ndtri([0.025, 0.975])], atol=2)


@pytest.mark.parametrize("prob", [0, 1, 95, np.nan, "most"])
def test_a_bad_probability(prob):
    with pytest.raises(JigoError):
        jd.Normal(0, 1).hpd(prob)
