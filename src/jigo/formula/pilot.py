"""A quick fit under heavy-tailed priors, which shows the effects that are too large for their default priors.

It is iteratively reweighted least squares in which each prior's variance follows its estimate. Effects that the data
show clearly stay where the data put them, and those that only separation makes large stay finite.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from jigo.numerics.blas import one_blas_thread

# Prior variances, in units of the defaults, that are as good as flat for a coefficient and for a group's effect.
FLAT, FLAT_FOR_GROUPS = 1e12, 1e3
# A group sd of less than half its default scale needs no wider prior, so it is not followed further down.
LEAST_VARIANCE = 0.25
MOST_STEPS, TOLERANCE, MOST_DENSE = 40, 0.01, 300


class Response(NamedTuple):
    link: str
    y: np.ndarray
    trials: np.ndarray | float
    offset: np.ndarray


class Pilot:
    """The linear predictor is offset + X b + Σ values · u[codes], with a (codes, values) for each of `varying`.

    Each column comes multiplied by its default prior's scale, and an identity link's `y` in units of its sd.
    """

    def __init__(self, response: Response, X: np.ndarray, varying: Sequence[tuple[np.ndarray, np.ndarray]]) -> None:
        (self._link, self._y, self._trials, self._offset), self._X = response, X
        sizes = [int(codes.max()) + 1 for codes, _ in varying]
        self._term = np.repeat(np.arange(len(sizes)), sizes)
        self._Z: Any = None
        if varying:
            from scipy.sparse import csr_array

            places = np.column_stack([codes for codes, _ in varying]) + np.cumsum([0, *sizes[:-1]])
            values = np.column_stack([x for _, x in varying])
            self._Z = csr_array((values.ravel(), places.ravel(), np.arange(0, values.size + 1, len(varying))))
        self._constant = self._information(np.ones(len(X))) if self._link == "identity" else None

    def estimates(self, has_intercept: bool) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients, and the sd of each varying term."""
        count, term = self._X.shape[1], self._term
        theta, eta = np.zeros(count + len(term)), self._offset
        variances = np.repeat([FLAT, FLAT_FOR_GROUPS], [count, len(term)])
        with one_blas_thread(), np.errstate(over="ignore"):
            # Heavy tails leave a second mode near 0, so the search starts from the likelihood's own.
            for is_shrinking in (False, True):
                for _ in range(MOST_STEPS):
                    before = eta, variances
                    theta, eta, information = self._newton_step(theta, eta, variances)
                    is_still = (abs(eta - before[0]) <= TOLERANCE * (1 + abs(eta))).all()
                    if is_shrinking or is_still:
                        variances = self._variances(theta, information * variances, has_intercept)
                    if is_still and not (is_shrinking and (abs(variances / before[1] - 1) > 5 * TOLERANCE).any()):
                        break
        return theta[:count], np.sqrt(variances[count:][np.diff(term, prepend=-1) > 0])

    def _variances(self, theta: np.ndarray, signal: np.ndarray, has_intercept: bool) -> np.ndarray:
        """1 + b² gives the penalty log(1 + b²)/2. A group's is Σu² over the number of effects that the data settle."""
        count = self._X.shape[1]
        fixed = 1 + theta[:count] ** 2
        fixed[:has_intercept] = FLAT
        squares, settled = (np.bincount(self._term, x[count:]) for x in (theta**2, signal / (1 + signal)))
        return np.append(fixed, np.maximum(squares / (settled + 1e-9), LEAST_VARIANCE)[self._term])

    def _newton_step(self, theta: np.ndarray, eta: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, ...]:
        """The next estimates, their linear predictor, and the data's information on each."""
        precision = 1.0
        if self._constant is not None:
            precision = 1 / max(np.mean((self._y - eta) ** 2), 1e-8)
            mean, information = eta, precision * self._constant
        else:
            mean = np.exp(eta) if self._link == "log" else self._trials * expit(eta)
            information = self._information(mean if self._link == "log" else mean * expit(-eta))
        score, count = precision * (self._y - mean), self._X.shape[1]
        gradient = np.append(score @ self._X, [] if self._Z is None else score @ self._Z) - theta / variances
        # A little of the diagonal keeps columns that repeat each other solvable.
        step = _solved(information, 1 / variances + 1e-13 * information.diagonal(), gradient)
        change = self._X @ step[:count] + (0 if self._Z is None else self._Z @ step[count:])

        def loss(length: float) -> float:
            return precision * self._loss(eta + length * change) + ((theta + length * step) ** 2 / variances).sum() / 2

        start = loss(0)
        length = next((x for x in 0.5 ** np.arange(60) if loss(x) <= start), 0)
        return theta + length * step, eta + length * change, information.diagonal()

    def _loss(self, eta: np.ndarray) -> float:
        """Minus the log likelihood, less a constant."""
        if self._link == "identity":
            return ((self._y - eta) ** 2).sum() / 2
        return ((np.exp(eta) if self._link == "log" else self._trials * np.logaddexp(0, eta)) - self._y * eta).sum()

    def _information(self, weights: np.ndarray) -> Any:
        """[X Z]ᵀ W [X Z], which is sparse if it is large."""
        weighted = self._X * weights[:, None]
        fixed = self._X.T @ weighted
        if self._Z is None:
            return fixed
        from scipy.sparse import block_array, csr_array

        Z = self._Z
        scaled = csr_array((Z.data * weights.repeat(len(Z.data) // len(weights)), Z.indices, Z.indptr))
        cross, within = Z.T @ weighted, Z.T @ scaled
        if Z.shape[1] <= MOST_DENSE:
            return np.block([[fixed, cross.T], [cross, within.toarray()]])
        return block_array([[fixed, cross.T], [cross, within]], format="csr")


def _solved(matrix: Any, diagonal: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """Of (matrix + diagonal) x = vector. Crossed groups would fill a sparse factor in, so those are iterated."""
    if isinstance(matrix, np.ndarray):
        return np.linalg.solve(matrix + np.diag(diagonal), vector)
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import cg

    whole = matrix + diags_array(diagonal)
    return cg(whole, vector, rtol=1e-4, maxiter=100, M=diags_array(1 / whole.diagonal()))[0]
