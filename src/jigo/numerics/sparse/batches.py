"""A sparse Gaussian at each of many multipliers: its integral, its draws, and the moments of linear functions of it."""

from __future__ import annotations

import math

import numpy as np
from scipy import sparse

from jigo.jit import njit
from jigo.numerics.sparse.cholesky import NormalEquations, SparseFactor, colour, factorise, pull_back
from jigo.numerics.sparse.design import SparseDesign
from jigo.numerics.sparse.gaussian import TOLERANCE, SparseGaussian, SparseGaussians, pattern_of
from jigo.numerics.sparse.pattern import FactorPattern

_compiled = njit(nogil=True, error_model="numpy")
# Solves have no cancellation, unlike sums over the selected inverse. So this many functions always take them.
ALWAYS_SOLVED = 32
DRAW_TOLERANCE = 1e-6
# Rounding grows with the number of terms in any sum, so a long vector is allowed this much for each element.
TOLERANCE_PER_ELEMENT = 1e-12
LARGEST = 1e140  # a multiplier past this would overflow once it is squared


def _workspace(gaussians: SparseGaussians, multipliers: np.ndarray) -> tuple:
    factor = SparseFactor.empty(gaussians.pattern, len(gaussians.design.column))
    held = np.ones(gaussians.design.size + 1)
    return gaussians.pattern, gaussians.equations, np.array(multipliers, float, order="C"), held, factor


def _tolerance(gaussians: SparseGaussians) -> float:
    return max(TOLERANCE, TOLERANCE_PER_ELEMENT * gaussians.design.size)


def log_integrals(gaussians: SparseGaussians, multipliers: np.ndarray) -> np.ndarray:
    """Of exp(−½‖residuals‖²), shaped (batch, 1). NaN where there is none."""
    results = np.empty((len(multipliers), 1))
    _log_integrals(*_workspace(gaussians, multipliers), _tolerance(gaussians), results)
    return results


@_compiled
def _log_integrals(
    pattern: FactorPattern,
    equations: NormalEquations,
    multipliers: np.ndarray,
    held: np.ndarray,
    factor: SparseFactor,
    tolerance: float,
    results: np.ndarray,
) -> None:
    size = len(pattern.order)
    for i in range(len(multipliers)):
        results[i, 0] = np.nan
        is_finite = np.abs(multipliers[i]).max() < LARGEST
        if is_finite and factorise(pattern, equations, multipliers[i], held, factor, tolerance, True):
            total, product = 0.0, 1.0
            for sd in factor.sds[:size]:  # one logarithm serves many pivots
                product *= sd
                if not 1e-100 < product < 1e100:
                    total, product = total + math.log(product), 1.0
            results[i, 0] = total + math.log(product) + 0.5 * (size * math.log(2 * math.pi) - factor.pivots[size])


def draws(gaussians: SparseGaussians, multipliers: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """One for each row of standard Normal `noise`, in its place. One row of multipliers may serve them all."""
    _draws(*_workspace(gaussians, multipliers), DRAW_TOLERANCE, noise)
    return noise


@_compiled
def _draws(
    pattern: FactorPattern,
    equations: NormalEquations,
    multipliers: np.ndarray,
    held: np.ndarray,
    factor: SparseFactor,
    tolerance: float,
    noise: np.ndarray,
) -> None:
    x, is_proper = np.ones(len(pattern.order) + 1), False
    for i in range(len(noise)):
        if i < len(multipliers):
            is_proper = np.abs(multipliers[i]).max() < LARGEST
            is_proper = is_proper and factorise(pattern, equations, multipliers[i], held, factor, tolerance, False)
        colour(pattern, factor, noise[i], x)
        for k in range(len(pattern.order)):
            noise[i, pattern.order[k]] = x[k] if is_proper else np.nan


def gradients(gaussians: SparseGaussians, multipliers: np.ndarray) -> np.ndarray:
    """Of the log integral in the multipliers: the mean, under the Gaussian, of the gradient of −½‖residuals‖²."""
    design, results = gaussians.design, np.full(multipliers.shape, np.nan)
    for t, result in zip(multipliers, results, strict=True):
        if (gaussian := gaussians.at(t, _tolerance(gaussians))).is_proper:
            mean, matrix = gaussian.mean(), design.matrix
            by_term = (design.residuals(t, mean) @ matrix) * np.append(mean, 1)[design.column]
            by_term += np.bincount(matrix.indices, matrix.data * _with_rows(gaussian, design, t), len(by_term))
            result[:] = -np.bincount(design.multiplier, by_term, len(t))
    return results


class LinearFunctions:
    """The rows of a design over the same x, whose multipliers follow the Gaussian's own, from `first` on."""

    def __init__(self, gaussians: SparseGaussians, rows: SparseDesign, first: int) -> None:
        self.gaussians, self.rows, self.first = gaussians, rows, first
        incidence, pattern = rows.incidence(), gaussians.pattern
        count, widths = incidence.shape[0], np.diff(incidence.indptr)
        self.work = pattern.work + float(count) * len(pattern.below)
        self.is_solved = count <= ALWAYS_SOLVED or np.square(widths, dtype=float).sum() > self.work
        if not self.is_solved and not _covers(pattern, incidence):
            wider = pattern_of(gaussians.design, self.work, incidence)
            self.is_solved = wider is None
            self.gaussians = SparseGaussians(gaussians.design, wider) if wider else gaussians
        if not self.is_solved:
            self.work = 3 * self.gaussians.pattern.work + np.square(widths, dtype=float).sum()

    def moments(self, multipliers: np.ndarray) -> np.ndarray:
        """For each row of multipliers, the functions' means and then their variances."""
        count = self.rows.matrix.shape[0]
        results = np.full((len(multipliers), 2 * count), np.nan)
        for t, result in zip(multipliers, results, strict=True):
            if (gaussian := self.gaussians.at(t[: self.first], _tolerance(self.gaussians))).is_proper:
                result[:count] = self.rows.residuals(t[self.first :], gaussian.mean())
                result[count:] = self._variances(gaussian, t[self.first :])
        return results

    def _variances(self, gaussian: SparseGaussian, t: np.ndarray) -> np.ndarray:
        matrix = self.rows.matrix
        values = matrix.data * t[self.rows.multiplier][matrix.indices]
        if not self.is_solved:
            terms = sparse.csr_array((values * _with_rows(gaussian, self.rows, t), matrix.indices, matrix.indptr))
            return np.maximum(terms.sum(1), 0)
        turns, results = _turns(gaussian.pattern)[self.rows.column][matrix.indices], np.empty(matrix.shape[0])
        _solved_variances(gaussian.pattern, gaussian.factor, matrix.indptr.astype(np.int64), turns, values, results)
        return results


@_compiled
def _solved_variances(
    pattern: FactorPattern,
    factor: SparseFactor,
    ends: np.ndarray,
    turns: np.ndarray,
    values: np.ndarray,
    results: np.ndarray,
) -> None:
    size = len(pattern.order)
    loadings = np.empty(size + 1)
    for row in range(len(results)):
        loadings[:] = 0
        for p in range(ends[row], ends[row + 1]):
            loadings[turns[p]] += values[p]
        pull_back(pattern, factor, loadings[:size])
        results[row] = np.square(loadings[:size]).sum()


def _turns(pattern: FactorPattern) -> np.ndarray:
    turns = np.full(len(pattern.order) + 1, len(pattern.order))
    turns[pattern.order] = np.arange(len(pattern.order))
    return turns


def _covers(pattern: FactorPattern, incidence: sparse.csr_array) -> bool:
    """Whether the factor has an entry for each pair of elements that share a row."""
    pairs, turns, size = (incidence.T @ incidence).tocoo(), _turns(pattern), len(pattern.order) + 1
    first, second = turns[pairs.row], turns[pairs.col]
    entries = np.repeat(np.arange(size - 1), np.diff(pattern.start)) * size + pattern.below
    return bool(np.isin((first * size + second)[first < second], entries).all())


def _with_rows(gaussian: SparseGaussian, rows: SparseDesign, t: np.ndarray) -> np.ndarray:
    """For each entry of the rows, the covariance of its element of x with its row."""
    pattern, matrix, (variances, covariances) = gaussian.pattern, rows.matrix, gaussian.selected_inverse()
    turns, values = _turns(pattern)[rows.column][matrix.indices], matrix.data * t[rows.multiplier][matrix.indices]
    results = np.zeros(len(values))
    _covariances(pattern, variances[pattern.order], covariances, matrix.indptr.astype(np.int64), turns, values, results)
    return results


@_compiled
def _covariances(
    pattern: FactorPattern,
    variances: np.ndarray,
    covariances: np.ndarray,
    ends: np.ndarray,
    turns: np.ndarray,
    values: np.ndarray,
    results: np.ndarray,
) -> None:
    for row in range(len(ends) - 1):
        for p in range(ends[row], ends[row + 1]):
            for q in range(ends[row], ends[row + 1]):
                j, k = min(turns[p], turns[q]), max(turns[p], turns[q])
                if j == k < len(variances):
                    results[p] += values[q] * variances[j]
                elif k < len(variances):
                    place = np.int64(pattern.start[j])
                    place += np.searchsorted(pattern.below[place : pattern.start[j + 1]], k)
                    results[p] += values[q] * covariances[place]
