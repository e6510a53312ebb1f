"""The Gaussian block, against grids, dense algebra and NUTS."""

import numpy as np
import pytest
from scipy import special, stats

import jigo as jg
from jigo.diagnostics import mcse_mean
from jigo.engine import part
from jigo.engine.block import solver


def codes(post):
    return post.explain().codes


def by_block(model, data, **options):
    post = jg.fit(jg.model(model), data, seed=1, **options)
    assert "gaussian_block" in codes(post)
    return post


def as_written(g, n, y):
    mu = jg.prior("mu", jg.Normal(0, 1))
    a = jg.prior("a", jg.Normal(mu, jg.prior("tau", jg.HalfCauchy(2.5))), per=g)
    jg.observe(y, jg.Binomial(n, logit=a[g]))


def standardised(g, n, y):
    mu, tau = jg.prior("mu", jg.Normal(0, 1)), jg.prior("tau", jg.HalfCauchy(2.5))
    jg.observe(y, jg.Binomial(n, logit=mu + tau * jg.prior("z", jg.Normal(0, 1), per=g)[g]))


def grid_posterior(log_likelihood, mu, log_tau):
    """Each cell's share, and the log evidence."""
    logs = log_likelihood + stats.norm.logpdf(mu) + stats.halfcauchy.logpdf(np.exp(log_tau), 0, 2.5) + log_tau
    cell = np.diff(mu.ravel())[0] * np.diff(log_tau.ravel())[0]
    return special.softmax(logs), special.logsumexp(logs) + np.log(cell)


@pytest.mark.parametrize("model", [as_written, standardised])
def test_a_funnel_and_its_evidence_match_a_grid(model, assert_mean):
    y, n = np.array([0, 1, 3, 2, 7, 4]), np.array([5, 9, 10, 6, 12, 14])
    mu, log_tau, z = np.linspace(-4, 3, 50)[:, None], np.linspace(-9, 3, 60), np.linspace(-6, 6, 121)
    chance = special.expit(mu[..., None] + np.exp(log_tau)[:, None] * z)
    groups = [stats.binom.pmf(k, m, chance) @ (0.1 * stats.norm.pdf(z)) for k, m in zip(y, n, strict=True)]
    shares, evidence = grid_posterior(np.log(groups).sum(0), mu, log_tau)

    post = by_block(model, {"g": np.arange(6), "n": n, "y": y})
    assert_mean(post["mu"].draws, (shares * mu).sum())
    assert_mean(np.log(post["tau"].draws), (shares * log_tau).sum())
    found = post.log_evidence()
    assert found.error < 0.03 and abs(float(found) - evidence) < 4 * found.error + 1e-3


@pytest.mark.parametrize("model", [as_written, standardised])
def test_both_modes_of_a_spread_get_their_share(model, assert_mean):
    y, n = np.array([1114, 1158, 1186, 1210, 1233, 1258, 1289, 1339]), 2_000_000
    mu, log_tau = np.arange(-8, 4, 0.004)[:, None], np.linspace(-9, 4, 200)
    # With such counts, each group's likelihood is Normal in its logit.
    logits, variances = special.digamma(y) - special.digamma(n - y), 1 / y
    logs = sum(
        stats.norm.logpdf(x, mu, np.sqrt(np.exp(2 * log_tau) + v)) for x, v in zip(logits, variances, strict=True)
    )
    shares, _ = grid_posterior(logs, mu, log_tau)

    post = by_block(model, {"g": np.arange(8), "n": np.full(8, n), "y": y})
    assert "several_modes" in codes(post)
    assert_mean(post["tau"].draws > 1, shares[:, log_tau > 0].sum())


def test_each_series_gets_its_own_spread(assert_mean):
    rng, count, steps = np.random.default_rng(0), 10, 12
    y = np.cumsum(rng.normal(size=(count, steps)) * rng.uniform(0, 1, (count, 1)), 1) + rng.normal(size=(count, steps))
    x = rng.normal(size=y.shape)

    def model(series, t, x, y):
        sd = jg.prior("sd", jg.HalfNormal(1), per=series)
        level = jg.prior("level", jg.GaussianRandomWalk(sd, start=jg.Normal(0, 2)), per=(series, jg.timeline(t)))
        jg.observe(y, jg.Normal(level[series, t] + jg.prior("b", jg.Normal(0, 1)) * x, 1))

    # Given b, the series are independent.
    b, sd, t = np.linspace(-1, 1, 41), np.arange(0.02, 4, 0.04), np.arange(steps)
    residuals = y - b[:, None, None] * x
    covariances = (4 + np.eye(steps) + each**2 * np.minimum.outer(t, t) for each in sd)
    densities = np.array([stats.multivariate_normal(cov=each).pdf(residuals) for each in covariances])
    densities *= stats.norm.pdf(sd)[:, None, None]
    shares = special.softmax(np.log(densities.sum(0)).sum(1) - b**2 / 2)

    data = {"series": np.repeat(np.arange(count), steps), "t": np.tile(t, count), "x": x.ravel(), "y": y.ravel()}
    post = by_block(model, data)
    assert_mean(post["b"].draws, shares @ b)
    assert_mean(post["sd"].draws, shares @ (np.tensordot(sd, densities, 1) / densities.sum(0)))


def crossed(row, column, y):
    u = jg.prior("u", jg.Normal(0, jg.prior("sd_u", jg.HalfNormal(1))), per=row)
    v = jg.prior("v", jg.Normal(0, jg.prior("sd_v", jg.HalfNormal(1))), per=column)
    jg.observe(y, jg.Normal(jg.prior("a", jg.Normal(0, 3)) + u[row] + v[column], jg.prior("sigma", jg.HalfNormal(2))))


@pytest.mark.long
def test_crossed_factors_take_turns_and_match_the_analysis_of_variance(assert_mean):
    rng, k = np.random.default_rng(0), 230
    y = 1 + 0.3 * rng.normal(size=(k, 1)) + 0.1 * rng.normal(size=k) + rng.normal(size=(k, k))
    # In a full table the covariance has four eigenvalues, and each has its own sum of squares.
    u, v, sigma = np.meshgrid(np.linspace(0.2, 0.45, 60), np.linspace(0.04, 0.18, 60), np.linspace(0.98, 1.02, 60))
    rows, columns = y.mean(1, keepdims=True) - y.mean(), y.mean(0) - y.mean()
    parts = [
        (1, k * k * y.mean() ** 2, sigma**2 + k * (u**2 + v**2) + 9 * k * k),
        (k - 1, k * np.sum(rows**2), sigma**2 + k * u**2),
        (k - 1, k * np.sum(columns**2), sigma**2 + k * v**2),
        ((k - 1) ** 2, np.sum((y - y.mean() - rows - columns) ** 2), sigma**2),
    ]
    logs = sum(-0.5 * (count * np.log(variance) + squares / variance) for count, squares, variance in parts)
    shares = special.softmax(logs - (u**2 + v**2 + sigma**2 / 4) / 2)

    row, column = np.indices(y.shape).reshape(2, -1)
    post = by_block(crossed, {"row": row, "column": column, "y": y.ravel()}, draws=500)
    assert "take turns" in str(post.explain())
    for name, values in {"sd_u": u, "sd_v": v, "sigma": sigma}.items():
        assert_mean(post[name].draws, (shares * values).sum())


ROWS = {
    "ordinal": lambda eta, x: jg.OrderedLogistic(
        eta, jg.prior("c", jg.Normal(0, 2), per=jg.plate("cut", 2), ordered=True)
    ),
    "student": lambda eta, x: jg.StudentT(4, eta, jg.prior("c", jg.HalfNormal(1))),
    "spread": lambda eta, x: jg.Normal(eta, jg.exp(jg.prior("c", jg.Normal(0, 1)) * x)),
    "counts": lambda eta, x: jg.NegativeBinomial(mean=jg.exp(eta), dispersion=jg.prior("c", jg.Gamma(4, rate=1))),
}


@pytest.mark.parametrize("rows", ROWS)
def test_any_rows_and_a_heavy_tailed_slope_agree_with_nuts(rows):
    rng = np.random.default_rng(1)
    g, x = np.repeat(np.arange(8), 15), rng.normal(size=120)
    y = np.digitize(np.linspace(-2, 2, 8)[g] + 0.5 * x + rng.logistic(size=120), [-1, 1])

    def model(g, x, y):
        u = jg.prior("u", jg.Normal(0, jg.prior("tau", jg.LogNormal(0, 0.4))), per=g)
        slope = jg.prior("b", jg.StudentT(5, 0, 1))
        jg.observe(y, ROWS[rows](u[g] + slope * x, x + u[g] / 4))

    data = {"g": g, "x": x, "y": y}
    ours, theirs = by_block(model, data), jg.fit(jg.model(model), data, method="nuts", seed=1)
    for name in ("u", "tau", "b", "c"):
        for a, b in ((ours[name].draws ** power, theirs[name].draws ** power) for power in (1, 2)):
            assert np.all(abs(a.mean((0, 1)) - b.mean((0, 1))) < 4.5 * np.hypot(mcse_mean(a), mcse_mean(b)))


@pytest.mark.long
def test_the_spread_of_many_heavy_tailed_effects_is_unbiased():
    @jg.model
    def studies(se, y):
        jg.observe(y, jg.Normal(jg.prior("a", jg.StudentT(3, 0, jg.prior("tau", jg.HalfNormal(1))), per=jg.rows), se))

    rng = np.random.default_rng(0)
    y = 0.15 * rng.standard_t(3, 80) + (se := rng.uniform(0.3, 1, 80)) * rng.normal(size=80)
    taus, u = np.arange(0.002, 1.2, 0.004), np.sinh(np.linspace(-9, 9, 3001))
    weights = np.gradient(u) / (1 + u**2 / 3) ** 2
    logs = [np.log(np.exp(-0.5 * ((y - tau * u[:, None]) / se) ** 2).T @ weights).sum() - tau**2 / 2 for tau in taus]
    truth = np.average(taus, weights=np.exp(logs - np.max(logs)))
    draws = [jg.fit(studies, {"se": se, "y": y}, seed=seed)["tau"].draws for seed in range(25)]
    assert abs(np.mean([(each.mean() - truth) / mcse_mean(each) for each in draws])) < 3 / 25**0.5


def counts(t, y, scale):
    walk = jg.GaussianRandomWalk(jg.prior("sd", jg.HalfNormal(scale.mean())), start=jg.Normal(2, 1))
    jg.observe(y, jg.Poisson(jg.exp(jg.prior("level", walk, per=jg.timeline(t))[t])))


def test_a_walk_that_hardly_moves_is_a_constant(assert_mean):
    y = np.random.default_rng(0).poisson(7, 60)
    level = np.linspace(1, 3, 400)
    shares = special.softmax(y.sum() * level - len(y) * np.exp(level) - (level - 2) ** 2 / 2)
    post = by_block(counts, {"t": np.arange(60), "y": y, "scale": np.full(60, 1e-8)})
    assert_mean(post["sd"].draws / 1e-8, np.sqrt(2 / np.pi))
    assert_mean(post["level"].draws[..., 30], shares @ level)


def test_draws_that_would_not_fit_are_thinned_and_still_save_and_update(monkeypatch, tmp_path):
    data = {"t": np.arange(100), "y": np.random.default_rng(0).poisson(7, 100), "scale": np.full(100, 0.1)}
    whole = by_block(counts, data)
    monkeypatch.setattr(solver, "MOST_ELEMENTS", 50_000)
    monkeypatch.setattr(solver, "MOST_KEPT", 50_000)
    monkeypatch.setattr(solver, "WATCHED", 10)
    monkeypatch.setattr(part, "MOST_NUMBERS", 100_000)
    with pytest.raises(jg.JigoError, match="fewer draws"):
        jg.fit(jg.model(counts), data, method="nuts")
    post = by_block(counts, data)
    kept = post["level"].draws
    assert "thinned" in codes(post) and kept.size <= 50_000 and post["sd"].draws.shape == kept.shape[:2]
    assert np.all(abs(kept.mean((0, 1)) - whole["level"].mean()) < 5 * mcse_mean(kept))

    post.save(tmp_path / "fit.jigo")
    loaded = jg.load(tmp_path / "fit.jigo")
    assert np.array_equal(loaded["level"].draws, kept)
    ours, theirs = loaded.log_evidence(), whole.log_evidence()
    assert abs(float(ours) - float(theirs)) < 4 * np.hypot(ours.error, theirs.error) + 1e-9
    assert whole.update({"t": [100], "y": [9], "scale": [0.1]})["level"].draws.shape[2] == 101


@pytest.mark.long
def test_the_evidence_counts_jumps_that_the_approximation_seldom_makes():
    y = np.random.default_rng(0).normal(np.repeat([0, -2], [28, 12]))

    def model(t, y):
        steps = jg.Process(jg.Normal(0, 2), lambda before: jg.StudentT(2, before, 0.12))
        jg.observe(y, jg.Normal(jg.prior("level", steps, per=jg.timeline(t))[t], 1))

    grid = np.arange(-8, 8, 0.02)
    mass, kernel = 0.02 * stats.norm.pdf(grid, 0, 2), 0.02 * stats.t.pdf(grid, 2, grid[:, None], 0.12)
    for value in y:
        mass = (last := mass * stats.norm.pdf(value, grid)) @ kernel
    found = [jg.fit(jg.model(model), {"t": np.arange(40), "y": y}, seed=seed).log_evidence() for seed in range(10)]
    gaps, errors = np.transpose([(float(each) - np.log(last.sum()), each.error) for each in found])
    assert abs(gaps.sum()) < 3.5 * np.linalg.norm(errors)
