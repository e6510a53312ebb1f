import numpy as np
import pytest
from scipy import optimize, stats

import jigo as jg


def chance(x, n):
    return jg.prior_from_past({"x": x, "n": n}, successes="x", trials="n")


def rate(x, t):
    return jg.prior_from_past({"x": x, "t": t}, events="x", exposure="t")


def effect(y, se):
    return jg.prior_from_past({"y": y, "se": se}, value="y", se="se")


def test_many_noisy_results_give_back_their_population():
    # Noise doubles each variance, so raw results would be 41% too wide. The sd's own error is about 2%.
    rng, count = np.random.default_rng(0), 5000
    cases = [
        (chance(rng.binomial(50, rng.beta(5, 45, count)), 50), jg.Beta, stats.beta(5, 45)),
        (rate(rng.poisson(3 * rng.gamma(6, 1 / 3, count)), 3), jg.Gamma, stats.gamma(6, scale=1 / 3)),
        (effect(rng.normal(rng.normal(7, 2, count), 2), 2), jg.Normal, stats.norm(7, 2)),
    ]
    for found, family, population in cases:
        assert type(found) is family
        assert found.mean() == pytest.approx(population.mean(), abs=4 * population.std() * np.sqrt(2 / count))
        assert found.sd() == pytest.approx(population.std(), rel=0.08)


def test_few_results_against_a_direct_integral():
    y, se = np.array([1.0, 4.0, 10.0]), 2.0
    unit = np.sqrt(se**2 + y.var())
    tau = unit * np.tan(np.pi / 2 * (np.arange(4000) + 0.5) / 4000)  # equally likely under the HalfCauchy
    noise = se**2 + tau**2
    of_mean = 1 / (3 / noise + 1 / (100 * unit) ** 2)
    weights = np.sqrt(of_mean) * noise**-1.5 * np.exp(-1.5 * y.var() / noise)
    margin = optimize.brentq(
        lambda x: np.average(stats.norm.sf(x, 0, np.sqrt(of_mean + tau**2)), weights=weights) - 0.05, 0, 100
    )
    assert effect(y, se).interval(0.9) == pytest.approx((5 - margin, 5 + margin), abs=0.02 * margin)


def test_results_that_agree_leave_at_least_the_doubt_about_their_mean():
    assert 1 < chance([100] * 10, 1000).sd() / np.sqrt(0.1 * 0.9 / 10_000) < 3
    assert 1 < effect([5, 5], 1).sd() / np.sqrt(1 / 2) < 3


def test_no_successes_and_no_failures():
    none, every = chance([0, 0], 1e6), chance([1e6, 1e6], 1e6)
    assert 1 / 2e6 < none.quantile(0.95) < 5 / 2e6  # the rule of three gives 3 / trials
    assert every == jg.Beta(none.b, none.a)


def test_rare_successes_are_like_events():
    beta, gamma = chance([1, 3, 2], 1e6), rate([1, 3, 2], 1e6)
    assert beta.interval(0.9) == pytest.approx(gamma.interval(0.9), rel=0.05)
    assert beta.mean() == pytest.approx(2e-6, rel=0.2)


def test_units_do_not_matter():
    small, large = effect([1, 4], [1, 2]), effect([7e12 + 1e9, 7e12 + 4e9], [1e9, 2e9])
    assert ((large.mean() - 7e12) / 1e9, large.sd() / 1e9) == pytest.approx((small.mean(), small.sd()))
    days, seconds = rate([3, 9, 0], [2, 3, 0]), rate([3, 9], [2 * 86400, 3 * 86400])
    assert (seconds.shape, seconds.rate / 86400) == pytest.approx((days.shape, days.rate))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: chance([3], [20]), "takes two"),
        (lambda: chance([3, 30], [20, 20]), "In row 1"),
        (lambda: chance([0.1, 0.2], [20, 20]), "whole number"),
        (lambda: chance([3, None], [20, 20]), "row 1"),
        (lambda: rate([3, 1], [2, 0]), "exposure above 0"),
        (lambda: effect([3, 1], [2, 0]), "positive"),
        (lambda: jg.prior_from_past({"x": [1, 2]}, successes="x"), "one pair"),
        (lambda: jg.prior_from_past({"x": [1, 2]}, successes="x", trials="n"), "no column 'n'"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(jg.JigoError, match=words):
        call()
