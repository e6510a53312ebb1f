"""Maximum likelihood, BIC and the sandwich, against their formulas."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import jigo as jg


@jg.model
def line(X, y):
    b = jg.prior("b", jg.Normal(0, 100), per=X.columns)
    s2 = jg.prior("s2", jg.InverseGamma(1, 1))
    jg.observe(y, jg.Normal(X @ b, variance=s2))


@jg.model
def page(n, y):
    jg.observe(y, jg.Binomial(n, jg.prior("p", jg.Beta(1, 1))))


@jg.model
def shops(shop, n, y):
    jg.observe(y, jg.Binomial(n, jg.prior("p", jg.Beta(1, 1), per=shop)[shop]))


@jg.model
def counts(y):
    jg.observe(y, jg.Poisson(jg.prior("rate", jg.Gamma(1, rate=0.01))))


def test_least_squares_is_the_maximum_likelihood_fit_in_any_units():
    rng = np.random.default_rng(0)
    X = np.c_[np.ones(60), 2000 + rng.normal(size=60), 1e-3 * rng.normal(size=60)]
    y = X @ [1, 0.5, 30] + rng.normal(size=60)
    b, [squares], *_ = np.linalg.lstsq(X, y)
    post = jg.fit(line, {"X": X, "y": y}, seed=0)
    fit, s2 = post.mle(), squares / 60
    assert fit.estimates["b"] == approx(b, rel=1e-5)
    assert fit.errors["b"] == approx(np.sqrt(s2 * np.square(np.linalg.pinv(X)).sum(1)), rel=1e-3)
    assert (fit.estimates["s2"], fit.errors["s2"]) == approx((s2, s2 * math.sqrt(2 / 60)), rel=1e-3)
    assert float(post.bic()) == approx(60 * math.log(2 * math.pi * math.e * s2) + 4 * math.log(60))


def test_shares_count_one_fewer_than_their_outcomes():
    @jg.model
    def votes(y):
        jg.observe(y, jg.Categorical(jg.prior("p", jg.Dirichlet({"a": 1, "b": 1, "c": 1}))))

    post, p = jg.fit(votes, {"y": ["a"] * 10 + ["b"] * 30 + ["c"] * 60}), np.array([0.1, 0.3, 0.6])
    assert post.mle().errors["p"] == approx(np.sqrt(p * (1 - p) / 100), rel=1e-4)
    assert (post.bic().k, post.bic().n) == (2, 100)


def test_the_implied_bayes_factor_is_the_same_however_trials_are_totalled():
    @jg.model
    def null(n, y):
        jg.observe(y, jg.Binomial(n, 0.1))

    expected = stats.binom.logpmf(8, 40, 0.2) - stats.binom.logpmf(8, 40, 0.1) - math.log(40) / 2
    for data in ({"n": 40, "y": 8}, {"n": 1, "y": [1] * 8 + [0] * 32}):
        bic = jg.fit(page, data).bic()
        assert "n = 40 trials" in str(bic)
        assert bic.bayes_factor(jg.fit(null, data).bic()).log == approx(expected)
    with pytest.raises(jg.JigoError, match="different rows"):
        bic.bayes_factor(jg.fit(null, {"n": 40, "y": 8}).bic())


@jg.model
def pooled(g, y):
    a = jg.prior("a", jg.Normal(jg.prior("mu", jg.Normal(0, 5)), 1), per=g)
    jg.observe(y, jg.Normal(a[g], 1))


@jg.model
def twins(y):
    jg.observe(y, jg.Normal(jg.prior("a", jg.Normal(0, 1)) + jg.prior("b", jg.Normal(0, 1)), 1))


@jg.model
def separated(x, y):
    jg.observe(y, jg.Bernoulli(logit=jg.prior("b", jg.Normal(0, 2)) * x))


@jg.model
def mixed(y):
    jg.observe(y, jg.Mixture([0.5, 0.5], [jg.Normal(0, 1), jg.Normal(jg.prior("m", jg.Normal(0, 3)), 1)]))


@jg.model
def tanks(y):
    jg.observe(y, jg.Uniform(0, jg.prior("top", jg.Pareto(2, 1))))


@pytest.mark.parametrize(
    ("model", "data", "reason"),
    [
        (page, {"n": 20, "y": 0}, "no smooth peak in p"),
        (page, {"n": 20, "y": 20}, "no smooth peak in p"),
        (separated, {"x": [-2, -1, 1, 2], "y": [0, 0, 1, 1]}, "no smooth peak in b"),
        (twins, {"y": [1, 2, 3, 5]}, "no smooth peak in a and b"),
        (tanks, {"y": [1, 2, 3, 5]}, "no smooth peak in top"),
        (pooled, {"g": list("aabb"), "y": [1, 2, 3, 5]}, "hierarchy"),
        (mixed, {"y": [1, 2, 3, 5]}, "mixture"),
    ],
)
def test_what_has_no_maximum_or_no_k_is_declined(model, data, reason):
    post = jg.fit(model, data, seed=0)
    for ask in (post.mle, post.bic):
        with pytest.raises(jg.JigoError, match=reason):
            ask()


def test_bic_is_declined_where_n_is_unclear():
    @jg.model
    def free():
        jg.factor("fit", -((jg.prior("a", jg.Normal(0, 1)) - 2) ** 2))

    post = jg.fit(free, {})
    assert post.mle().estimates["a"] == approx(2)
    with pytest.raises(jg.JigoError, match="factor fit"):
        post.bic()
    with pytest.raises(jg.JigoError, match="n = 1 and k = 1"):
        jg.fit(counts, {"y": 500}).bic()


def verdicts(model, data):
    return jg.fit(model, data, seed=0).normality().to_dict()["verdict"]


def test_overdispersion_shows_in_the_sandwich_though_the_posterior_is_normal():
    rng = np.random.default_rng(0)
    y = rng.negative_binomial(2, 0.2, 400)
    report = jg.fit(counts, {"y": y}).normality()
    assert report.sandwich["rate"] == approx(y.std(ddof=1) / 20, rel=1e-5)
    assert report.distance["rate"] < 0.01
    assert not report.holds["rate"] and "sandwich sd differs" in str(report)
    assert all(verdicts(counts, {"y": rng.poisson(8, 100)}) == ["yes"] for _ in range(10))


def test_small_samples_and_boundaries_are_told_apart_label_by_label():
    assert verdicts(counts, {"y": [90, 110, 104]}) == ["no: small sample"]
    assert verdicts(shops, {"shop": list("abcd"), "n": 1000, "y": [0, 3, 15, 400]}) == [
        "no: the likelihood has no smooth peak",
        "no: near a boundary",
        "no: far from the Normal",
        "yes, if trials are independent",
    ]


def test_the_distance_is_that_between_the_distribution_functions():
    x = np.linspace(0, 1, 10001)
    gap = np.abs(stats.beta.cdf(x, 16, 86) - stats.norm.cdf(x, 0.15, math.sqrt(0.15 * 0.85 / 100))).max()
    assert jg.fit(page, {"n": 100, "y": 15}).normality().distance["p"] == approx(gap, rel=0.02)
