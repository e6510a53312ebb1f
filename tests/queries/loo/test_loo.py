"""Leaving out, against fits to the other rows and against arviz-stats."""

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import jigo as jg
from jigo.queries.loo.psis import smoothed

RNG = np.random.default_rng(0)
G, X = np.array(list("aaabbbbccccd")), np.c_[np.ones(12), RNG.normal(size=12)]
REAL, WHOLE = RNG.normal(size=12), RNG.poisson(3, 12)


@jg.model
def rates(g, y):
    jg.observe(y, jg.Binomial(20, jg.prior("p", jg.Beta(0.5, 2), per=g)[g]))


@jg.model
def counts(t, y):
    jg.observe(y, jg.Poisson(t * jg.prior("rate", jg.Gamma(2, rate=1))))


@jg.model
def votes(g, y):
    jg.observe(y, jg.Categorical(jg.prior("p", jg.Dirichlet({"u": 1, "v": 2}), per=g)[g]))


@jg.model
def tallies(y):
    jg.observe(y, jg.Multinomial(20, jg.prior("p", jg.Dirichlet([1, 2]))))


@jg.model
def known_spread(X, g, y):
    b, a = jg.prior("b", jg.Flat(), per=X.columns), jg.prior("a", jg.Normal(0, 1), per=g)
    jg.observe(y, jg.Normal(X @ b + a[g], 0.7))


@jg.model
def unknown_spread(X, y):
    s2 = jg.prior("s2", jg.InverseGamma(2, 1))
    jg.observe(y, jg.Normal(X @ jg.prior("b", jg.Normal(0, variance=4 * s2), per=X.columns), variance=s2))


@jg.model
def mean(y):
    jg.observe(y, jg.Normal(jg.prior("mu", jg.Normal(0, 2)), 1))


@jg.model
def robust(y):
    jg.observe(y, jg.Normal(jg.prior("mu", jg.Cauchy(0, 2)), 1))


def table(y):
    return {"X": X, "g": G, "t": np.arange(1.0, 13), "y": y}


def by_refit(model, data, out):
    kept, new = ({name: x[rows] for name, x in data.items()} for rows in (~out, out))
    return jg.fit(model, kept).log_predictive(new).joint


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (rates, WHOLE),
        (counts, WHOLE),
        (votes, np.where(REAL > 0, "u", "v")),
        (tallies, np.c_[WHOLE, 20 - WHOLE]),
        (mean, REAL),
        (known_spread, REAL),
        (unknown_spread, REAL),
    ],
)
def test_closed_forms_are_exact_without_a_refit(model, y):
    loo = jg.fit(model, table(y)).loo(refits=0)
    assert set(loo.methods) == {"exact"} and loo.mcse == 0
    for row in (0, 11):
        assert loo.pointwise[row] == approx(by_refit(model, table(y), np.arange(12) == row))


def test_missing_responses_have_no_score():
    loo = jg.fit(mean, {"y": [1, None, 3]}).loo()
    assert loo.labels == [0, 2]
    assert loo.pointwise == approx(stats.norm.logpdf([1, 3], [2.4, 0.8], 1.8**0.5))


def test_groups_are_left_out_whole():
    loo = jg.fit(known_spread, table(REAL)).loo(by=G)
    assert loo.labels == list("abcd")
    assert loo.pointwise == approx([by_refit(known_spread, table(REAL), label == G) for label in "abcd"])


def test_a_hierarchy_with_one_row_for_each_group_needs_no_refit():
    @jg.model
    def pooled(t, y):
        mu, tau = jg.prior("mu", jg.Normal(0, 5)), jg.prior("tau", jg.HalfNormal(2))
        jg.observe(y, jg.Normal(jg.prior("a", jg.Normal(mu, tau), per=t)[t], 0.2))

    loo = jg.fit(pooled, table(REAL), seed=0).loo(refits=0)
    tau = np.linspace(0.005, 10, 1000)

    def evidence(y):
        logs = [stats.multivariate_normal.logpdf(y, cov=25 + (t * t + 0.04) * np.eye(len(y))) for t in tau[::10]]
        return special.logsumexp(logs + stats.norm.logpdf(tau[::10], 0, 2))

    expected = sum(evidence(REAL) - evidence(np.delete(REAL, row)) for row in range(12))
    assert abs(float(loo) - expected) < 4 * loo.mcse < 0.3


def test_smoothing_agrees_with_arviz():
    from arviz_stats.base import array_stats

    logs = stats.norm.logpdf([0.5, 2, 3], np.random.default_rng(1).normal(0, 0.4, (4000, 1)))
    values, shapes, _ = smoothed(logs)
    expected = array_stats.loo(logs.T.reshape(3, 4, 1000))
    assert values == approx(expected[0]) and shapes == approx(expected[1])


def test_importance_sampling_in_several_chunks_matches_refits():
    """There are too many rows for one chunk, and the first chunk ends inside a group."""
    y, groups = np.random.default_rng(2).normal(size=600), np.arange(600) % 120
    post, grid = jg.fit(robust, {"y": y}, seed=0), np.linspace(-0.5, 0.5, 501)[:, None]
    logs, prior = stats.norm.logpdf(y, grid), stats.cauchy.logpdf(grid[:, 0], 0, 2)
    for by, keys in ((None, np.arange(600)), (groups, groups)):
        loo = post.loo(by)
        others = [special.logsumexp(prior + logs[:, keys != key].sum(1)) for key in loo.labels]
        assert set(loo.methods) == {"importance sampling"}
        assert abs(float(loo) - np.sum(special.logsumexp(prior + logs.sum(1)) - np.array(others))) < 4 * loo.mcse < 0.2


def test_a_row_that_draws_cannot_stand_in_for_is_refitted_or_refused():
    data = {"y": np.r_[REAL[:11], 40]}
    post = jg.fit(robust, data, seed=0)
    loo = post.loo()
    assert loo.methods[11] == "refit" and loo.pareto_k[11] > 0.7
    grid = np.linspace(-3, 8, 4001)[:, None]
    logs = stats.norm.logpdf(data["y"], grid).cumsum(1) + stats.cauchy.logpdf(grid, 0, 2)
    assert loo.pointwise[11] == approx(special.logsumexp(logs[:, 11]) - special.logsumexp(logs[:, 10]))
    with pytest.raises(jg.JigoError, match=r"refits, more than 0"):
        post.loo(refits=0)


def test_the_row_that_bounds_an_unknown_is_refitted():
    @jg.model
    def tanks(y):
        jg.observe(y, jg.Uniform(0, jg.prior("top", jg.Pareto(2, 1))))

    loo = jg.fit(tanks, {"y": [*np.linspace(1, 4, 11), 8]}, seed=0).loo()
    assert loo.pointwise[11] == approx(np.log(13 / 14 * 4**13 / 8**14))


def test_a_row_that_alone_makes_the_posterior_proper_is_refused():
    @jg.model
    def flat(g, y):
        jg.observe(y, jg.Normal(jg.prior("a", jg.Flat(), per=g)[g], 1))

    with pytest.raises(jg.JigoError, match="row 11 cannot be predicted"):
        jg.fit(flat, table(REAL)).loo()
