"""Ordinary inputs at which floats or formulas easily go wrong. The long figures are from mpmath at 50 digits."""

import numpy as np
import pytest
from pytest import approx

import jigo as jg


def rate(prior, n, x):
    @jg.model
    def m(n, x):
        jg.observe(x, jg.Binomial(n, jg.prior("p", prior)))

    return jg.fit(m, {"n": n, "x": x}, seed=1)


def intensity(prior, exposure, events):
    @jg.model
    def m(exposure, events):
        jg.observe(events, jg.Poisson(exposure * jg.prior("rate", prior)))

    return jg.fit(m, {"exposure": exposure, "events": events}, seed=1)["rate"]


def arms(n, x):
    @jg.model
    def m(arm, n, x):
        jg.observe(x, jg.Binomial(n, jg.prior("p", jg.Beta(1, 1), per=arm)[arm]))

    return jg.fit(m, {"arm": ["A", "B"], "n": n, "x": x})["p"]


def regression(X, y, variances, shape):
    @jg.model
    def m(X, y):
        variance = jg.prior("variance", jg.InverseGamma(shape, 1))
        b = jg.prior("b", jg.Normal(0, variance=variance * variances), per=X.columns)
        jg.observe(y, jg.Normal(X @ b, variance=variance))

    return jg.fit(m, {"X": np.array(X, dtype=float), "y": np.array(y)})


TWO_HUMPS = jg.Mixture([0.4, 0.6], [jg.Beta(8, 32), jg.Beta(30, 10)])


@pytest.mark.parametrize(
    ("prior", "n", "x", "prob", "ends"),
    [
        (jg.Beta(0.5, 0.5), 37, 0, 0.95, [0, 0.05025386641186694]),
        (jg.Beta(0.4, 0.7), 0, 0, 0.8, [0, 0.48503314916424545, 0.8196877545909848, 1]),
        (TWO_HUMPS, 4, 2, 0.9, [0.13599082389874426, 0.30970352533735745, 0.6072277718523619, 0.8454522981627037]),
    ],
)
def test_regions_at_a_bound_and_in_pieces(prior, n, x, prob, ends):
    assert np.ravel(rate(prior, n, x)["p"].hpd(prob)) == approx(ends, rel=1e-7, abs=0)


def test_a_mode_where_the_density_is_infinite():
    assert rate(jg.Beta(0.5, 0.5), 19, 0)["p"].mode() == 0


def test_billions_of_trials():
    p = rate(jg.Beta(1, 1), 6_000_000_000, 2_400_000_123)["p"]
    assert p.interval() == approx((0.3999876246641565, 0.40001241646565366), rel=1e-10)
    p = arms([2_000_000_000, 3_000_000_000], [60_000_000, 90_017_000])
    assert jg.prob(p["B"] > p["A"]) == approx(0.8750615182280396, rel=1e-7)


def test_predictions_far_in_a_tail_and_near_the_binomial():
    far = rate(jg.Beta(0.5, 0.5), 400, 6).predict({"n": 100})["x"][0]
    assert far.sf(60) == approx(8.806817857408829e-45, rel=1e-8, abs=0)
    assert jg.prob(far > 60) == approx(8.806817857408829e-45, rel=1e-8, abs=0)
    near = rate(jg.Beta(1, 1), 10**13, 3 * 10**12).predict({"n": 100})["x"][0]
    assert near.cdf(25) == approx(0.1631301044673872, rel=1e-8)


def test_the_loss_of_a_clear_winner_is_tiny_but_not_0():
    p, loss = arms([4000, 4000], [200, 480]), approx(1.602705137332314e-33, rel=1e-6, abs=0)
    assert jg.decide(utility=p).evpi == loss
    assert jg.maximum(p["A"] - p["B"], 0).mean() == loss
    assert (
        jg.decide(loss={"A": jg.maximum(p["B"] - p["A"], 0), "B": jg.maximum(p["A"] - p["B"], 0)}).expected["B"] == loss
    )


def test_a_vague_prior_and_no_events():
    assert intensity(jg.Gamma(0.001, rate=0.001), 12, 0).interval() == approx(
        (0, 4.732315637716271e-13), rel=1e-8, abs=0
    )


def test_a_truncated_prior_is_not_taken_for_conjugate():
    assert intensity(jg.Truncated(jg.Gamma(2, rate=1), upper=1.5), 10, 30).mean() == approx(
        1.4174255073264186, rel=1e-7
    )


def test_draws_of_tiny_shares_stay_on_the_simplex():
    @jg.model
    def m():
        jg.prior("p", jg.Dirichlet([0.0004, 0.0006, 0.001]))

    draws = jg.fit(m, {}, draws=25_000, seed=1)["p"].draws.reshape(-1, 3)
    assert np.abs(draws.sum(1) - 1).max() < 1e-12
    assert draws.mean(0) == approx([0.2, 0.3, 0.5], abs=4 * 0.5 / 100_000**0.5)


def test_counts_are_matched_with_shares_by_label():
    @jg.model
    def m(counts):
        jg.observe(counts, jg.Multinomial(52, jg.prior("p", jg.Dirichlet({"low": 1, "medium": 2, "high": 5}))))

    p = jg.fit(m, {"counts": {"high": 3, "low": 40, "medium": 9}})["p"]
    assert [p[label].mean() for label in ("low", "medium", "high")] == approx([41 / 60, 11 / 60, 8 / 60], rel=1e-12)


def test_labels_that_look_like_numbers():
    @jg.model
    def m(group, y):
        jg.observe(y, jg.Normal(jg.prior("theta", jg.Normal(1, 3), per=group)[group], 2))

    theta = jg.fit(m, {"group": ["10", "2", "-1", "2", "10", "-3", "2"], "y": [9, 1.5, -4, 2.5, 11, 6, 0.5]})["theta"]
    assert [theta[each].mean() for each in ("-3", "-1", "2", "10")] == approx([58 / 13, -32 / 13, 89 / 62, 92 / 11])


COLUMN = [[1.2], [1.9], [3.4], [3.8], [5.3]]


def test_a_response_shaped_as_a_column_does_not_broadcast():
    @jg.model
    def m(mu, y):
        jg.observe(y, jg.Normal(mu, 0.5))

    data = {"mu": [1, 2, 3, 4, 5], "y": np.array(COLUMN)}
    assert jg.fit(m, data).log_predictive(data).joint == approx(-1.808956763223637, rel=1e-12)
    post = regression([[1, x] for x in range(1, 6)], COLUMN, [100, 100], 2)
    assert post["variance"].mean() == approx(0.3253252012206639, rel=1e-8)


def test_a_regression_on_timestamps():
    y = [20.1, 20.6, 20.9, 21.7, 22.0, 22.4, 23.2, 23.4]
    post = regression([[1, 1_750_000_000 + 10 * i] for i in range(8)], y, [1e20, 100], 1)
    assert post["b"].mean() == approx([-85207489.07034142, 0.04869000523068071], rel=1e-6)


def test_a_variance_with_no_mean():
    assert regression([[1]], [2.5], [10], 0.25)["variance"].mean() == np.inf
