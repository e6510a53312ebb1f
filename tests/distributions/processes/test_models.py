"""Processes together with each other and the rest of a model, against a Kalman filter or dense algebra."""

import pickle

import numpy as np
import pytest
from pytest import approx
from scipy import linalg, special, stats

import jigo as jg
from jigo import expr as ex
from jigo.engine import quadrature
from jigo.model import bind
from jigo.planner import make_plan
from jigo.planner.rewrites import sparse_gaussian
from jigo.posterior import drawing
from jigo.posterior.marginals import routes

RNG = np.random.default_rng(3)
WALKED = {"t": np.arange(3000), "y": 1000 + np.cumsum(RNG.normal(0, 0.3, 3000)) + RNG.normal(0, 1, 3000)}
SHOPS = {"shop": np.repeat(["a", "b"], 40), "t": np.tile(np.arange(40), 2), "x": RNG.normal(size=80)}
SHOPS["y"] = RNG.normal(size=80)


@jg.model
def local_level(t, y):
    walk = jg.GaussianRandomWalk(jg.prior("sd", jg.HalfNormal(1)), start=jg.Flat())
    jg.observe(y, jg.Normal(jg.prior("level", walk, per=jg.timeline(t))[t], jg.prior("sigma", jg.HalfNormal(2))))


@pytest.fixture(scope="module")
def filtered():
    """Kalman's filter on a grid: the spreads, their weights, and the last level's mean and variance at each."""
    sd, sigma = np.meshgrid(np.linspace(0.18, 0.45, 50), np.linspace(0.85, 1.15, 50))
    log_p, mean, variance = -(sd**2) / 2 - sigma**2 / 8, WALKED["y"][0], sigma**2
    for value in WALKED["y"][1:]:
        total = variance + sd**2 + sigma**2
        log_p, gain = log_p - 0.5 * ((value - mean) ** 2 / total + np.log(total)), 1 - sigma**2 / total
        mean, variance = mean + gain * (value - mean), gain * sigma**2
    return sd, sigma, special.softmax(log_p), mean, variance


@pytest.mark.parametrize("most_work", [np.inf, 0])
def test_a_long_walk_from_a_flat_start(filtered, monkeypatch, most_work):
    monkeypatch.setattr(quadrature, "MOST_EXACT_WORK", most_work)
    (sd, sigma, weights, mean, variance), post = filtered, jg.fit(local_level, WALKED, seed=1)
    assert post["sd"].mean() == approx(np.vdot(weights, sd), abs=1e-6)
    last = np.vdot(weights, mean)
    assert post["level"].mean()[-1] == approx(last, abs=1e-4)
    total = post.predict({"t": 3000 + np.arange(3)})["y"].sum()
    variances = 9 * (variance + (mean - last) ** 2) + 14 * sd**2 + 3 * sigma**2
    assert total.method == "quadrature" and total.variance() == approx(np.vdot(weights, variances), rel=1e-4)


def test_draws_on_demand_are_those_of_the_whole(monkeypatch):
    data = {name: each[:200] for name, each in WALKED.items()}
    whole = jg.fit(local_level, data, seed=1, draws=200)
    expected = whole["level"].draws, whole.predict({"t": 205}, seed=2)["y"].draws
    monkeypatch.setattr(drawing, "MOST_HELD", 1000)
    monkeypatch.setattr(drawing, "MOST_NUMBERS", 800 * 100)
    post = jg.fit(local_level, data, seed=1, draws=200)
    assert post["level"][7].draws == approx(expected[0][..., 7])
    assert post["level"].sum().draws == approx(expected[0].sum(-1))
    assert post.predict({"t": 205}, seed=2)["y"].draws == approx(expected[1])


@pytest.mark.long
def test_a_sampler_takes_the_spreads_of_a_block_too_long_to_keep(filtered, monkeypatch):
    @jg.model
    def m(t, y):
        sd = jg.prior("sd", jg.HalfNormal(1)) * jg.prior("one", jg.LogNormal(0, 1e-4))
        level = jg.prior("level", jg.GaussianRandomWalk(sd, start=jg.Flat()), per=jg.timeline(t))
        jg.observe(y, jg.Normal(level[t], jg.prior("sigma", jg.HalfNormal(2))))

    monkeypatch.setattr(sparse_gaussian, "MOST_KEPT", 1000)
    monkeypatch.setattr(routes, "MOST_HELD", 10**6)
    (sd, _, weights, mean, _), post = filtered, jg.fit(m, WALKED, seed=1)
    assert post["sd"].mean() == approx(np.vdot(weights, sd), abs=4 * post["sd"].sd() / 400**0.5)
    assert post["level"].mean()[-1] == approx(np.vdot(weights, mean), abs=0.005)


def test_the_integral_has_the_gradient_that_differences_give():
    @jg.model
    def m(t, y):
        r = jg.prior("r", jg.Uniform(-1, 1))
        x = jg.prior("x", jg.AR(partial=[r, 0.3], sd=0.5, mean=r * r), per=jg.timeline(t))
        jg.observe(y, jg.Normal(x[t], jg.prior("sigma", jg.HalfNormal(2))))

    joint = make_plan(bind(m, SHOPS).joint).rewrite.joint
    unknowns, density = [each.value for each in joint.unknowns], joint.log_density()
    points = np.array([0.4, 0.8]) + 1e-6 * np.vstack([np.eye(2), -np.eye(2), [0, 0]])
    values = dict(zip(unknowns, points.T, strict=True))
    found = ex.evaluate(density, values)
    gradient = [each[-1] for each in ex.evaluate_all(ex.gradient(density, unknowns), values)]
    assert gradient == approx((found[:2] - found[2:4]) / 2e-6, rel=1e-6)


def test_series_with_a_shared_trend_and_a_coefficient_are_one_block():
    @jg.model
    def m(shop, t, x, y):
        time = jg.timeline(t)
        drift = jg.prior("drift", jg.AR([0.8], 0.06), per=time)
        start = jg.Normal(jg.prior("a", jg.Normal(1, 2), per=shop), 0.5)
        level = jg.prior(
            "level", jg.GaussianRandomWalk({"a": 0.1, "b": 0.2, "c": 0.3}, start=start, drift=drift), per=(shop, time)
        )
        jg.observe(y, jg.Normal(level[shop, t] + jg.prior("b", jg.Normal(0, 1)) * x, 0.7))

    new = {"shop": ["a", "c", "c", "b"], "t": [43, 2, 41, 7], "x": [1, 0, 2, 0]}
    shop, t, x = (np.r_[SHOPS[name], new[name]] for name in new)
    steps, sds = 1.0 * (np.arange(1, 44) <= t[:, None]), np.select([shop == "a", shop == "b"], [0.1, 0.2], 0.3)
    cov = steps @ linalg.toeplitz(0.01 * 0.8 ** np.arange(43)) @ steps.T + np.outer(x, x) + 0.49 * np.eye(84)
    cov += (shop == shop[:, None]) * (4.25 + sds**2 * np.minimum.outer(t, t))
    gain = np.linalg.solve(cov[:80, :80], cov[:80, 80:]).T
    post = pickle.loads(pickle.dumps(jg.fit(m, SHOPS, seed=1)))
    assert float(post.log_evidence()) == approx(
        stats.multivariate_normal.logpdf(SHOPS["y"], np.ones(80), cov[:80, :80])
    )
    y, mean, cov = post.predict(new)["y"], 1 + gain @ (SHOPS["y"] - 1), cov[80:, 80:] - gain @ cov[:80, 80:]
    assert y.method == "exact" and y.mean() == approx(mean) and y.variance() == approx(np.diag(cov))
    assert y.sum(by="shop")["c"].variance() == approx(cov[1:3, 1:3].sum())
    assert y.sum().draws.var() == approx(cov.sum(), rel=4.5 * (2 / 4000) ** 0.5)
    seen = [1.5, -2, 4, 0]
    assert post.log_predictive(new | {"y": seen}).joint == approx(stats.multivariate_normal.logpdf(seen, mean, cov))
    # Each prediction draws its own future, so two of them differ.
    assert (y[0] - post.predict(new)["y"][0]).sd() > 1


def test_a_known_process_has_a_mode_and_can_be_plugged_in(example):
    @jg.model
    def m(t, y):
        jg.observe(y, jg.Normal(jg.prior("x", example.prior(0.7), per=example.plate(t))[t], 1))

    post = jg.fit(m, {"t": example.labels[:12], "y": SHOPS["y"][:12]})
    assert post.map()["x"] == approx(post["x"].mean())
    rows = {"t": example.labels[[3, 14 if example.extends else 5]]}
    for plug_in in ("mean", "map"):
        assert post.predict(rows, plug_in=plug_in)["y"].mean() == approx(post.predict(rows)["y"].mean(), abs=1e-6)


def test_an_unknown_spread_has_no_joint_mode():
    with pytest.raises(jg.JigoError, match="the spread of level goes to zero"):
        jg.fit(local_level, {"t": np.arange(20), "y": SHOPS["y"][:20]}).map()


def test_the_lags_may_be_a_plate():
    @jg.model
    def m(t, y):
        r = jg.prior("r", jg.Uniform(-1, 1), per=jg.plate("lag", 2))
        jg.observe(y, jg.Normal(jg.prior("x", jg.AR(partial=r, sd=1), per=jg.timeline(t))[t], 1))

    x = jg.simulate(m, {"t": np.arange(3)}, values={"r": [0.5, -0.4]})["x"]
    assert x.variance() == approx(np.full(3, 1 / 0.75 / 0.84))


def walk(start=None):
    return jg.GaussianRandomWalk(1, start=start or jg.Normal(0, 1))


def uniform(name):
    return jg.prior(name, jg.Uniform(0, 0.9))


@pytest.mark.parametrize(
    ("mean", "message"),
    [
        (lambda shop, t: jg.prior("u", walk(), per=t)[t], r"t has no order.*jg\.timeline\(t\)"),
        (lambda shop, t: jg.prior("u", walk(), per=(jg.timeline(t), shop))[t, shop], "timeline t last"),
        (lambda shop, t: jg.prior("u", walk()), "needs a plate"),
        (lambda shop, t: jg.prior("u", walk(), per=jg.rows), "needs a plate"),
        (lambda shop, t: jg.GaussianRandomWalk(1), "needs start="),
        (lambda shop, t: walk(jg.StudentT(3, 0, 1)), "cannot start from"),
        (lambda shop, t: jg.prior("u", jg.AR([1.0], 1), per=jg.timeline(t))[t], "must be stationary"),
        (lambda shop, t: jg.prior("u", jg.AR([0.7, 0.5], 1), per=jg.timeline(t))[t], "must be stationary"),
        (lambda shop, t: jg.prior("u", jg.AR(jg.prior("c", jg.Normal(0, 1)), 1), per=jg.timeline(t))[t], "Uniform"),
        (lambda shop, t: jg.prior("u", jg.AR([uniform("c"), uniform("d")], 1), per=jg.timeline(t))[t], "partial="),
        (lambda shop, t: jg.prior("u", jg.AR([0.5], np.ones(40)), per=jg.timeline(t))[t], "sd cannot change along t"),
        (lambda shop, t: jg.prior("u", jg.ICAR([("a", "B")], 1), per=shop)[shop], "no label 'B'. Did you mean 'b'"),
        (lambda shop, t: jg.prior("u", jg.ICAR([("a", "a")], 1), per=shop)[shop], "its own neighbour"),
        (lambda shop, t: jg.ICAR(["ab"], 1), "pairs of labels"),
        (lambda shop, t: jg.Seasonal(365.25, 1, start=jg.Flat()), "jg.fourier"),
        (lambda shop, t: jg.Matern(1, 1, nu=2), "nu is 2"),
        (lambda shop, t: jg.prior("u", jg.GaussianProcess(jg.Matern(1, 1)), per=shop)[shop], "holds text"),
        (
            lambda shop, t: jg.prior("u", jg.GaussianProcess(jg.SquaredExponential(1, 1)), per=jg.plate("p", 1001))[0],
            "Matern",
        ),
        (lambda shop, t: jg.prior("u", walk(jg.Flat()), per=jg.timeline(t))[t] + jg.prior("a", jg.Flat()), "improper"),
    ],
)
def test_bad_models_are_refused_with_a_remedy(mean, message):
    with pytest.raises(jg.JigoError, match=message):
        jg.fit(jg.model(lambda shop, t, y: jg.observe(y, jg.Normal(mean(shop, t), 1))), SHOPS)


def test_a_flat_start_serves_later_steps_but_no_new_series():
    @jg.model
    def m(shop, t, y):
        season = jg.prior("season", jg.Seasonal(2, 0.1, start=jg.Flat()), per=(shop, jg.timeline(t)))
        jg.observe(y, jg.Normal(season[shop, t], 1))

    post = jg.fit(m, SHOPS)
    assert post.predict({"shop": "b", "t": 40})["y"].mean() == approx(-post["season"]["b", 39].mean())
    with pytest.raises(jg.JigoError, match="'c' was not in the fit"):
        post.predict({"shop": "c", "t": 40})
