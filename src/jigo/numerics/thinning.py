"""A few terms of a long sum, with positive factors, that give nearly the same totals."""

import numpy as np


def thinned(terms: np.ndarray, tolerance: float, most: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Rows of `terms` and their factors, whose sum is that of all rows to within `tolerance` in each column.

    Lawson and Hanson's non-negative least squares, stopped as soon as it fits. None if `most` rows do not do.
    """
    if not np.isfinite(terms).all():
        return None
    # The rows span few directions, which a random sketch finds. The search works in those.
    sketch = np.random.default_rng(0).standard_normal((min(3 * most, *terms.shape), len(terms))) @ terms
    _, sizes, directions = np.linalg.svd(sketch, full_matrices=False)
    directions = directions[sizes > 1e-3 * tolerance / np.sqrt(len(terms))]
    lengths, total = np.maximum(np.linalg.norm(terms, axis=1), 1e-150), terms.sum(0)
    units, target = terms @ directions.T / lengths[:, None], directions @ total
    rows, factors, residual, novel = np.empty(0, dtype=np.intp), np.empty(0), target, units
    for _ in range(3 * most):
        # The row that would remove most of the residual, given the part of it that the chosen rows lack.
        gains = novel @ residual / np.maximum(np.linalg.norm(novel, axis=1), 1e-14)
        gains[rows] = -np.inf
        rows, factors = np.append(rows, gains.argmax()), np.append(factors, 0)
        while (best := np.linalg.lstsq(units[rows].T, target)[0]).min() <= 0:
            shares = np.where(best <= 0, factors / (factors - best), np.inf)
            factors = factors + shares.min() * (best - factors)
            rows, factors = np.delete(rows, shares.argmin()), np.delete(factors, shares.argmin())
        factors, residual = best, target - best @ units[rows]
        if np.abs(total - factors / lengths[rows] @ terms[rows]).max() <= tolerance:
            return rows, factors / lengths[rows]
        if len(rows) >= most:
            break
        basis = np.linalg.qr(units[rows].T)[0]
        novel = units - units @ basis @ basis.T
    return None
