"""Discrete unknowns that are sampled, under every method, against sums over their outcomes."""

import itertools

import numpy as np
import pytest
from scipy import special, stats

import jigo as jg

METHODS = ["auto", "nuts", "gibbs", "metropolis"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("prior", [jg.Poisson(60), jg.DiscreteUniform(1, 100_000)], ids=str)
def test_an_unknown_population_size(method, prior, assert_mean):
    @jg.model
    def m(seen):
        jg.observe(seen, jg.Binomial(jg.prior("n", prior), logit=jg.prior("odds", jg.Normal(0, 0.3))))

    seen = np.array([95, 88, 101])  # far in the Poisson's tail
    n, odds = np.meshgrid(np.arange(101, 900), np.linspace(-2.5, 2.5, 401))
    log_densities = stats.norm.logpdf(odds, 0, 0.3) + sum(
        stats.binom.logpmf(each, n, special.expit(odds)) for each in seen
    )
    weights = special.softmax(log_densities + stats.poisson.logpmf(n, 60) * isinstance(prior, jg.Poisson))
    post = jg.fit(m, {"seen": seen}, method=method, seed=1)
    assert_mean(post["n"].draws, np.sum(weights * n))
    assert_mean(post["odds"].draws ** 2, np.sum(weights * odds**2))
    assert np.all(post["n"].draws % 1 == 0)


@pytest.mark.parametrize("method", ["auto", "gibbs"])
def test_a_population_at_each_site(method, assert_mean):
    @jg.model
    def m(site, seen):
        n = jg.prior("n", jg.Poisson(jg.prior("rate", jg.Gamma(2, rate=0.1))), per=site)
        jg.observe(seen, jg.Binomial(n[site], 0.6))

    seen = np.random.default_rng(0).poisson(24, 40)  # thinned, it is Poisson(0.6·rate)
    rate = (2 + seen.sum()) / (0.1 + 0.6 * 40)
    post = jg.fit(m, {"site": range(40), "seen": seen}, method=method, seed=1, draws=2000)
    assert_mean(post["rate"].draws, rate)
    assert_mean(post["n"].draws, seen + 0.4 * rate)


@pytest.mark.parametrize("method", METHODS)
def test_supports_that_depend_on_discrete_unknowns(method, assert_mean):
    @jg.model
    def m(y):
        n = jg.prior("n", jg.Poisson(4))
        k = jg.prior("k", jg.Binomial(n, 0.5))
        jg.observe(y, jg.Normal(jg.prior("x", jg.Uniform(0, k + 1)), 1))

    k = np.arange(40)  # it is Poisson(2), and so is n − k
    weights = stats.poisson.pmf(k, 2) * (stats.norm.cdf(k + 1, 3) - stats.norm.cdf(0, 3)) / (k + 1)
    post = jg.fit(m, {"y": [3]}, method=method, seed=1, draws=2000)
    assert_mean(post["k"].draws, np.average(k, weights=weights))
    assert_mean(post["n"].draws, np.average(k, weights=weights) + 2)
    assert np.all((post["x"].draws <= post["k"].draws + 1) & (post["k"].draws <= post["n"].draws))


@pytest.mark.parametrize("method", METHODS)
def test_a_hidden_chain(method, assert_mean):
    @jg.model
    def m(now, before, y):
        z = jg.prior("z", jg.Bernoulli(0.4), per=jg.plate("time", now, before))
        jg.factor("alike", jg.where(z[now] == z[before], 1.2, 0))
        jg.observe(y, jg.Normal(jg.prior("gap", jg.Normal(2, 0.3)) * z[now], 1))

    steps, gap = 40, np.linspace(0, 4, 201)
    y = np.random.default_rng(0).normal(2 * (np.arange(steps) // 10 % 2))
    # The forward and backward recursions, at each gap.
    moves = np.exp(1.2 * np.eye(2))
    local = [0.6, 0.4] * stats.norm.pdf(y[:, None, None], gap[:, None] * [0, 1])
    forward, backward = [np.tile([0.6, 0.4], (len(gap), 1))], [np.ones((len(gap), 2))]
    for t in range(steps):
        forward.append(forward[-1] @ moves * local[t])
        backward.insert(0, (backward[0] * local[-1 - t]) @ moves)
    weights = np.multiply(forward, backward) * stats.norm.pdf(gap, 2, 0.3)[:, None]
    weights /= weights[0].sum()

    post = jg.fit(m, {"now": range(1, steps + 1), "before": range(steps), "y": y}, method=method, seed=1, draws=2000)
    assert_mean(post["z"].draws, weights[..., 1].sum(1))
    assert_mean(post["gap"].draws, weights[0].sum(1) @ gap)
    assert method == "auto" or "chromatic_enumerated_draw" in post.explain().codes


@pytest.mark.parametrize("method", ["auto", "nuts", "gibbs"])
def test_inclusion_flags(method, assert_mean):
    @jg.model
    def m(X, y):
        used = jg.prior("used", jg.Bernoulli(0.3), per=X.columns)
        jg.observe(y, jg.Normal(X @ (used * jg.prior("b", jg.Normal(0, 1), per=X.columns)), 1))

    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 6))
    y = rng.normal(X @ [3, 0.5, 0.4, 0, 0, 0])  # the first is certain
    flags = np.array(list(itertools.product([0, 1], repeat=6)))
    log_densities = [stats.multivariate_normal.logpdf(y, cov=np.eye(30) + X * each @ X.T) for each in flags]
    post = jg.fit(m, {"X": X, "y": y}, method=method, seed=1, draws=2000)
    assert_mean(post["used"].draws, special.softmax(log_densities + flags.sum(1) * np.log(3 / 7)) @ flags)


def test_unknown_labels_count_towards_their_shares(assert_mean):
    @jg.model
    def m(y):
        z = jg.prior("z", jg.Categorical(jg.prior("w", jg.Dirichlet([1, 2, 0.5]))), per=jg.rows)
        jg.observe(y, jg.Normal(z, 1))

    y, alpha = np.array([0.1, 1.8, 2.5, -1, 1.2]), np.array([1, 2, 0.5])
    labels = np.array(list(itertools.product(range(3), repeat=5)))
    after = alpha + (labels[..., None] == range(3)).sum(1)
    weights = special.softmax(special.gammaln(after).sum(1) + stats.norm.logpdf(y, labels).sum(1))
    post = jg.fit(m, {"y": y}, method="gibbs", seed=1, draws=4000)
    assert_mean(post["w"].draws, weights @ after / 8.5)
    assert post.explain().codes.count("conjugate_draw") == 1


def test_each_side_of_a_change_point_is_conjugate(assert_mean):
    @jg.model
    def m(t, y):
        early, late = jg.prior("early", jg.Gamma(2, rate=1)), jg.prior("late", jg.Gamma(2, rate=1))
        jg.observe(y, jg.Poisson(jg.where(t < jg.prior("change", jg.DiscreteUniform(0, 50)), early, late)))

    t = np.arange(51)
    y = np.random.default_rng(0).poisson(np.where(t[:-1] < 20, 3, 1.5))
    shapes, rates = 2 + np.array([before := np.append(0, y.cumsum()), y.sum() - before]), 1 + np.array([t, 50 - t])
    weights = special.softmax(np.sum(special.gammaln(shapes) - shapes * np.log(rates), axis=0))
    post = jg.fit(m, {"t": t[:-1], "y": y}, method="gibbs", seed=1)
    assert_mean(post["change"].draws, weights @ t)
    assert_mean(post["change"].draws * post["early"].draws, weights @ (t * shapes[0] / rates[0]))
    assert post.explain().codes.count("conjugate_draw") == 2


def test_group_effects_are_centred_beside_a_discrete_unknown(assert_mean):
    @jg.model
    def m(y):
        n, tau = jg.prior("n", jg.Poisson(3)), jg.prior("tau", jg.LogNormal(-1, 1.5))
        jg.observe(y, jg.Logistic(n + jg.prior("theta", jg.Normal(0, tau), per=jg.rows), 1e4))

    post = jg.fit(m, {"y": np.zeros(8)}, seed=1)  # the data say nothing, which leaves the prior's funnel
    assert_mean((np.log(post["tau"].draws) + 1) ** 2, 1.5**2)
    assert_mean(post["n"].draws, 3)


@pytest.mark.parametrize("method", ["nuts", "gibbs"])
def test_impossible_data_is_named(method):
    @jg.model
    def m(seen):
        jg.observe(seen, jg.Binomial(jg.prior("n", jg.DiscreteUniform(1, 50)), jg.prior("p", jg.Beta(1, 1))))

    with pytest.raises(jg.JigoError, match="seen"):
        jg.fit(m, {"seen": [10, 60]}, method=method, seed=1)


def test_the_labels_of_a_normal_mixture_move_at_once():
    @jg.model
    def sizes(y):
        mu = jg.prior("mu", jg.Normal(2, 3), per=jg.plate("kind", 2), ordered=True)
        z = jg.prior("z", jg.Categorical([0.5, 0.5]), per=jg.rows)
        jg.observe(y, jg.Normal(mu[z], 1))

    post = jg.fit(sizes, {"y": np.linspace(-1, 5, 40)}, method="gibbs", seed=1, draws=10, check=False)
    assert "parallel_enumerated_draw" in post.explain().codes
