"""Normal densities that resemble a sample: one, or one for each of its clusters."""

from __future__ import annotations

import math

import numpy as np

from jigo.numerics.gaussian import Gaussian

# Draws for each dimension, below which correlations are not estimated.
LEAST_PER_DIMENSION = 3
MOST_CLUSTERS, LEAST_IN_CLUSTER = 24, 30
# A cut makes two clusters if this share of the variance along it lies between its sides. In one Normal, 2/π does.
APART = 0.85


def gaussian_like(draws: np.ndarray, gradients: np.ndarray | None = None) -> Gaussian:
    """With the draws' mean and covariance. The log density's `gradients` at them remove most of the noise.

    By Stein's identity the regression of the gradients on the draws has minus the inverse covariance as its
    coefficients. It has no noise at all if the density is Normal.
    """
    count, dimension = draws.shape
    mean, sd = draws.mean(0), draws.std(0)
    sd = np.where(sd > 0, sd, 1)
    z = (draws - mean) / sd
    if count < LEAST_PER_DIMENSION * dimension:
        return Gaussian(mean, sd)
    correlation = z.T @ z / count
    variances, directions = np.linalg.eigh(correlation if gradients is not None else _shrunk(correlation, count))
    spreads = np.sqrt(variances.clip(1e-15))
    root, inverse = (directions * spreads).T * sd, directions / spreads / sd[:, None]
    if gradients is not None:
        crossed = inverse.T @ ((draws - mean).T @ gradients / count) @ root.T
        precisions, directions = np.linalg.eigh(-(crossed + crossed.T) / 2)
        root = (directions / np.sqrt(precisions.clip(0.2, 5))).T @ root
        mean = mean + (root @ gradients.mean(0)).clip(-0.5, 0.5) @ root
    return Gaussian(mean, root.T)


def _shrunk(correlation: np.ndarray, count: int) -> np.ndarray:
    """With the eigenvalues that noise alone would give (the Marchenko-Pastur range) replaced by their mean."""
    variances, directions = np.linalg.eigh(correlation)
    is_noise = np.abs(np.sqrt(variances.clip(0)) - 1) < 1.3 * math.sqrt(len(correlation) / count)
    if is_noise.any():
        variances[is_noise] = variances[is_noise].mean()
    return (directions * variances) @ directions.T


def clusters_of(draws: np.ndarray) -> list[np.ndarray]:
    """The row numbers of groups of draws that have clear gaps between them."""
    done, pending = list[np.ndarray](), [np.arange(len(draws))]
    while pending:
        rows = pending.pop(0)
        side = _cut(draws[rows]) if len(done) + len(pending) + 1 < MOST_CLUSTERS else None
        if side is None:
            done.append(rows)
        else:
            pending += [rows[side], rows[~side]]
    return done


def _cut(draws: np.ndarray) -> np.ndarray | None:
    """Which draws lie above the best gap in any one coordinate, if there is one."""
    if len(draws) < 2 * LEAST_IN_CLUSTER:
        return None
    some = draws[:: max(len(draws) // 500, 1)]
    ordered, count = np.sort(some - some.mean(0), axis=0), len(some)
    below = np.arange(1, count)[:, None]
    between = ordered.cumsum(0)[:-1] ** 2 / (below * (count - below)) / ordered.var(0).clip(1e-300)
    rank, column = np.unravel_index(between.argmax(), between.shape)
    side = draws[:, column] > some[:, column].mean() + ordered[rank : rank + 2, column].mean()
    return side if between[rank, column] > APART and min(side.sum(), (~side).sum()) >= LEAST_IN_CLUSTER else None
