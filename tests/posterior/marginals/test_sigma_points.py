"""Quantiles of many rows, against SciPy's mixture over every draw of the unknowns."""

import arviz_stats
import numpy as np
import pytest
from scipy import special, stats

import jigo as jg
from jigo.posterior.marginals import sigma_points

ROWS = 600
LEVELS = np.array([0.002, 0.025, 0.3, 0.9])
# Each family in jigo and in SciPy, by its predictor and a positive parameter.
FAMILIES = {
    "t": (lambda m, s: jg.StudentT(4, m, s), lambda m, s: stats.t(4, m, s)),
    "laplace": (lambda m, s: jg.Laplace(m, s), lambda m, s: stats.laplace(m, s)),
    "weibull": (lambda m, s: jg.Weibull(s, jg.exp(m)), lambda m, s: stats.weibull_min(s, scale=np.exp(m))),
    "counts": (
        lambda m, s: jg.NegativeBinomial(mean=jg.exp(m), dispersion=s),
        lambda m, s: stats.nbinom(s, s / (s + np.exp(m))),
    ),
    "binomial": (lambda m, s: jg.Binomial(9, logit=m), lambda m, s: stats.binom(9, special.expit(m))),
}


def fitted(name, rows):
    ours, theirs = FAMILIES[name]

    @jg.model
    def line(x, y):
        a, b = jg.prior("a", jg.Normal(0, 2)), jg.prior("b", jg.Normal(0, 2))
        jg.observe(y, ours(a + b * x, jg.prior("s", jg.LogNormal(0.5, 0.5))))

    x = np.linspace(-1, 1, rows)
    post = jg.fit(line, {"x": x, "y": theirs(1 + x / 2, 2).rvs(random_state=0)}, seed=0, method="nuts")
    a, b, s = (post[each].draws.reshape(-1, 1) for each in "abs")
    return post, lambda x: theirs(a + b * x, s)


def is_drawn(y):
    return bool(y.marginals.graph.sources[y.marginals.value.expr].draws)


def errors(exact, found, level):
    """How far the mixture's cdf misses the level at a quantile, in standard errors of counting drawn values."""
    at = exact.cdf(found)
    below = exact.cdf(np.nextafter(found, -np.inf) if hasattr(exact, "pdf") else found - 1)
    return np.maximum(level - at.mean(0), below.mean(0) - level) / np.sqrt(level * (1 - level) / len(at))


@pytest.mark.parametrize("name", FAMILIES)
def test_nodes_are_closer_than_drawn_noise_and_far_rows_are_drawn(name):
    post, exact = fitted(name, 150)
    x = np.linspace(0, 3, ROWS) ** 3
    y = post.predict({"x": x}, seed=0)["y"]
    is_served, some = y.marginals.by_nodes[1][::20], exact(x[::20])
    assert is_served[0]
    assert 3 < is_served.sum() < len(is_served)
    for level, found in zip(LEVELS, y.quantile(LEVELS), strict=True):
        assert errors(some, found[::20], level)[is_served].max() < 0.5
        assert errors(some, found[::20], level).max() < 5
    assert np.allclose(y.interval(0.8), y.quantile([0.1, 0.9]), rtol=1e-3, atol=1e-3)
    assert np.array_equal(y.median(), y.quantile(0.5))


def test_a_printed_summary_draws_only_the_rows_that_it_shows():
    post, exact = fitted("t", 150)
    x = np.linspace(0, 1, ROWS)
    y = post.predict({"x": x}, seed=0)["y"]
    assert "y[599]" in str(y) and not is_drawn(y)
    few, some = y.marginals.few(([597, 2],)), exact(x[[597, 2]])
    assert few.mean() == pytest.approx(some.mean().mean(0))
    assert errors(some, few.quantile(0.9), 0.9).max() < 5


def test_a_rare_far_part_of_the_posterior_is_not_smoothed_away():
    @jg.model
    def spiked(x, y):
        jump = jg.prior("jump", jg.Bernoulli(0.02), per=jg.rows)
        jg.observe(y, jg.Laplace(jg.prior("a", jg.Normal(0, 1)) + 2 * jg.prior("b", jg.Normal(0, 1)) * x * jump, 0.1))

    post = jg.fit(spiked, {"x": np.zeros(30), "y": np.linspace(-0.2, 0.2, 30)}, seed=0)
    upper = post.predict({"x": np.ones(ROWS)}, seed=0)["y"].quantile(0.995)
    assert np.mean(upper) == pytest.approx(2 * stats.norm.isf(0.25), rel=0.1)


@pytest.mark.parametrize("name", ["t", "laplace", "weibull"])
def test_moments_need_no_noise(name):
    post, exact = fitted(name, 150)
    x = np.array([-1.0, 0.5])
    y, (means, variances) = post.predict({"x": x})["y"], exact(x).stats()
    assert y.mean() == pytest.approx(means.mean(0), rel=1e-9)
    assert y.variance() == pytest.approx(means.var(0, ddof=1) + variances.mean(0), rel=1e-9)


def test_a_bad_probability_is_refused():
    @jg.model
    def loose(x, y):
        b = jg.prior("b", jg.Normal(0, 0.1))
        jg.observe(y, jg.Laplace(0, 1 + b * x + b * b))

    post = jg.fit(loose, {"x": np.linspace(0, 1, 20), "y": np.linspace(-2, 2, 20)}, seed=0, method="nuts")
    with pytest.raises(jg.JigoError, match="strictly between"):
        post.predict({"x": np.zeros(ROWS) + 0.1})["y"].interval(95)


def test_moments_with_extra_zeros_need_no_noise():
    @jg.model
    def sales(y):
        rate = jg.prior("rate", jg.LogNormal(0, 1))
        jg.observe(y, jg.ZeroInflated(jg.Poisson(rate), zero=jg.prior("zero", jg.Beta(2, 2))))

    post = jg.fit(sales, {"y": [0, 0, 3, 5, 0, 2, 4]}, seed=0, method="nuts")
    rate, zero, y = post["rate"].draws, post["zero"].draws, post.predict()["y"]
    mean, square = ((1 - zero) * rate).mean(), ((1 - zero) * (rate + rate**2)).mean()
    assert y.mean() == pytest.approx(mean, rel=1e-9)
    assert y.variance() == pytest.approx(square - mean**2, rel=1e-3)  # draws have a divisor of n − 1


def test_the_printed_rows_have_the_intervals_that_are_asked_for():
    @jg.model
    def robust(x, y):
        jg.observe(y, jg.StudentT(4, jg.prior("b", jg.Normal(0, 1)) * x, 1))

    x = np.linspace(-1, 1, ROWS)
    y = jg.fit(robust, {"x": x, "y": np.sin(99 * x)}, seed=0, method="nuts").predict({"x": x})["y"]
    assert np.array(y.marginals.few(([0, 1],)).interval(0.95)) == pytest.approx(np.array(y.interval())[:, :2], abs=1e-3)


def test_moments_of_a_mixture_need_no_noise():
    @jg.model
    def outliers(y):
        mu, w = jg.prior("mu", jg.Normal(0, 2)), jg.prior("w", jg.Beta(8, 2))
        jg.observe(y, jg.Mixture([w, 1 - w], [jg.Normal(mu, 1), jg.Laplace(mu + 3, 2)]))

    post = jg.fit(outliers, {"y": [0.1, -0.5, 0.8, 6, 0.3]}, seed=0, method="nuts")
    mu, w, y = post["mu"].draws, post["w"].draws, post.predict()["y"]
    mean = (w * mu + (1 - w) * (mu + 3)).mean()
    square = (w * (mu**2 + 1) + (1 - w) * ((mu + 3) ** 2 + 8)).mean()
    assert y.mean() == pytest.approx(mean, rel=1e-9)
    assert y.variance() == pytest.approx(square - mean**2, rel=1e-3)  # draws have a divisor of n − 1


def test_the_error_of_a_long_summary_is_that_of_the_mean_that_it_reports():
    post, exact = fitted("t", 150)
    x = np.linspace(0, 1, ROWS)
    y = post.predict({"x": x}, seed=0)["y"]
    means = exact(x[::100]).mean().reshape(4, -1, 6)
    expected = [float(arviz_stats.mcse(means[..., row], method="mean")) for row in range(6)]
    assert y.summary().to_dict()["mcse"][::100] == pytest.approx(expected, rel=1e-6)
    assert not is_drawn(y)


def test_affine_rows_take_their_moments_from_the_coefficients(monkeypatch):
    post, exact = fitted("t", 150)
    x = np.linspace(0, 3, ROWS) ** 3
    quick = post.predict({"x": x}, seed=0)["y"]
    assert quick.mean() == pytest.approx(exact(x).args[1].mean(0))
    nodes, is_served = quick.marginals.by_nodes

    monkeypatch.setattr(sigma_points, "MOST_COEFFICIENTS", 0)
    drawn = post.predict({"x": x}, seed=0)["y"].marginals.by_nodes
    assert np.array_equal(is_served, drawn[1]) and nodes.quantile(0.9) == pytest.approx(drawn[0].quantile(0.9))
