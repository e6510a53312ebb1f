import numpy as np
import pytest
from pytest import approx
from scipy import optimize, special

import jigo as jg

SHOPS = {"shop": list("aabbccddee"), "y": [1.0, 1.4, 4.2, 3.6, -2.0, -1.1, 0.3, 0.9, 6.1, 5.2]}


def page(prior, x, **options):
    @jg.model
    def m(x):
        jg.observe(x, jg.Binomial(20, jg.prior("p", prior)))

    return jg.fit(m, {"x": x}, seed=1, **options)


def shops(prior, **options):
    @jg.model
    def m(shop, y):
        a = jg.prior("a", jg.Normal(jg.prior("mu", jg.Flat()), jg.prior("tau", prior)), per=shop)
        jg.observe(y, jg.Normal(a[shop], 1))

    return jg.fit(m, SHOPS, seed=1, check=False, **options)


@pytest.mark.parametrize("method", ["auto", "nuts"])
@pytest.mark.parametrize(("x", "mode"), [(3, 0.15), (0, 0), (20, 1)])
def test_no_jacobian_and_modes_on_a_bound(method, x, mode):
    assert page(jg.Beta(1, 1), x, method=method).map() == {"p": approx(mode, rel=1e-9, abs=0)}


def test_a_prior_that_is_not_conjugate():
    root = optimize.brentq(lambda p: 3 / p - 17 / (1 - p) - (p - 0.5) / 0.01, 0.01, 0.99, xtol=1e-14)
    assert page(jg.Truncated(jg.Normal(0.5, 0.1), 0, 1), 3).map()["p"] == approx(root, rel=1e-9)


def test_a_regression_on_timestamps():
    @jg.model
    def m(X, y):
        variance = jg.prior("variance", jg.InverseGamma(1, 1))
        b = jg.prior("b", jg.Flat(), per=X.columns)
        jg.observe(y, jg.Normal(X @ b, variance=variance))

    t, y = 10.0 * np.arange(8), np.array([20.1, 20.6, 20.9, 21.7, 22.0, 22.4, 23.2, 23.4])
    (slope, level), [squares], *_ = np.polyfit(t, y, 1, full=True)
    found = jg.fit(m, {"X": np.c_[np.ones(8), t + 1.75e9], "y": y}, seed=1).map()
    assert found["b"] == approx([level - 1.75e9 * slope, slope], rel=1e-7)
    assert found["variance"] == approx((1 + squares / 2) / (2 + 4), rel=1e-7)


@pytest.mark.parametrize("method", ["auto", "nuts"])
def test_a_hierarchy_whose_spread_can_vanish_is_refused(method):
    with pytest.raises(jg.JigoError, match=r"unbounded.*tau"):
        shops(jg.HalfNormal(5), method=method).map()


@pytest.mark.parametrize("method", ["auto", "nuts"])
def test_a_hierarchy_whose_spread_cannot(method):
    means = np.reshape(SHOPS["y"], (5, 2)).mean(1)

    def effects(tau):
        return means.mean() + (means - means.mean()) * 2 / (2 + tau**-2)

    tau = optimize.brentq(lambda t: -9 / t + 4 / t**2 + np.var(effects(t)) * 5 / t**3, 1, 5, xtol=1e-14)
    found = shops(jg.InverseGamma(3, 4), method=method).map()
    assert (found["tau"], found["mu"], *found["a"]) == approx((tau, means.mean(), *effects(tau)), rel=1e-7)


def test_infinite_densities_are_refused():
    @jg.model
    def m(shop, x):
        a, b = jg.prior("a", jg.Exponential(rate=0.1)), jg.prior("b", jg.Exponential(rate=0.1))
        jg.observe(x, jg.Binomial(20, jg.prior("p", jg.Beta(a, b), per=shop)[shop]))

    jeffreys = jg.Beta(0.5, 0.5)
    hierarchy = jg.fit(m, {"shop": [1, 2, 3], "x": [0, 4, 6]}, seed=1)
    for post in (page(jeffreys, 0), page(jeffreys, 0, method="nuts", check=False), hierarchy):
        with pytest.raises(jg.JigoError, match="unbounded"):
            post.map()


@pytest.mark.parametrize("method", ["auto", "nuts"])
def test_shares(method):
    @jg.model
    def m(choice):
        jg.observe(choice, jg.Categorical(jg.prior("p", jg.Dirichlet({"a": 2, "b": 1, "c": 3}))))

    found = jg.fit(m, {"choice": list("abbbc")}, method=method, seed=1).map()
    assert found["p"] == approx([2 / 8, 3 / 8, 3 / 8], rel=1e-8)


def test_flat_priors_give_the_maximum_likelihood():
    @jg.model
    def m(X, y):
        jg.observe(y, jg.Bernoulli(logit=X @ jg.prior("b", jg.Flat(), per=X.columns)))

    rng = np.random.default_rng(1)
    X = rng.normal(size=(300, 3)) * [1, 100, 0.01]
    y = rng.random(300) < special.expit(X[:, 0])
    b = jg.fit(m, {"X": X, "y": y}, seed=1).map()["b"]
    assert (y - special.expit(X @ b)) @ X / X.std(0) == approx([0, 0, 0], abs=1e-7)


def test_a_bound_that_the_data_set():
    @jg.model
    def m(y):
        jg.observe(y, jg.Uniform(0, jg.prior("top", jg.Exponential(rate=0.1))))

    assert jg.fit(m, {"y": [1, 7.5, 3]}, seed=1).map() == {"top": 7.5}


def test_a_narrow_peak_that_is_higher_than_the_broad_one():
    @jg.model
    def m(y):
        a = jg.prior("a", jg.Normal(0, jg.prior("tau", jg.LogNormal(0, 1))), per=jg.rows)
        jg.observe(y, jg.Normal(a, 1))

    # Near tau = 0 the log density is −9 log tau − (log tau)² / 2, which beats a local peak near 2.
    assert np.log(jg.fit(m, {"y": [3, -3, 2, -2, 4, -4, 1, 0]}, seed=1).map()["tau"]) == approx(-9, abs=1e-4)
