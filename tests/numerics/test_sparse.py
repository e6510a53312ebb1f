import mpmath
import numpy as np
import pytest

from jigo.numerics.sparse.design import SparseDesign
from jigo.numerics.sparse.gaussian import SparseGaussians, pattern_of


def design_of(*parts):
    """From dense matrices, each with its offsets as its last column and with a multiplier of its own."""
    whole = np.vstack(parts)
    row, column = np.nonzero(whole)
    multiplier = np.repeat(np.arange(len(parts)), [len(each) for each in parts])[row]
    return SparseDesign.of(row, column, multiplier, whole[row, column], (len(whole), whole.shape[1] - 1))


def grid_differences(side):
    step, same = np.diff(np.eye(side), axis=0), np.eye(side)
    return np.pad(np.vstack([np.kron(step, same), np.kron(same, step)]), ((0, 0), (0, 1)))


@pytest.mark.parametrize("size", [1, 7, 150])
@pytest.mark.parametrize("tolerance", [1.0, 0.0], ids=["cholesky", "rotations"])
def test_agrees_with_dense_algebra(size, tolerance):
    rng = np.random.default_rng(size)
    rows = rng.normal(size=(2 * size, size + 1)) * (rng.random((2 * size, size + 1)) < 2 / size)
    rows[:, [0, -1]] = rng.normal(size=(2 * size, 2))
    prior = np.eye(size, size + 1)
    found = SparseGaussians(design_of(rows, prior)).at([2.0, 0.5], tolerance)

    whole = np.vstack([2 * rows, 0.5 * prior])
    covariance = np.linalg.inv(whole[:, :-1].T @ whole[:, :-1])
    mean, [squares] = np.linalg.lstsq(whole[:, :-1], -whole[:, -1])[:2]
    assert found.log_integral == pytest.approx(0.5 * (np.linalg.slogdet(2 * np.pi * covariance)[1] - squares))
    assert np.allclose(found.mean(), mean)
    assert np.allclose(found.solve(np.eye(size)), covariance)
    assert np.allclose(found.selected_inverse()[0], np.diag(covariance))
    deviations = found.coloured(np.eye(size)) - mean
    assert np.allclose(deviations.T @ deviations, covariance)


@pytest.mark.parametrize("sd", [1e-8, 1e-4, 1.0, 1e8])
@pytest.mark.parametrize("shape", ["walk", "smooth", "grid"])
def test_keeps_its_digits_at_any_spread(shape, sd):
    size = 16
    order = {"walk": 1, "smooth": 2}.get(shape)
    prior = np.diff(np.eye(size, size + 1), order, axis=0) if order else grid_differences(4)
    rows = np.column_stack([np.eye(size), -1000 - np.random.default_rng(0).normal(size=size)])[::2]
    found = SparseGaussians(design_of(rows, prior)).at([1.0, 1 / sd])

    with mpmath.workdps(80):
        gram = sum((mpmath.matrix(a.T @ a) * w for a, w in [(prior, 1 / mpmath.mpf(sd) ** 2)]), 0)
        gram += mpmath.matrix(rows).T * mpmath.matrix(rows)
        inverse = gram[:size, :size] ** -1
        mean = -inverse * gram[:size, size]
        squares = gram[size, size] + (gram[size, :size] * mean)[0]
        want = (size * mpmath.log(2 * mpmath.pi) - mpmath.log(mpmath.det(gram[:size, :size])) - squares) / 2
    variances = np.array([float(inverse[k, k]) for k in range(size)])
    assert found.log_integral == pytest.approx(float(want), abs=1e-7)
    assert np.allclose((found.mean() - [float(each) for each in mean]) / np.sqrt(variances), 0, atol=1e-7)
    assert np.allclose(found.selected_inverse()[0] / variances, 1, atol=1e-7)


def test_a_direction_that_no_row_sees_has_no_integral():
    found = SparseGaussians(design_of(np.diff(np.eye(5, 6), axis=0))).at([1.0])
    assert not found.is_proper and np.isnan(found.log_integral)


def test_a_grid_is_ordered_better_than_a_band_and_too_much_work_is_declined():
    design = design_of(grid_differences(30))
    assert pattern_of(design).work < 0.6 * 900 * 20**2 / 2
    assert pattern_of(design, most_work=1e4) is None
