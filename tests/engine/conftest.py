import numpy as np
import pytest

from jigo.diagnostics import mcse_mean


@pytest.fixture
def assert_mean():
    """Checks the mean of draws shaped (chain, draw, …), to within 4.5 Monte Carlo errors or one draw in them all."""

    def check(draws, expected):
        draws = np.asarray(draws, float)
        error = np.nan_to_num(mcse_mean(draws)) + 1 / (draws.shape[0] * draws.shape[1])
        assert np.all(np.abs(draws.mean((0, 1)) - expected) < 4.5 * error), (draws.mean((0, 1)), expected, error)

    return check
