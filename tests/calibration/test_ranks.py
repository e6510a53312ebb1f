"""Simulation-based calibration of whole fits: planning, warm-up, checks and repairs included."""

import numpy as np
import pytest

import jigo as jg
from jigo.procedures.uniformity import Calibration, ranks_among

pytestmark = pytest.mark.long

FALSE_ALARM = 1e-4  # of each test
SETTINGS = {"simulations": 100, "draws": 400, "false_alarm": FALSE_ALARM, "seed": 0}


def test_fits_are_calibrated(case, method):
    result = jg.calibrate(*case, method=method, **SETTINGS)
    assert result.passes, str(result)
    assert len(result.refusals) <= 2, str(result)


def test_a_planted_bias_is_caught(planted):
    model, design, method = planted
    result = jg.calibrate(model, design, method=method, **SETTINGS)
    assert not result.passes, str(result)


def test_an_asymmetric_proposal_is_calibrated_only_with_its_hastings_term(hastings):
    is_corrected, proposal = hastings
    rng, ranks = np.random.default_rng(0), []
    for rate in rng.gamma(2, size=150):
        count = rng.poisson(rate)

        def log_density(x, count=count):
            return (1 + count) * np.log(x) - 2 * x

        post = jg.metropolis(log_density, 1.0, proposal, draws=19, thin=20, burn_in=50, chains=1, seed=rng, check=False)
        x = np.append(rate, post["x"].draws)
        ranks.append(ranks_among(np.column_stack([x, count * np.log(x) - x]), rng))
    result = Calibration("", dict(zip(["x", "log likelihood"], np.transpose(ranks), strict=True)), FALSE_ALARM)
    assert result.failures.get("x") == (None if is_corrected else "biased low"), str(result)
    assert result.passes == is_corrected
