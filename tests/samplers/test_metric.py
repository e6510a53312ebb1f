"""The Fisher metric is exact for a Gaussian, and no dearer in form than the draws justify."""

import numpy as np
import pytest

from jigo.samplers.matrices import orthonormalised, singular
from jigo.samplers.nuts.metric import MassMatrix, estimate


def estimated(factor, draws, shift=0.0):
    """From four chains on the Gaussian of covariance factor·factorᵀ. Their draws are far from typical."""
    size = len(factor)
    z = np.random.default_rng(0).uniform(0, 3, (4, draws, size))
    metric = estimate(z @ factor.T + shift, -z @ np.linalg.inv(factor), MassMatrix.diagonal(np.ones(size)))
    found = np.diag(metric.scale) + metric.left.T @ metric.right
    np.testing.assert_allclose(metric.spread, np.linalg.norm(found, axis=1), rtol=1e-9)
    return metric, np.linalg.svd(np.linalg.solve(factor, found), compute_uv=False)


@pytest.mark.parametrize("size", [1, 6, 500])
def test_independent_coordinates_get_an_exact_diagonal(size):
    metric, ratios = estimated(np.diag(np.geomspace(1e-12, 1e9, size)), 60)
    assert metric.name == "diagonal"
    np.testing.assert_allclose(ratios, 1, rtol=1e-9)


@pytest.mark.parametrize(("size", "draws"), [(2, 3), (12, 8), (80, 60)])
def test_correlated_coordinates_get_an_exact_dense_metric(size, draws):
    metric, ratios = estimated(np.random.default_rng(1).normal(size=(size, size)), draws)
    assert metric.name == "dense"
    np.testing.assert_allclose(ratios, 1, rtol=1e-6)


def test_a_correlation_whose_covariance_is_singular_in_floats_is_resolved():
    factor = np.array([[1, -1.7e9 / 10], [0, 1 / 10]])
    np.testing.assert_allclose(estimated(factor, 20)[1], 1, rtol=1e-5)


def test_one_long_direction_among_many_gets_a_low_rank():
    metric, ratios = estimated(np.eye(300) + 1000 / 300, 200)
    assert metric.name == "low-rank"
    assert len(metric.left) == 1
    assert ratios.max() < 1.5 * ratios.min()


def test_chains_in_different_modes_do_not_stretch_the_metric():
    modes = np.array([-100.0, 100, 100, -100])[:, None, None]
    np.testing.assert_allclose(estimated(np.eye(3), 20, shift=modes)[1], 1, rtol=1e-9)


def test_chains_that_never_moved_keep_their_metric():
    previous = MassMatrix.diagonal(np.array([1e-3, 7.0]))
    metric = estimate(np.full((4, 10, 2), 0.1), np.full((4, 10, 2), 0.3), previous)
    np.testing.assert_allclose(metric.spread, previous.spread)


def test_factorisations_agree_with_lapack():
    rows = np.random.default_rng(2).normal(size=(9, 40))
    basis, triangle = orthonormalised(rows)
    np.testing.assert_allclose(basis @ basis.T, np.eye(9), atol=1e-14)
    np.testing.assert_allclose(triangle.T @ basis, rows, atol=1e-13)
    values, vectors = singular(rows)
    np.testing.assert_allclose(np.sort(values)[::-1], np.linalg.svd(rows, compute_uv=False))
    np.testing.assert_allclose(vectors.T * values**2 @ vectors, rows.T @ rows, atol=1e-10)
