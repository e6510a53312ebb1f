"""Minima of many functions at once."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from jigo.numerics.minima import find_minima


@pytest.mark.parametrize("power", [0.5, 1, 2, 6])
@pytest.mark.parametrize("whole", [False, True])
def test_finds_each_minimum(power, whole):
    best = np.random.default_rng(1).uniform(-400, 400, 50)
    points = np.tile([[-1000.0], [0], [5000]], 50)
    found, _ = find_minima(
        lambda x, which: abs(x - best[which]) ** power, points, abs(points - best) ** power, 1e-9, whole
    )
    assert_allclose(found, np.round(best) if whole else best, atol=1e-5)
