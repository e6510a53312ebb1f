"""method="gibbs" on continuous unknowns, against formulas and sums over grids."""

import numpy as np
import pytest
from scipy import special, stats

import jigo as jg
from jigo.samplers import threads

SAMPLE = {"x": np.array([4.9, 5.6, 4.2, 5.1, 6.3, 5.4, 4.7, 5.8])}


@jg.model
def sample(x):
    mu, tau = jg.prior("mu", jg.Normal(4, 2)), jg.prior("tau", jg.Gamma(2, rate=1))
    jg.observe(x, jg.Normal(mu, precision=tau))


def gibbs(model, data, **options):
    return jg.fit(model, data, method="gibbs", **{"seed": 1, "draws": 4000} | options)


def averaged(log_weights, values):
    return np.sum(special.softmax(log_weights) * values)


@pytest.mark.parametrize("copies", [1, 50])
def test_a_normal_sample(copies, assert_mean):
    x = np.tile(SAMPLE["x"], copies)
    mu, tau = np.meshgrid(np.linspace(2, 8, 900), np.linspace(0.01, 12, 900))
    log_densities = stats.norm.logpdf(mu, 4, 2) + (1 + len(x) / 2) * np.log(tau) - tau
    log_densities -= tau * len(x) * (x.var() + (x.mean() - mu) ** 2) / 2
    post = gibbs(sample, {"x": x})
    assert_mean(post["tau"].draws, averaged(log_densities, tau))
    assert_mean((post["mu"].draws - 5) ** 2, averaged(log_densities, (mu - 5) ** 2))


@pytest.mark.parametrize("copies", [1, 50])
def test_each_full_conditional_is_written_as_a_formula(copies):
    text = str(gibbs(sample, {"x": np.tile(SAMPLE["x"], copies)}).explain())
    assert "tau | rest ~ Gamma(2 + n/2, rate=1 + Σ(x − mu)²/2)" in text
    assert "mu | rest ~ Normal((1 + Σ tau·x)/P, precision=P), where P = 0.25 + n·tau" in text


def test_every_conjugate_family(assert_mean):
    @jg.model
    def m(g, won, events, kind, y):
        jg.observe(won, jg.Binomial(5, jg.prior("p", jg.Beta(0.3, 2), per=g)[g]))
        jg.observe(events, jg.Poisson(jg.prior("rate", jg.Gamma(0.2, rate=3), per=g)[g]))
        jg.observe(kind, jg.Categorical(jg.prior("w", jg.Dirichlet({"a": 0.2, "b": 1, "c": 3}), per=g)[g]))
        jg.observe(y, jg.Normal(0, variance=jg.prior("v", jg.InverseGamma(4, 2))))

    data = {"g": [0, 0, 1], "won": [3, 4, 0], "events": [2, 5, 0], "kind": ["a", "c", "b"], "y": [1, -2, 0.5]}
    post = gibbs(m, data)
    assert [code for code in post.explain().codes if code.endswith(("_draw", "_step"))] == ["conjugate_draw"] * 4
    a, b, shape, rate = np.array([[7.3, 0.3], [5, 7], [7.2, 0.2], [5, 4]])
    assert_mean(post["p"].draws, a / (a + b))
    assert_mean(np.log(post["p"].draws), special.digamma(a) - special.digamma(a + b))
    assert_mean(post["rate"].draws, shape / rate)
    assert_mean(np.log(post["rate"].draws), special.digamma(shape) - np.log(rate))
    assert_mean(post["w"].draws, [np.array([1.2, 1, 4]) / 6.2, np.array([0.2, 2, 3]) / 5.2])
    assert_mean(post["v"].draws, (2 + 5.25 / 2) / 4.5)


def test_a_spread_moves_with_its_normal_effects_integrated_out(assert_mean):
    @jg.model
    def schools(school, y, se):
        theta = jg.prior("theta", jg.Normal(0, jg.prior("tau", jg.HalfNormal(5))), per=school)
        jg.observe(y, jg.Normal(theta[school], se))

    y, se, tau = np.array([14, 4, -3, 7, -1.0]), np.array([5, 10, 6, 3, 9.0]), np.arange(0.005, 40, 0.01)
    log_densities = stats.norm.logpdf(tau, 0, 5) + stats.norm.logpdf(y, 0, np.hypot(tau[:, None], se)).sum(1)
    post = gibbs(schools, {"school": range(5), "y": y, "se": se})
    kept = tau**2 / (tau**2 + se[0] ** 2)
    assert_mean(post["tau"].draws, averaged(log_densities, tau))
    assert_mean(post["tau"].draws * post["theta"].draws[..., 0], averaged(log_densities, tau * kept * y[0]))
    assert "collapsed_slice_step" in post.explain().codes


def test_a_population_of_rates(assert_mean):
    @jg.model
    def stores(store, won):
        k = jg.prior("k", jg.LogNormal(1, 1))
        jg.observe(won, jg.Binomial(20, jg.prior("p", jg.Beta(k, 2 * k), per=store)[store]))

    won, log_k = np.array([1, 9, 4, 15, 6, 0]), np.linspace(-5, 7, 2000)
    k = np.exp(log_k)
    log_densities = stats.norm.logpdf(log_k, 1, 1) + stats.betabinom.logpmf(won[:, None], 20, k, 2 * k).sum(0)
    post = gibbs(stores, {"store": range(6), "won": won})
    assert_mean(np.log(post["k"].draws), averaged(log_densities, log_k))
    assert_mean(post["k"].draws * post["p"].draws[..., 3], averaged(log_densities, k * (k + 15) / (3 * k + 20)))


def test_independent_labels_move_at_once(assert_mean):
    @jg.model
    def m(g, y):
        jg.observe(y, jg.Poisson(log_rate=jg.prior("a", jg.Laplace(0, 1), per=g)[g]))

    g, a = np.arange(120) % 40, np.linspace(-12, 6, 4001)
    y = np.random.default_rng(0).poisson(np.exp(g / 10 - 1))
    log_densities = np.bincount(g, y)[:, None] * a - 3 * np.exp(a) - np.abs(a)
    post = gibbs(m, {"g": g, "y": y})
    assert_mean(post["a"].draws, special.softmax(log_densities, 1) @ a)
    assert "parallel_slice_step" in post.explain().codes


def test_constrained_unknowns_keep_their_jacobians(assert_mean):
    @jg.model
    def m():
        k = jg.plate("k", 3)
        jg.prior("sorted", jg.Uniform(0, 1), per=k, ordered=True)
        jg.prior("corr", jg.LKJ(2), per=k)
        w = jg.prior("w", jg.Dirichlet(1), per=(jg.plate("g", 4), k))
        jg.factor("tilt", 2 * jg.log(w[:, 0]))

    post = gibbs(m, {})
    assert_mean(post["sorted"].draws, [0.25, 0.5, 0.75])
    assert_mean(post["corr"].draws[..., [0, 0, 1], [1, 2, 2]] ** 2, 1 / 6)
    assert_mean(post["w"].draws, [0.6, 0.2, 0.2])


def test_supports_that_depend_on_other_unknowns(assert_mean):
    @jg.model
    def m(y):
        top = jg.prior("top", jg.Gamma(3, rate=1))
        jg.prior("under", jg.Uniform(0, top), per=jg.plate("k", 2), ordered=True)
        jg.observe(y, jg.Uniform(0, top))

    post = gibbs(m, {"y": [1, 4]})  # top is 4 plus a standard Exponential
    assert_mean(post["top"].draws, 5)
    assert_mean(post["under"].draws, [5 / 3, 10 / 3])


@pytest.mark.parametrize(("offset", "spread"), [(1.7e9, 100), (0, 1e-9), (0, 1e7)])
def test_slices_find_any_scale(offset, spread, assert_mean):
    @jg.model
    def m(y):
        jg.observe(y, jg.Logistic(jg.prior("a", jg.Flat()), spread))

    post = gibbs(m, {"y": [offset]})
    assert_mean(((post["a"].draws - offset) / spread) ** 2, np.pi**2 / 3)


def test_a_seed_gives_the_same_draws_on_any_number_of_cores(monkeypatch):
    draws = []
    for cores in (1, 3):
        monkeypatch.setattr(threads, "usable_cores", lambda cores=cores: cores)
        draws.append(gibbs(sample, SAMPLE)["mu"].draws)
    np.testing.assert_array_equal(*draws)
    assert not np.array_equal(draws[0][0], draws[0][1])


def test_a_sweep_that_crawls_is_refused():
    @jg.model
    def ridge(y):
        jg.observe(y, jg.Logistic(jg.prior("a", jg.Laplace(0, 1)) + jg.prior("b", jg.Laplace(0, 1)), 1e-4))

    with pytest.raises(jg.ConvergenceError):
        gibbs(ridge, {"y": [0.5]}, draws=1000)
