"""Default priors against flat ones on a grid or by least squares, and conflicts between a prior and the data."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logsumexp

import jigo as jg

LIKELIHOODS = {
    "bernoulli": lambda y, eta: y * eta - np.logaddexp(0, eta),
    "poisson": lambda y, eta: y * eta - np.exp(np.minimum(eta, 200)),
}


def moments(grid, log_density):
    weights = np.exp(log_density - logsumexp(log_density))
    assert max(weights[0], weights[-1]) < 1e-3  # the grid holds it all
    mean = weights @ grid
    return mean, np.sqrt(weights @ (grid - mean) ** 2)


@pytest.mark.parametrize(
    ("family", "predictor", "a", "b", "reach"),
    [
        ("bernoulli", lambda r: r.lognormal(0, 3, 500), -1, 0.5, (1, 0.6)),
        ("bernoulli", lambda r: np.append(r.normal(size=299), 1e7), 0, 1, (1, 1)),
        ("bernoulli", lambda r: np.append(r.uniform(size=300), [999] * 300), -1.5, 3, (1.5, 2.8)),
        ("bernoulli", lambda r: r.normal(size=700), 0, 14, (1.5, 12)),
        ("bernoulli", lambda r: 1.0 * (np.arange(1500) < 40), -5, 7, (2.5, 4)),
        ("poisson", lambda r: np.arange(40.0) % 2, 0, 15, (1.2, 1.2)),
        ("poisson", lambda r: r.lognormal(0, 2.5, 300), 2, -0.8, (0.3, 0.3)),
    ],
    ids=["skewed", "outlier", "sentinel", "strong", "rare", "many times over", "skewed counts"],
)
def test_a_slope_is_what_a_flat_prior_gives(family, predictor, a, b, reach):
    x = predictor(rng := np.random.default_rng(4))
    y = rng.poisson(np.exp(a + b * x)) if family == "poisson" else 1 * (rng.uniform(size=len(x)) < expit(a + b * x))
    slopes = b + reach[1] * np.linspace(-1, 1, 121)
    if b == 15:  # two groups of counts, whose log rates are exactly log-Gammas
        totals = np.bincount(x.astype(int), y)
        mean, sd = np.diff(stats.loggamma(totals).mean())[0], np.hypot(*stats.loggamma(totals).std())
    else:
        intercepts = a + reach[0] * np.linspace(-1, 1, 61)[:, None]
        heights = [logsumexp(LIKELIHOODS[family](y, intercepts + each * x).sum(1)) for each in slopes]
        mean, sd = moments(slopes, np.array(heights))
    fit = jg.regress("y ~ x", {"x": x, "y": y}, family, seed=1)
    assert fit["x"].mean() == pytest.approx(mean, abs=0.2 * sd)
    assert fit["x"].sd() == pytest.approx(sd, rel=0.1)
    assert not fit.conflicts


def test_a_student_t_ignores_wild_predictors():
    x = (rng := np.random.default_rng(5)).normal(size=200)
    y = 5 * x + rng.normal(size=200)
    fit = jg.regress("y ~ x", {"x": np.append([1e4] * 3, x[3:]), "y": y}, "student_t", seed=1)
    clean = stats.linregress(x[3:], y[3:])
    assert fit["x"].mean() == pytest.approx(clean.slope, abs=clean.stderr)


def test_groups_that_differ_hugely_on_a_log_link():
    g, effects = np.arange(100) % 10, np.linspace(-8, 8, 10)
    y = np.random.default_rng(6).poisson(np.exp(13 + effects[g]))
    sds = np.linspace(1, 40, 500)  # each group's effect is all but known, so a flat prior leaves this
    mean, sd = moments(sds, -9 * np.log(sds) - (effects**2).sum() / (2 * sds**2))
    assert jg.regress("y ~ (1 | g)", {"g": g, "y": y}, "poisson", seed=1)["sd(1|g)"].mean() == pytest.approx(
        mean, abs=0.35 * sd
    )


@pytest.mark.parametrize("groups", [10, 400])
def test_a_slope_within_groups_that_their_means_hide(groups):
    rng, g = np.random.default_rng(7), np.arange(6 * groups) % groups
    within = rng.normal(size=len(g))
    x, y = 100 * rng.normal(size=groups)[g] + within, 2 * within + rng.normal(0, 0.2, len(g))
    expected = stats.linregress(*(each - (np.bincount(g, each) / 6)[g] for each in (x, y)))
    fit = jg.regress("y ~ x + (1 | g)", {"g": g, "x": x, "y": y})
    assert fit["x"].mean() == pytest.approx(expected.slope, abs=0.02)


def test_the_mean_of_slopes_on_groups_of_every_size():
    rng, g = np.random.default_rng(8), np.arange(240) % 12
    size = 10.0 ** (g % 4)
    x = size * rng.normal(size=240)
    fit = jg.regress("y ~ x + (0 + x | g)", {"g": g, "x": x, "y": x / size + rng.normal(0, 0.05, 240)})
    assert fit["x"].mean() == pytest.approx(np.mean(1 / size), abs=0.2 * fit["x"].sd())


@pytest.mark.parametrize("x", [np.arange(20.0), np.exp(np.arange(20.0)), np.arange(20) // 10])
def test_separation_leaves_a_finite_slope_that_separates(x):
    fit = jg.regress("y ~ x", {"x": x, "y": np.arange(20) // 10}, "bernoulli", seed=1)
    lower, upper = np.array(fit["x"].interval()) * (x[10] - x[9])  # the change in log odds across the gap
    assert 0 < lower < upper < 50


def test_the_exact_routes_stay():
    rng = np.random.default_rng(9)
    rows = {"x": rng.lognormal(0, 2, 200), "g": np.arange(200) % 9, "y": rng.normal(size=200)}
    assert {jg.regress(f"y ~ x + {more}", rows)["x"].method for more in ("1", "(1 | g)")} == {"quadrature"}


@pytest.fixture(scope="module")
def line():
    x = (rng := np.random.default_rng(10)).normal(size=100)
    return {"x": x, "g": np.arange(100) % 5, "y": 1000 + 50 * x + rng.normal(size=100)}


@pytest.mark.parametrize(
    ("name", "prior", "side"),
    [
        ("x", "Normal(49, 0.1)", "higher"),
        ("x", "Normal(80, 5)", "lower"),
        ("x", "Uniform(0, 49)", "higher"),
        ("(Intercept)", "Normal(990, 2)", "higher"),
        ("sigma", "HalfNormal(0.1)", "higher"),
        ("sigma", "LogNormal(2, 0.3)", "lower"),
        ("sigma", "Uniform(3, 10)", "lower"),
        ("x", "Normal(0, 100)", None),
        ("x", "Mixture([0.5, 0.5], [Normal(0, 1), Normal(0, 9)])", "higher"),
        ("sigma", "Truncated(Normal(1, 1), lower=0)", None),
        ("x", "Flat()", None),
        ("sigma", "HalfNormal(1e6)", None),
    ],
)
def test_a_conflict_leads_the_reading(line, name, prior, side):
    fit = jg.regress("y ~ x", line, priors={name: prior}, seed=1)
    assert fit.to_dict()["conflicts"] == ({name: side} if side else {})
    assert fit.reading.startswith(f"The data conflict with the prior of {name}") == bool(side)


def test_a_right_prior_is_seldom_said_to_conflict():
    rng, alarms = np.random.default_rng(11), 0
    for sd in np.geomspace(0.01, 10, 60):
        x, b = rng.normal(size=(3, 25)), rng.normal(0, sd, 3)
        rows = dict(zip("abc", x, strict=True)) | {"y": b @ x + rng.normal(size=25)}
        alarms += len(jg.regress("y ~ a + b + c", rows, priors=dict.fromkeys("abc", jg.Normal(0, sd))).conflicts)
    assert alarms <= stats.binom(180, 0.003).ppf(0.999)


def test_a_prior_goes_to_the_coefficient_that_it_names(line):
    rows = line | {"Intercept": line["g"], "a b": line["x"] ** 2, "ab": line["x"] ** 3}
    priors = jg.regress(
        "y ~ Intercept + `a b` + ab", rows, priors=dict.fromkeys(["Intercept", "ab"], "Normal(1, 7)")
    ).priors
    assert [name for name, each in priors.items() if each == jg.Normal(1, 7)] == ["Intercept", "ab"]
