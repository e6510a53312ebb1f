"""The polynomial that stands in for a costly log density: it is accurate, or it is declined."""

import numpy as np
from pytest import approx
from scipy import special

from jigo.numerics.quadrature import integrate
from jigo.numerics.quadrature.interpolation import interpolated


def log_gammas(points):
    return (np.array([4000, 3])[: points.shape[1]] * points - np.exp(points)).sum(1)


def test_a_skewed_density_keeps_its_integral():
    assert integrate(*interpolated(log_gammas, np.zeros(1))).log_normaliser == approx(special.gammaln(4000), abs=1e-6)
    found = integrate(*interpolated(log_gammas, np.zeros(2))).log_normaliser
    assert found == approx(special.gammaln([4000, 3]).sum(), abs=1e-5)


def test_the_higher_of_two_modes_is_taken_and_equal_ones_are_declined():
    def two(height):
        return lambda x: np.logaddexp(-500 * (x**2).sum(1), height - 500 * ((x - 6) ** 2).sum(1))

    assert interpolated(two(100), np.zeros(2))[1] == approx([6, 6], abs=1e-3)
    assert interpolated(two(1), np.zeros(2)) is None


def test_a_kink_is_declined():
    assert interpolated(lambda x: -50 * abs(x - 0.3).sum(1), np.zeros(2)) is None
