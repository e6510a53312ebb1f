"""Ordered unknowns whose priors differ, and categories whose number differs by row."""

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import jigo as jg
from jigo.distributions.rising import log_chance_of_rising


def test_the_chance_of_rising_against_formulas():
    rates = np.array([[3.0, 2, 0.5, 1], [1, 1, 1, 1]])
    expected = np.prod(rates / np.cumsum(rates[:, ::-1], 1)[:, ::-1], 1)
    assert log_chance_of_rising(jg.Exponential(rate=rates)) == approx(np.log(expected), abs=1e-6)
    assert log_chance_of_rising(jg.Normal([2, -1], [1, 0.1])) == approx(stats.norm.logcdf(-3 / 1.01**0.5), abs=1e-6)
    assert log_chance_of_rising(jg.Normal(np.zeros(12), 1)) == approx(-special.gammaln(13), abs=1e-4)


@jg.model
def pair(which, y):
    mu = jg.prior("mu", jg.Normal([0, 0.5], [1, 2]), per=jg.plate("k", 2), ordered=True)
    jg.observe(y, jg.Normal(mu[which], 1))


def test_the_prior_is_independent_draws_given_that_they_rise():
    free = np.random.default_rng(0).normal([0, 0.5], [1, 2], (400_000, 2))
    kept, draws = free[free[:, 0] < free[:, 1]], jg.simulate(pair, {"which": [0]}, draws=20_000, seed=1)["mu"].draws[0]
    assert (draws[:, 0] < draws[:, 1]).all()
    assert draws.mean(0) == approx(kept.mean(0), abs=0.04)
    assert np.cov(draws.T) == approx(np.cov(kept.T), abs=0.08)


def test_the_evidence_is_normalised():
    y, mean, variance = np.array([1.0, 0.2]), np.array([0, 0.5]), np.array([1.0, 4])
    after = 1 / (1 / variance + 1)
    rises = lambda m, v: stats.norm.logcdf((m[1] - m[0]) / v.sum() ** 0.5)  # noqa: E731
    expected = stats.norm.logpdf(y, mean, (variance + 1) ** 0.5).sum()
    expected += rises(after * (mean / variance + y), after) - rises(mean, variance)
    assert float(jg.fit(pair, {"which": [0, 1], "y": y}, seed=1).log_evidence()) == approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("prior", "words"),
    [
        (lambda: jg.Normal([0, 1], jg.prior("s", jg.HalfNormal(1))), "would change with the unknowns"),
        (lambda: jg.Uniform([0, 1], 3), "the same bounds"),
        (lambda: jg.Normal([10, 0], 1), "almost never rises"),
    ],
)
def test_orders_that_are_refused(prior, words):
    with pytest.raises(jg.JigoError, match=words):
        jg.fit(jg.model(lambda: jg.prior("a", prior(), per=jg.plate("k", 2), ordered=True)), {})


def test_levels_of_a_plain_distribution():
    short = jg.OrderedLogistic(0.3, [-1, 0.5, -9], levels=[2, 3])
    below = special.expit(np.array([-1, 0.5]) - 0.3)
    expected = np.array([[below[0], 1 - below[0], 0, 0], [below[0], below[1] - below[0], 1 - below[1], 0]])
    choice = jg.Categorical(logits=[0, 1, 2, 3], levels=[2, 3])
    shares = np.array([[*special.softmax([0, 1]), 0, 0], [*special.softmax([0, 1, 2]), 0]])
    for family, chances in ((short, expected), (choice, shares)):
        assert approx(chances) == family.pdf(np.arange(4)[:, None]).T
        assert approx(chances.cumsum(1)) == family.cdf(np.arange(4)[:, None]).T
        assert family.mean() == approx(chances @ np.arange(4))
        assert family.sample(4000, seed=1).mean(0) == approx(family.mean(), abs=0.05)


@jg.model
def graded(C, count, grade):
    jg.observe(grade, jg.OrderedLogistic(jg.prior("a", jg.Normal(0, 2)), C, levels=count))


@jg.model
def chosen(C, count, grade):
    jg.derived("width", (C * 0 + 1).sum(C.columns))  # which names C as a matrix
    jg.observe(grade, jg.Categorical(logits=jg.prior("a", jg.Normal(0, 2)) * C, levels=count))


@pytest.mark.parametrize("method", ["auto", "nuts"])
def test_levels_by_row_against_a_grid(method):
    rows = {"C": np.array([[0.0, -5, -5], [-1, 1, -5], [-1, 0, 2]]), "count": [2, 3, 4], "grade": [1, 2, 1]}
    a, up = np.linspace(-12, 12, 4801), special.expit
    weights = stats.norm.pdf(a, 0, 2) * up(a) * up(a - 1) * (up(-a) - up(-1 - a))
    post = jg.fit(graded, rows, seed=1, method=method)
    assert post["a"].mean() == approx(np.average(a, weights=weights), abs=1e-6 if method == "auto" else 0.1)
    assert post.predict(rows, seed=1)["grade"].draws.max((0, 1)).tolist() == [1, 2, 3]

    rows = {"C": np.array([[0.0, 1, 9], [0, 1, 2]]), "count": [2, 3], "grade": [1, 0]}
    weights = stats.norm.pdf(a, 0, 2) * up(a) / (1 + np.exp(a) + np.exp(2 * a))
    post = jg.fit(chosen, rows, seed=1, method=method)
    assert post["a"].mean() == approx(np.average(a, weights=weights), abs=1e-6 if method == "auto" else 0.1)


@pytest.mark.parametrize(("count", "words"), [([2, 2], "grade is 2 in row 1"), ([3, 4], "at most 3")])
def test_bad_levels_name_their_row(count, words):
    with pytest.raises(jg.JigoError, match=words):
        jg.fit(graded, {"C": np.array([[0.0, 1], [0, 1]]), "count": count, "grade": [0, 2]})
