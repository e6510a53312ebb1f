"""Simulation-based calibration of each family, under the default priors that one ordinary table gives it."""

import numpy as np
import pytest
from scipy.special import expit

import jigo as jg
from jigo.formula.families import FAMILIES

pytestmark = pytest.mark.long
N = 80


@pytest.mark.parametrize("family", FAMILIES)
def test_calibration(family):
    rng = np.random.default_rng(1)
    x, noise = rng.normal(size=(2, N))
    y = 0.3 * x + 0.5 * noise
    responses = {
        "numbers": y,
        "amounts": np.exp(y) * (rng.uniform(size=N) > 0.3 * family.startswith("hurdle")),
        "shares": expit(y),
        "counts": rng.poisson(np.exp(y)),
        "trials": rng.binomial(10, expit(y)),
        "flags": y > 0,
        "ranks": np.digitize(y, [-0.5, 0, 0.5]),
        "labels": np.digitize(y, [-0.3, 0.3]),
    }
    holds = FAMILIES[family].holds
    rows = {"x": x, "y": responses[holds], "n": np.full(N, 10)}
    fit = jg.regress("y ~ x", rows, family, trials="n" if holds == "trials" else None, seed=1)
    predictors = {name: each for name, each in fit.data.items() if name != "y"}
    found = jg.calibrate(fit.posterior.model, predictors, simulations=100, false_alarm=0.01 / len(FAMILIES), seed=1)
    # A Beta of tiny shapes gives draws that round to 1. To drop tables for their data alone leaves the ranks uniform.
    failures = [x for x in found.refusals if "very edge of its Beta" not in x.reason]
    assert found.passes and len(failures) <= 5 and len(found.refusals) < 50, found
