"""The Gaussian whose density is proportional to exp(−½‖A(t)·[x; 1]‖²), for any multipliers t."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from jigo.numerics.sparse import cholesky
from jigo.numerics.sparse.cholesky import NormalEquations, SparseFactor
from jigo.numerics.sparse.design import SparseDesign
from jigo.numerics.sparse.pattern import FactorPattern, factor_pattern

TOLERANCE = 1e-9  # in the log integral


class SparseGaussians:
    """The ordering, the pattern and the products of the data are found once. `pattern` is found if it is not given."""

    def __init__(self, design: SparseDesign, pattern: FactorPattern | None = None) -> None:
        pattern = pattern or pattern_of(design)
        assert pattern is not None
        self.design, self.pattern, self.equations = design, pattern, NormalEquations.of(design, pattern)
        self._held = np.ones(design.size + 1)

    def at(self, multipliers: np.ndarray, tolerance: float = TOLERANCE) -> SparseGaussian:
        factor = SparseFactor.empty(self.pattern, len(self.design.column))
        multipliers = np.array(multipliers, dtype=float)
        is_proper = cholesky.factorise(self.pattern, self.equations, multipliers, self._held, factor, tolerance, True)
        return SparseGaussian(self.pattern, factor, is_proper)

    def log_integrals(self, multipliers: np.ndarray, tolerance: float = TOLERANCE) -> np.ndarray:
        """For each row of multipliers."""
        return np.array([self.at(each, tolerance).log_integral for each in multipliers])


def pattern_of(
    design: SparseDesign, most_work: float = 1e11, also: sparse.csr_array | None = None
) -> FactorPattern | None:
    """None if a factorisation would take more than `most_work` multiplications. It leaves room for the rows `also`."""
    incidence = design.incidence() if also is None else sparse.vstack([design.incidence(), also], format="csr")
    return factor_pattern((incidence.T @ incidence).tocsr(), most_work=most_work)


class SparseGaussian:
    """One of them, factorised. Vectors are in the design's own order, and a batch runs along the first dimension."""

    def __init__(self, pattern: FactorPattern, factor: SparseFactor, is_proper: bool) -> None:
        self.pattern, self.factor, self.is_proper, self.size = pattern, factor, is_proper, len(pattern.order)

    @property
    def sum_of_squares(self) -> float:
        """‖A·[x; 1]‖² at the mean."""
        return float(self.factor.pivots[-1])

    @property
    def log_determinant(self) -> float:
        """Of the precision."""
        return float(np.log(self.factor.pivots[:-1]).sum()) if self.is_proper else np.nan

    @property
    def log_integral(self) -> float:
        """Of exp(−½‖A·[x; 1]‖²) over x, or NaN if it has none."""
        return 0.5 * (self.size * np.log(2 * np.pi) - self.log_determinant - self.sum_of_squares)

    def mean(self) -> np.ndarray:
        return self.coloured(np.zeros(self.size))

    def coloured(self, z: np.ndarray, about_mean: bool = True) -> np.ndarray:
        """Draws from standard Normal z or, not `about_mean`, their deviations."""
        x, results = np.full(self.size + 1, float(about_mean)), np.empty(z.shape)
        for row, result in zip(np.atleast_2d(z), np.atleast_2d(results), strict=True):
            cholesky.colour(self.pattern, self.factor, np.array(row, dtype=float), x)
            result[self.pattern.order] = x[:-1]
        return results

    def loadings(self, weights: np.ndarray) -> np.ndarray:
        """How weights·x depends on z. The sum of their squares is its variance."""
        results = np.array(weights[..., self.pattern.order], dtype=float, order="C")
        for row in np.atleast_2d(results):
            cholesky.pull_back(self.pattern, self.factor, row)
        return results

    def solve(self, vectors: np.ndarray) -> np.ndarray:
        """The covariance matrix times each vector."""
        return self.coloured(self.loadings(vectors), about_mean=False)

    def selected_inverse(self) -> tuple[np.ndarray, np.ndarray]:
        """The variances, and the covariances at the entries of `pattern`, with 0 in the constant's row."""
        ordered, variances, covariances = np.empty(self.size), np.empty(self.size), np.zeros(len(self.pattern.below))
        cholesky.invert(self.pattern, self.factor, ordered, covariances)
        variances[self.pattern.order] = ordered
        return variances, covariances
