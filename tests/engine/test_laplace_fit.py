"""Modes and curvatures against formulas, on any scale."""

import numpy as np
import pytest

import jigo as jg
from jigo.numerics.gaussian import Gaussian
from jigo.numerics.laplace import FromGradients, FromValues, LaplaceFits, laplace_fits

SHAPES = np.array([[3.0, 50], [0.5, 2], [1e4, 7]])
MIXING = np.array([[1e-6, 2e-6], [0, 1e3]])


def log_density(which, x):
    """Two independent log-Gammas in u = MIXING·x. Each has its mode at log(shape), and the curvature shape."""
    u = x @ MIXING.T
    return (SHAPES[which, None] * u - np.exp(u)).sum(-1)


def gradient(which, x):
    return (SHAPES[which, None] - np.exp(x @ MIXING.T)) @ MIXING


@pytest.mark.parametrize(
    ("target", "tolerance", "in_sds", "in_variance"),
    [(FromGradients(log_density, gradient, 1e-4), 1e-8, 1e-8, 1e-6), (FromValues(log_density), 0.01, 0.02, 0.03)],
    ids=["gradients", "values"],
)
def test_each_problem_gets_its_own_mode_and_curvature(target, tolerance, in_sds, in_variance):
    start = LaplaceFits(np.zeros((3, 2)), np.full(3, -2.0), np.tile(np.diag([1e3, 1e-4]), (3, 1, 1)))
    for shape, mode, _, root in zip(SHAPES, *laplace_fits(target, start, tolerance, rounds=80), strict=True):
        assert (MIXING @ mode - np.log(shape)) * shape**0.5 == pytest.approx([0, 0], abs=in_sds)
        standard = shape[:, None] ** 0.5 * MIXING @ root
        assert standard @ standard.T == pytest.approx(np.eye(2), abs=in_variance)


def test_a_gaussian_keeps_its_digits_on_wild_scales():
    sds, z = np.array([1e-100, 1e100]), np.array([0.3, -2.0])
    normal = Gaussian(5 * sds, sds[:, None] * [[0.6, 0.8], [1, 0]])
    assert normal.standardised(normal.at(z)) == pytest.approx(z, rel=1e-13)
    assert normal.log_density(normal.at(z)) == pytest.approx(-z @ z / 2 - np.log(2 * np.pi * 0.8), rel=1e-13)


def test_a_joint_maximum_on_a_kink_is_not_stepped_off():
    @jg.model
    def lasso(x, y):
        jg.observe(y, jg.Normal(jg.prior("a", jg.Laplace(0, 0.01)) + jg.prior("b", jg.Laplace(0, 0.1)) * x, 3))

    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    y = 1 + 2 * x + rng.normal(size=200)
    found = jg.fit(lasso, {"x": x, "y": y}, seed=1).map()
    assert (found["a"], found["b"]) == pytest.approx((0, (x @ y - 3**2 / 0.1) / (x @ x)), abs=1e-6)
