"""Simulation-based calibration of each process, with an unknown spread, under three kinds of rows."""

import numpy as np
import pytest

import jigo as jg

pytestmark = pytest.mark.long

ROWS = {
    "normal": lambda x: jg.Normal(x, 0.5),
    "poisson": lambda x: jg.Poisson(jg.exp(1 + x / 2)),
    "bernoulli": lambda x: jg.Bernoulli(logit=x - 1),
}


@pytest.mark.parametrize("rows", ROWS)
def test_fits_are_calibrated(example, rows):
    @jg.model
    def m(t, y):
        x = jg.prior("x", example.prior(jg.prior("sd", jg.HalfNormal(1))), per=example.plate(t))
        jg.observe(y, ROWS[rows](x[t]))

    result = jg.calibrate(
        m, {"t": np.repeat(example.labels[:12], 3)}, simulations=40, draws=400, false_alarm=1e-4, seed=0
    )
    assert result.passes and len(result.refusals) <= 1, str(result)
