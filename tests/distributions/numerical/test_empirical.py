"""Laws from draws."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jigo import distributions as jd
from jigo.distributions.numerical.empirical import Empirical
from jigo.errors import JigoError

SHAPE = (4000, 100)


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def test_agrees_with_numpy(rng):
    draws = rng.normal(size=(501, 3, 4))
    distribution = Empirical(draws)
    assert_allclose(distribution.mean(), draws.mean(0))
    assert_allclose(distribution.sd(), draws.std(0, ddof=1))
    assert_allclose(distribution.interval(0.9), np.quantile(draws, [0.05, 0.95], axis=0))
    assert_allclose(distribution.sf(0.3), (draws > 0.3).mean(0))
    assert_allclose(distribution.expectation(lambda x: x**2 * np.arange(4)), (draws**2 * np.arange(4)).mean(0))
    assert distribution[1, 2].median() == np.median(draws[:, 1, 2])
    assert np.isin(distribution[0].sample(5, seed=1), draws[:, 0]).all()
    assert np.shape(distribution.hpd()) == (3, 4, 1, 2)


def test_counts():
    distribution = Empirical([0] * 4 + [1] * 1 + [5] * 3 + [6] * 2, lower=0, discrete=True)
    assert_array_equal(distribution.quantile([0.4, 0.41, 0.5, 0.51]), [0, 1, 1, 5])
    assert (distribution.mode(), distribution.pdf(5), distribution.cdf(5.5)) == pytest.approx((0, 0.3, 0.8))
    assert distribution.hpd(0.9) == [(0, 0), (5, 6)]
    assert distribution.estimate(lambda truth, action: (truth - action) ** 2) == 3


def test_labels():
    distribution = Empirical([0, 2, 2, 2, 1], labels=["low", "mid", "high"])
    assert (distribution.mode(), distribution.quantile(0.3), distribution.pdf("high")) == (
        "high",
        "mid",
        pytest.approx(0.6),
    )
    assert distribution.estimate(lambda truth, action: (truth != action) * (9 if truth == "low" else 1)) == "low"
    with pytest.raises(JigoError, match="not numbers"):
        distribution.mean()
    years = Empirical([0, 0, 0, 1], labels=[1900, 1890])
    assert (years.mean(), years.cdf(1895), years.quantile(0.2)) == pytest.approx((1897.5, 0.25, 1890))


def test_nan_draws_are_refused():
    for method in ("mean", "median"):
        with pytest.raises(JigoError, match="NaN"):
            getattr(Empirical([1, np.nan, 2]), method)()


def test_moments_that_do_not_exist(rng):
    with pytest.raises(JigoError, match="no mean"):
        Empirical(rng.normal(size=SHAPE) / rng.normal(size=SHAPE)).mean()
    assert np.mean(Empirical(-np.abs(rng.standard_cauchy(SHAPE)), upper=0).mean() == -np.inf) > 0.93
    heavy = Empirical(rng.standard_t(1.5, SHAPE))
    assert np.mean(heavy.sd() == np.inf) > 0.93
    assert np.mean(heavy.expectation(np.square) == np.inf) > 0.93
    assert np.isfinite(heavy.expectation(np.arctan)).all()


def test_moments_that_exist(rng):
    normal = rng.normal(size=SHAPE)
    for draws in (
        normal,
        np.exp(1.5 * normal),
        rng.standard_t(3, SHAPE),
        rng.gamma(0.05, size=SHAPE),
        rng.poisson(0.01, SHAPE),
    ):
        assert np.isfinite(Empirical(draws).variance()).all()
    assert np.isfinite(Empirical(rng.standard_cauchy(SHAPE), -1e30, 1e30).variance()).all()


def test_modes(rng):
    assert np.mean(Empirical(rng.exponential(size=SHAPE), lower=0).mode() == 0) > 0.9
    assert Empirical(rng.gamma(5, size=SHAPE), lower=0).mode().mean() == pytest.approx(4, abs=0.15)
    assert Empirical(
        jd.Mixture([0.7, 0.3], [jd.Normal(0, 5), jd.Normal(40, 0.5)]).sample(4000, seed=1)
    ).mode() == pytest.approx(40, abs=0.3)
    assert Empirical(np.full(50, 2.0)).mode() == 2


def test_one_mode_gives_one_piece(rng):
    for draws in (rng.normal(size=SHAPE), rng.standard_cauchy(SHAPE), rng.lognormal(0, 2, SHAPE), rng.random(SHAPE)):
        regions = np.array(Empirical(draws).hpd(0.9))
        assert regions.shape == (100, 1, 2)
        assert_array_equal(((regions[:, 0, 0] <= draws) & (draws <= regions[:, 0, 1])).sum(0), 3600)


@pytest.mark.parametrize(
    ("family", "error"),
    [
        (jd.Exponential(rate=1), 0.07),
        (jd.Beta(0.3, 0.4), 0.07),
        (jd.Mixture([0.4, 0.6], [jd.Beta(10, 34), jd.Beta(32, 12)]), 0.02),
        (jd.Mixture([0.3, 0.3, 0.4], [jd.Normal(-8, 1), jd.Normal(0, 1), jd.Normal(8, 1)]), 0.2),
        (jd.ZeroInflated(jd.Gamma(9, rate=1), zero=0.3), 0.4),
    ],
    ids=repr,
)
def test_regions_match_the_exact_ones(family, error):
    found, exact = (
        np.array(Empirical(family.sample(40_000, seed=2), *family.support()).hpd(0.8)),
        np.array(family.hpd(0.8)),
    )
    assert_allclose(found, exact, atol=error)
    assert_array_equal(np.isin(found, family.support()), np.isin(exact, family.support()))
