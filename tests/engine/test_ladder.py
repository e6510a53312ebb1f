"""Posteriors that one solver gets wrong or cannot take, and the next must: against grids and sums."""

import itertools

import numpy as np
import pytest
from scipy import special, stats

import jigo as jg
from jigo.engine import ladder
from jigo.engine.second_opinion import second_opinion

LINE = np.linspace(0, 10, 25)
STEP = np.where(LINE < 4, 0.7, 2.0) + 0.6 * np.cos(2.4 * np.arange(25))


@jg.model
def step(x, y):
    a, b = jg.prior("a", jg.Normal(0, 5)), jg.prior("b", jg.Normal(0, 5))
    change, s = jg.prior("change", jg.Uniform(0, 10)), jg.prior("s", jg.HalfNormal(1))
    jg.observe(y, jg.StudentT(1e6, jg.where(x < change, a, b), s))  # Normal, but not to the planner


def test_a_step_with_unknown_noise_and_its_evidence(assert_mean, tmp_path):
    s, ds = np.linspace(0.1, 3, 300, retstep=True)

    def level(v):
        n, spread = len(v), s * s + 25 * len(v)
        squares = n * v.var() / (s * s) + n * v.mean() ** 2 / spread
        return -(n - 1) * np.log(s) - (np.log(spread) + squares + n * np.log(2 * np.pi)) / 2

    logs = np.array([level(STEP[:k]) + level(STEP[k:]) + stats.halfnorm.logpdf(s) for k in range(1, 25)])
    post = jg.fit(step, {"x": LINE, "y": STEP}, seed=1)
    assert_mean(post["change"].draws, special.softmax(logs).sum(1) @ (LINE[1:] + LINE[:-1]) / 2)
    assert_mean(post["s"].draws, special.softmax(logs).sum(0) @ s)
    evidence, truth = post.log_evidence(), special.logsumexp(logs) + np.log(ds / 24)
    assert abs(float(evidence) - truth) < 4 * evidence.error < 0.2

    said = post.explain()
    assert {"tempering", "second_opinion"} <= set(said.codes) and any(x.startswith("nuts_") for x in said.declined)
    post.save(tmp_path / "fit.jigo")
    back = jg.load(tmp_path / "fit.jigo")
    assert back.explain().codes == said.codes and np.array_equal(back["change"].draws, post["change"].draws)


@pytest.mark.parametrize("seed", range(2))
def test_a_second_mode_in_a_spread(seed, assert_mean, monkeypatch):
    """The search holds the spread still, and no solver but the last is given a chance to weigh both modes."""
    monkeypatch.setattr(ladder, "LADDER", [each for each in ladder.LADDER if each.code in ("nuts", "tempering")])
    y, se = -6.8 + np.linspace(-0.09, 0.09, 6), 0.03

    @jg.model
    def far(y):
        a = jg.prior("a", jg.Normal(jg.prior("mu", jg.Normal(0, 1)), jg.prior("tau", jg.HalfCauchy(2.5))), per=jg.rows)
        jg.observe(y, jg.StudentT(1e6, a, se))

    mu, tau = np.linspace(-9, 5, 2801)[:, None], np.geomspace(1e-4, 200, 200)
    logs = stats.norm.logpdf(mu) + stats.halfcauchy.logpdf(tau, 0, 2.5) + np.log(tau)
    weights = special.softmax(logs + sum(stats.norm.logpdf(each, mu, np.hypot(tau, se)) for each in y))
    low = weights[mu[:, 0] < -5].sum()
    assert 0.02 < low < 0.98
    assert_mean(jg.fit(far, {"y": y}, seed=seed)["mu"].draws < -5, low)


def test_a_spread_inside_a_mixture_prior(assert_mean):
    y = np.r_[0.6 * np.cos(2.4 * np.arange(20)), 3, -4]

    @jg.model
    def baskets(y):
        prior = jg.Mixture([0.8, 0.2], [jg.Normal(0, jg.prior("tau", jg.HalfNormal(1))), jg.Normal(0, 3)])
        jg.observe(y, jg.StudentT(1e6, jg.prior("effect", prior, per=jg.rows), 0.5))

    tau = np.arange(0.001, 3, 0.002)
    near, wide = 0.8 * stats.norm.pdf(y[:, None], 0, np.hypot(tau, 0.5)), 0.2 * stats.norm.pdf(y[:, None], 0, 9.25**0.5)
    weights = special.softmax(np.log(near + wide).sum(0) - tau**2 / 2)
    post = jg.fit(baskets, {"y": y}, seed=1)
    assert "centring_by_component" in post.explain().codes
    assert_mean(post["tau"].draws, weights @ tau)
    assert_mean(post["tau"].draws < 0.02, weights[tau < 0.02].sum())
    shares = (near * tau**2 / (tau**2 + 0.25) + wide * 9 / 9.25) / (near + wide)
    assert_mean(post["effect"].draws, y * (shares @ weights))


@pytest.mark.parametrize("spike", [0.01, None], ids=["known", "unknown"])
def test_eight_spikes_on_slabs(spike, assert_mean):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 8)) + 0.7 * rng.normal(size=(60, 1))
    y = rng.normal(X[:, :3] @ [1, 0.4, 0.25])

    @jg.model
    def sparse(X, y):
        narrow = jg.Normal(0, spike or jg.prior("spike", jg.HalfNormal(0.1)))
        b = jg.prior("b", jg.Mixture([0.7, 0.3], [narrow, jg.Normal(0, 2)]), per=X.columns)
        jg.observe(y, jg.StudentT(1e6, X @ b, 1))

    flags = np.array(list(itertools.product([0, 1], repeat=8)))
    spikes = np.array([spike]) if spike else np.arange(0.005, 0.45, 0.01)
    sds = np.where(flags[:, None], 2, spikes[:, None])
    precision, pull = np.eye(8) + sds[..., None] * (X.T @ X) * sds[..., None, :], y @ X * sds
    means = np.linalg.solve(precision, pull[..., None])[..., 0]
    logs = (np.vecdot(pull, means) - np.linalg.slogdet(precision)[1]) / 2 - 50 * spikes**2
    weights = special.softmax(logs + stats.bernoulli.logpmf(flags, 0.3).sum(1)[:, None])
    post = jg.fit(sparse, {"X": X, "y": y}, seed=1)
    assert_mean(post["b"].draws, (weights[..., None] * sds * means).sum((0, 1)))
    if not spike:
        assert_mean(post["spike"].draws < 0.01, weights[:, 0].sum())


def test_a_bump_that_may_not_exist(assert_mean):
    """Under the outcome that it does, it has several likely places."""
    x = np.linspace(0, 20, 41)
    y = 0.8 * np.cos(2.4 * np.arange(41)) + sum(2.3 * np.exp(-2 * (x - at) ** 2) for at in (4, 15))

    @jg.model
    def bump(x, y):
        height = jg.prior("on", jg.Bernoulli(0.2)) * jg.prior("a", jg.HalfNormal(3))
        mean = height * jg.exp(-2 * (x - jg.prior("c", jg.Uniform(0, 20))) ** 2)
        jg.observe(y, jg.StudentT(1e6, mean + jg.prior("b", jg.Normal(0, 1e-3)), 1))

    a, shape = np.arange(0.01, 15, 0.02)[:, None], np.exp(-2 * (x - np.arange(0.01, 20, 0.02)[:, None]) ** 2)
    ratio = 0.02 * (stats.halfnorm.pdf(a, 0, 3) * np.exp(a * (shape @ y) - a * a * (shape**2).sum(1) / 2)).sum(0).mean()
    assert_mean(jg.fit(bump, {"x": x, "y": y}, seed=1)["on"].draws, ratio / (ratio + 4))


def opinion(rng, shoulder, is_strict):
    """Of draws from a standard Normal, where the density may also have a low, wide shoulder in coordinate 1."""

    def log_density(x):
        wide = np.log(shoulder + 1e-300) + stats.norm.logpdf(x[:, 1], 0, 30)
        return np.logaddexp(stats.norm.logpdf(x[:, 1]), wide) + stats.norm.logpdf(x[:, [0, 2]]).sum(1)

    return second_opinion(
        rng.normal(size=(4000, 3)), log_density, (), rng.normal(0, 30, (256, 3)), 4000, is_strict, rng
    )


@pytest.mark.parametrize("is_strict", [False, True])
def test_the_second_opinion_finds_a_shoulder_and_seldom_a_false_one(is_strict):
    rng = np.random.default_rng(0)
    found = [opinion(rng, 0.01, is_strict) for _ in range(20)]
    assert all(each and each.coordinate == 1 for each in found)
    assert sum(bool(opinion(rng, 0, is_strict)) for _ in range(60)) <= 2 * is_strict


@pytest.mark.long
def test_the_evidence_of_tempering_has_an_honest_error():
    evidences = [jg.fit(step, {"x": LINE, "y": STEP}, seed=seed).log_evidence() for seed in range(20)]
    values, errors = np.array([(float(each), each.error) for each in evidences]).T
    assert 0.6 < values.std(ddof=1) / np.sqrt(np.mean(errors**2)) < 1.5


@pytest.mark.long
def test_five_components_are_fitted_and_put_in_order():
    @jg.model
    def five(y):
        k = jg.plate("k", 5)
        mu, sd = jg.prior("mu", jg.Normal(0, 10), per=k), jg.prior("sd", jg.LogNormal(0, 0.5), per=k)
        jg.observe(y, jg.Mixture(jg.prior("w", jg.Dirichlet(2), per=k), [jg.Normal(mu[i], sd[i]) for i in range(5)]))

    groups = np.random.default_rng(0).normal(6 * np.arange(-2, 3), 1, (60, 5))
    assert jg.fit(five, {"y": groups.ravel()}, seed=1)["mu"].mean() == pytest.approx(groups.mean(0), abs=0.1)
