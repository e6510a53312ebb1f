"""Warm-up needs no rescaling by hand, and does not fall into funnels."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import special

from jigo.samplers import Ending

PREDICTORS = {"year": (1.7e9, 1e7), "day": (1.7e9, 3e4), "100 s": (1.7e9, 30), "yen": (5e6, 2e6)}


def simulate(family, rows, groups=0):
    random = np.random.default_rng(0)
    u, group = random.normal(size=rows), np.arange(rows) % max(groups, 1)
    eta = 1 + 0.6 * u + (random.normal(0, 0.7, groups)[group] if groups else 0)
    if family == "linear":
        return random.normal(eta), u, group
    return random.binomial(1, special.expit(eta)) if family == "logistic" else random.poisson(np.exp(eta)), u, group


def mean_and_error(draws):
    ess = array_stats.ess(draws, method="mean")
    assert ess > draws.size / 20
    return draws.mean(), draws.std() / np.sqrt(ess)


def assert_same(a, b):
    (mean_a, error_a), (mean_b, error_b) = mean_and_error(a), mean_and_error(b)
    assert abs(mean_a - mean_b) < 4.5 * np.hypot(error_a, error_b)
    assert a.std() == pytest.approx(b.std(), rel=0.2)


@pytest.mark.parametrize("response", [1e-9, 1.0, 1e9])
@pytest.mark.parametrize("predictor", PREDICTORS)
def test_linear_regression_matches_least_squares(targets, fit, predictor, response):
    y, u, _ = simulate("linear", 100)
    centre, spread = PREDICTORS[predictor]
    run = fit(targets.regression("linear", y * response, centre + spread * u, prior=1e25), 500)[1]
    # Under flat priors the slope is Student's t on n - 2 degrees, about its least-squares value.
    (gradient, _), covariance = np.polyfit(u, y, 1, cov=True)
    t = (run.position[:, :, 1] * spread / response - gradient) / np.sqrt(covariance[0, 0])
    for values, expected in ((t, 0), (t**2, 98 / 96)):
        mean, error = mean_and_error(values)
        assert abs(mean - expected) < 4.5 * error
    assert run.steps.mean() < 8


@pytest.mark.parametrize("predictor", PREDICTORS)
@pytest.mark.parametrize("family", ["logistic", "poisson"])
def test_a_raw_predictor_gives_the_fit_of_a_standardised_one(targets, fit, family, predictor):
    y, u, _ = simulate(family, 100)
    centre, spread = PREDICTORS[predictor]
    raw = fit(targets.regression(family, y, centre + spread * u), 500)[1]
    tame = fit(targets.regression(family, y, u), 500, seed=1)[1].position
    assert_same(raw.position[:, :, 1] * spread, tame[:, :, 1])
    assert_same(raw.position[:, :, 0] + raw.position[:, :, 1] * centre, tame[:, :, 0])
    assert raw.steps.mean() < 8


@pytest.mark.parametrize(
    ("family", "centred"),
    [
        ("poisson", True),
        ("linear", False),
        pytest.param("poisson", False, marks=pytest.mark.long),
        pytest.param("linear", True, marks=pytest.mark.long),
        pytest.param("logistic", False, marks=pytest.mark.long),
    ],
)
def test_a_timestamp_beside_two_hundred_intercepts(targets, fit, family, centred):
    y, u, group = simulate(family, 1000, groups=200)
    raw = fit(targets.regression(family, y, 1.7e9 + 30 * u, group, centred), 400)[1]
    tame = fit(targets.regression(family, y, u, group, centred), 400, seed=1)[1].position
    assert_same(raw.position[:, :, 1] * 30, tame[:, :, 1])
    assert_same(raw.position[:, :, 3], tame[:, :, 3])
    assert np.all(raw.ending == Ending.TURNED)
    assert raw.steps.mean() < 32


@pytest.mark.parametrize("seed", range(3))
def test_spreads_from_1e_minus_12_to_1e9(targets, fit, seed):
    sd = np.geomspace(1e-12, 1e9, 8)
    z = fit(targets.gaussian(30 * sd, np.diag(1 / sd)), 500, seed=seed)[1].position / sd - 30
    for i in range(8):
        for values, expected in ((z[:, :, i], 0), (z[:, :, i] ** 2, 1)):
            mean, error = mean_and_error(values)
            assert abs(mean - expected) < 4.5 * error


@pytest.mark.parametrize("groups", [20, 100])
@pytest.mark.parametrize("seed", range(4))
def test_no_chain_is_left_in_the_neck_of_a_funnel(targets, fit, groups, seed):
    y, u, group = simulate("poisson", 6 * groups, groups)
    run = fit(targets.regression("poisson", y, u, group, centred=True), 20, seed=seed)[1]
    assert np.abs(run.position[:, :, 3] - np.log(0.7)).max() < 1


def test_a_chain_trapped_deep_in_a_funnel_is_rescued(targets, fit):
    y, u, group = simulate("poisson", 1000, groups=200)
    sampler, run = fit(targets.regression("poisson", y, u, group, centred=True), 1)
    neck = run.position[0, 0].copy()
    neck[3], neck[4:] = -15, neck[0] + np.exp(-15) * np.random.default_rng(0).normal(size=200)
    sampler.chains[0].move_to(neck)
    sampler.retune(0.8)
    assert np.abs(sampler.sample(20).position[:, :, 3] - np.log(0.7)).max() < 1
