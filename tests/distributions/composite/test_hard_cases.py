"""Composites in far tails, narrow windows, gaps and heavy tails."""

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

from jigo import distributions as jd, expr as ex
from jigo.compiler import compile_kernel
from jigo.errors import JigoError

STANDARD = jd.Normal(0, 1)
APART = jd.Mixture([0.5, 0.5], [jd.Uniform(0, 1), jd.Uniform(3, 5)])


def normal_window(lower, upper):
    """The probability, mean and variance of a standard Normal between two bounds."""
    with mp.workdps(120):
        a, b = mp.mpf(lower), mp.mpf(upper)
        mass = mp.ncdf(b) - mp.ncdf(a) if a < 0 else mp.ncdf(-a) - mp.ncdf(-b)
        mean = (mp.npdf(a) - mp.npdf(b)) / mass
        return mass, mean, 1 + (a * mp.npdf(a) - b * mp.npdf(b)) / mass - mean**2


@pytest.mark.parametrize(
    ("lower", "upper"),
    [(45, 46.5), (-46.5, -45), (256, 1e4), (0, 1e-13), (-1e-9, 2e-9), (2, 2 + 1e-7), (2, 2.0001), (60, 60 + 1e-6)],
)
def test_normal_windows(lower, upper):
    d = jd.Truncated(STANDARD, lower=lower, upper=upper)
    mass, mean, variance = normal_window(lower, upper)
    assert d.logpdf(lower) == pytest.approx(mp.log(mp.npdf(lower) / mass), rel=1e-10)
    assert_allclose([d.mean(), d.variance()], [float(mean), float(variance)], rtol=1e-8)
    for level in (0.01, 0.9):
        assert float(normal_window(lower, d.quantile(level))[0] / mass) == pytest.approx(level, rel=1e-6)
    draws = d.sample(500, seed=1)
    assert abs(draws.mean() - mean) < 5 * mp.sqrt(variance / 500)

    # The slope of the log density in the Normal's mean is x − E[X].
    mu = ex.unknown("mu")
    value = jd.Truncated(jd.Normal(mu, 1), lower=lower, upper=upper).log_density(ex.known(lower))
    assert ex.evaluate(ex.gradient(value, [mu])[0], {mu: np.zeros(1)})[0] == pytest.approx(lower - mean, abs=1e-8)
    assert compile_kernel(value, [mu])(np.zeros(1))[1][0] == pytest.approx(lower - mean, abs=1e-8)


def test_far_variance():
    d = jd.Truncated(jd.Normal(-16, 0.0625), lower=0)
    assert_allclose([d.mean(), d.variance()], [0.00024413317498777308, 5.959918850095971e-08], rtol=1e-9)
    assert d.mode() == 0


def test_a_tiny_quantile_next_to_a_bound():
    assert jd.Truncated(STANDARD, lower=0).quantile(1e-30) == pytest.approx(1e-30 * np.sqrt(np.pi / 2), 1e-9, abs=0)


def test_a_valley_between_components():
    d = jd.Truncated(jd.Mixture([0.5, 0.5], [STANDARD, jd.Normal(100, 1)]), lower=40, upper=60)
    assert d.logpdf(40) == pytest.approx(mp.log(mp.npdf(40) / normal_window(40, 60)[0] / 2), rel=1e-11)
    assert d.mean() == pytest.approx(50, rel=1e-11)


def test_a_quantile_between_distant_components():
    d = jd.Mixture([0.5, 0.5], [STANDARD, jd.Normal([5, 20, 100], [1, 3, 1])])
    assert_allclose(d.median(), [2.5, 5, 50], rtol=1e-10)
    d = jd.Mixture([0.9, 0.1], [STANDARD, jd.Normal(40, 1)])
    balanced = optimize.brentq(lambda x: np.log(9) + stats.norm.logsf(x) - stats.norm.logcdf(x - 40), 0, 40)
    assert d.quantile(0.9) == pytest.approx(balanced, rel=1e-10)


def test_an_empty_batch():
    assert jd.Truncated(jd.Normal([], 1), lower=0).mean().shape == (0,)
    assert jd.Hurdle(jd.Poisson([]), zero=0.5).sample(3).shape == (3, 0)


def test_heavy_tails_have_no_finite_moments():
    right, left = jd.Truncated(jd.Cauchy(0, 1), lower=0), jd.Truncated(jd.Cauchy(0, 1), upper=3)
    assert (right.mean(), right.variance(), left.mean(), left.sd()) == (np.inf, np.inf, -np.inf, np.inf)
    assert jd.Censored(jd.Pareto(1.5, 1), lower=2).variance() == np.inf
    assert jd.Truncated(jd.Cauchy(0, 1), lower=0, upper=1e30).mean() == pytest.approx(np.log(1e60) / np.pi)
    assert jd.Mixture([1, 0], [STANDARD, jd.Cauchy(0, 1)]).variance() == 1
    for undefined in (jd.Mixture([0.5, 0.5], [right, left]), jd.Mixture([0.99, 0.01], [STANDARD, jd.Cauchy(0, 1)])):
        with pytest.raises(JigoError, match="no mean"):
            undefined.mean()


def test_moments_that_barely_exist():
    assert jd.Truncated(jd.Pareto(1.001, 1), lower=5).mean() == pytest.approx(5 * 1001, rel=1e-9)
    assert jd.Truncated(jd.StudentT(2.001, 0, 1), lower=0).variance() == pytest.approx(
        2001 - float(4 * 2.001 / mp.pi * (mp.gamma(1.5005) / mp.gamma(1.0005) / 1.001) ** 2), rel=1e-8
    )


def test_poles_at_an_end():
    mean = mp.gammainc(1.001, 0, 2) / mp.gammainc(0.001, 0, 2)
    assert jd.Truncated(jd.Gamma(0.001, rate=1), upper=2).mean() == pytest.approx(mean, rel=1e-9)
    mean = mp.betainc(1.3, 0.05, 0.2, 1) / mp.betainc(0.3, 0.05, 0.2, 1)
    assert jd.Truncated(jd.Beta(0.3, 0.05), lower=0.2).mean() == pytest.approx(mean, rel=1e-9)


def test_bounds_of_counts_are_inclusive():
    d = jd.Truncated(jd.Poisson(4.5), lower=3, upper=8)
    assert d.logpdf(3) == pytest.approx(-1.5389382063056152, rel=1e-12)
    assert_array_equal(jd.Truncated(jd.Poisson(4.5), lower=2.2, upper=8.9).pdf(range(11)), d.pdf(range(11)))
    assert jd.Truncated(jd.Poisson(4.5), lower=300, upper=300).logpdf(300) == 0


def test_moments_of_wide_counts():
    d = jd.Truncated(jd.DiscreteUniform(0, 1e12), lower=5, upper=1e9 + 4)
    assert_allclose([d.mean(), d.variance()], [5e8 + 4.5, (1e18 - 1) / 12], rtol=1e-9)
    # The geometric distribution has no memory.
    for mean in (30, 300, 1e7):
        d = jd.Truncated(jd.NegativeBinomial(mean=mean, dispersion=1), lower=40)
        assert_allclose([d.mean(), d.variance()], [40 + mean, mean + mean**2], rtol=1e-9)
    x = np.arange(3, 2001)
    chances = stats.betabinom(2000, 0.4, 0.3).pmf(x)
    mean = jd.Truncated(jd.BetaBinomial(2000, 0.4, 0.3), lower=3).mean()
    assert mean == pytest.approx(x @ chances / chances.sum(), rel=1e-9)


def test_flat():
    half_line = jd.Truncated(jd.Flat(), lower=0)
    assert not half_line.proper
    assert_array_equal(half_line.logpdf([-1, 0, 1e9]), [-np.inf, 0, 0])
    closed = jd.Truncated(half_line, upper=4)
    assert (closed.pdf(1), closed.cdf(1), closed.mean()) == pytest.approx((0.25, 0.25, 2))


def test_components_with_a_gap():
    assert_allclose(APART.pdf([0.5, 2, 4]), [0.5, 0, 0.25])
    assert_array_equal(APART.contains(np.array([0.5, 2, 4])), [True, False, True])
    assert_allclose(APART.quantile([0.25, 0.5, 0.75]), [0.5, 1, 4])
    assert (APART.mean(), APART.variance()) == pytest.approx((2.25, 1 / 6 + 49 / 6 - 2.25**2))


def test_impossible_components_keep_nan_out_of_gradients():
    width, rows = ex.unknown("width"), ex.Axis("row", 3)
    parts = [jd.Uniform(start, start + width) for start in (0, 2, 4)]
    d = jd.Mixture([0.2, 0.3, 0.5, 0], [*parts, jd.Normal(width, 1)])
    d.axis = ex.Axis("component", 4)
    d.given["weights"] = ex.known(d.weights, [d.axis])
    value = ex.total(d.log_density(ex.known([0.1, 2.1, 4.1], [rows])), rows)
    assert ex.evaluate(ex.gradient(value, [width])[0], {width: np.array([0.5])})[0] == pytest.approx(-6)
    assert compile_kernel(value, [width])(np.array([0.5]))[1][0] == pytest.approx(-6)


def test_an_atom_outweighs_any_density():
    d = jd.Mixture([0.4, 0.6], [jd.Censored(STANDARD, upper=0), STANDARD])
    assert (d.pdf(0), d.cdf(0), d.quantile(0.6)) == pytest.approx((0.2, 0.7, 0))
    spiked = jd.ZeroInflated(STANDARD, zero=0.6)
    assert (spiked.pdf(0), spiked.mode(), spiked.quantile(0.21), spiked.variance()) == pytest.approx((0.6, 0, 0, 0.4))
    assert jd.Truncated(spiked, lower=0).pdf(0) == pytest.approx(0.75)
    assert jd.Hurdle(jd.Censored(STANDARD, lower=0), zero=0.1).pdf(1) == pytest.approx(1.8 * stats.norm.pdf(1))


def test_extra_zeros():
    counts = stats.poisson(2).pmf([0, 1, 5])
    assert_allclose(jd.ZeroInflated(jd.Poisson(2), zero=0.3).pdf([0, 1, 5]), [0.3, 0, 0] + 0.7 * counts)
    assert_allclose(jd.Hurdle(jd.Poisson(2), zero=0.3).pdf([0, 1, 5]), [0.3, *(0.7 * counts[1:] / (1 - counts[0]))])
    assert jd.Hurdle(jd.Poisson(log_rate=-800), zero=0.3).pdf(1) == pytest.approx(0.7)
    assert jd.Hurdle(jd.Poisson(1e-12), zero=0).variance() == pytest.approx(5e-13, rel=1e-9, abs=0)


def test_modes_of_mixtures():
    d = jd.Mixture([0.45, 0.55], [STANDARD, jd.Normal(1.5, 1)])
    peak = optimize.brentq(lambda x: 0.45 * x * stats.norm.pdf(x) + 0.55 * (x - 1.5) * stats.norm.pdf(x - 1.5), 0, 2)
    assert d.mode() == pytest.approx(peak, rel=1e-6)
    assert jd.Mixture([0.999, 0.001], [STANDARD, jd.Normal(30, 1e-5)]).mode() == pytest.approx(30)
    counts = jd.Mixture([0.5, 0.5], [jd.Poisson(400), jd.Poisson(430)])
    assert counts.mode() == stats.poisson([[400], [430]]).pmf(range(600)).sum(axis=0).argmax()
    for tied in (APART, jd.Mixture([0.5, 0.5], [STANDARD, jd.Normal(9, 1)]), jd.Censored(STANDARD, upper=2)):
        with pytest.raises(JigoError, match="no single mode"):
            tied.mode()


def test_large_batches():
    rng = np.random.default_rng(1)
    w, mean = rng.random(2000), rng.normal(size=2000)
    d = jd.Mixture(np.stack([w, 1 - w], axis=1), [jd.Normal(mean, 1), jd.Exponential(rate=2)])
    x = d.quantile(0.3)
    assert_allclose(w * stats.norm.cdf(x - mean) + (1 - w) * stats.expon.cdf(2 * x), 0.3)
    assert stats.kstest(d.cdf(d.sample(seed=rng)), "uniform").pvalue > 1e-6
    truncated = jd.Truncated(jd.Normal(mean, 1), lower=0)
    assert_allclose(truncated.mean(), mean + stats.norm.pdf(mean) / stats.norm.cdf(mean), rtol=1e-10)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: jd.Mixture([0.5, 0.4], [STANDARD, STANDARD]), "sum to 1"),
        (lambda: jd.Mixture([0.5, 0.25, 0.25], [STANDARD, STANDARD]), "3 weights and 2 components"),
        (lambda: jd.Mixture([0.5, 0.5], [STANDARD, jd.Poisson(1)]), "all discrete or all continuous"),
        (lambda: jd.Mixture([0.5, 0.5], STANDARD), "list of distributions"),
        (lambda: jd.Mixture([0.5, 0.5], [STANDARD, jd.Flat()]), "improper"),
        (lambda: jd.Truncated(jd.Dirichlet([1, 1]), lower=0), "one number"),
        (lambda: jd.Truncated(jd.Categorical({"a": 0.5, "b": 0.5}), lower=0), "list, not a dict"),
        (lambda: jd.Truncated(STANDARD, lower=1, upper=1), "less than upper"),
        (lambda: jd.Truncated(jd.Beta(2, 2), lower=1), "some probability"),
        (lambda: jd.Truncated(APART, lower=1.5, upper=2.5), "some probability"),
        (lambda: jd.Truncated(jd.Poisson(2), lower=1.2, upper=1.8), "some probability"),
        (lambda: jd.Truncated(jd.Flat(), lower=0).mean(), "improper"),
        (lambda: jd.Censored(STANDARD, lower=2, upper=1), "less than upper"),
        (lambda: jd.Censored(jd.Poisson(2), upper=2.5), "whole numbers"),
        (lambda: jd.ZeroInflated(jd.Poisson(2), 0.3), "zero="),
        (lambda: jd.Hurdle(STANDARD, zero=0.3), "no negative values"),
        (lambda: jd.Hurdle(jd.Poisson(0), zero=0.3), "above 0"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(JigoError, match=words):
        call()
