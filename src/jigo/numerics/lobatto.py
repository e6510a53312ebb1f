"""Polynomials through the 17 Gauss–Lobatto nodes of [0, 1], whose rule is exact to degree 31.

The nodes include both ends, so no edge or kink can hide between two panels.
"""

import numpy as np

SIZE = 17


def _rule() -> tuple[np.ndarray, np.ndarray]:
    k = np.arange(1.0, SIZE)
    beside = k / np.sqrt(4 * k * k - 1)
    beside[-1] = np.sqrt(k[-1] / (2 * k[-1] - 1))  # Golub (1973): this puts the outer nodes at ±1
    nodes, vectors = np.linalg.eigh(np.diag(beside, -1))
    nodes[[0, -1]] = -1, 1
    return (nodes + 1) / 2, vectors[0] ** 2


NODES, WEIGHTS = _rule()
GAPS = np.diff(NODES)


def _chebyshev(t: np.ndarray) -> np.ndarray:
    return np.cos(np.arange(SIZE)[:, None] * np.arccos(2 * t - 1))


def _differentiation_matrix() -> np.ndarray:
    apart = NODES[:, None] - NODES + np.eye(SIZE)
    matrix = apart.prod(1)[:, None] / apart.prod(1) / apart
    return (matrix - np.diag(matrix.sum(1))).T


# Each multiplies a row of values at the nodes.
TO_COEFFICIENTS = np.linalg.inv(_chebyshev(NODES))
TO_DERIVATIVES = _differentiation_matrix()
_TO_LAST = np.ascontiguousarray(TO_COEFFICIENTS[:, -3:])
_TWICE = np.full(3, 2.0)


def to_values_at(t: np.ndarray) -> np.ndarray:
    return TO_COEFFICIENTS @ _chebyshev(t)


def misfit(values: np.ndarray) -> np.ndarray:
    """How far each row's polynomial may be from its function, judged by its last coefficients."""
    return np.abs(values @ _TO_LAST) @ _TWICE


def polynomial(coefficients: np.ndarray, t: np.ndarray) -> np.ndarray:
    """Chebyshev series (17, ...) at t in [0, 1], by Clenshaw's recurrence."""
    twice = 4 * t - 2
    later, last = coefficients[-2] + twice * coefficients[-1], coefficients[-1]
    for each in coefficients[-3:0:-1]:
        later, last = each + twice * later - last, later
    return coefficients[0] + twice / 2 * later - last
