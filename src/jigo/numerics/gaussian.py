"""A multivariate Normal on plain arrays: what modes, proposals and approximations are all described by."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from jigo.records import record


@record
class Gaussian:
    """x = mean + root·z, for standard Normal z. A diagonal `root` may be given as the vector of sds.

    The covariance is never formed: beside a raw timestamp it would have no digits left. Points run along the last axis.
    """

    mean: np.ndarray
    root: np.ndarray

    @cached_property
    def sd(self) -> np.ndarray:
        return self.root if self.root.ndim == 1 else np.linalg.norm(self.root, axis=1)

    @cached_property
    def inverse_root(self) -> np.ndarray:
        # Rows are brought to one length first, so that pivoting does not depend on the units.
        return 1 / self.root if self.root.ndim == 1 else np.linalg.inv(self.root / self.sd[:, None]) / self.sd

    @cached_property
    def log_volume(self) -> float:
        """log |det root|."""
        of_correlations = 0 if self.root.ndim == 1 else np.linalg.slogdet(self.root / self.sd[:, None])[1]
        return float(np.log(self.sd).sum() + of_correlations)

    def at(self, z: np.ndarray) -> np.ndarray:
        return self.mean + _times(self.root, z)

    def standardised(self, x: np.ndarray) -> np.ndarray:
        return _times(self.inverse_root, x - self.mean)

    def distance(self, x: np.ndarray) -> np.ndarray:
        """From the mean, in sds (Mahalanobis's distance)."""
        return np.asarray(np.linalg.norm(self.standardised(x), axis=-1))

    def log_density(self, x: np.ndarray) -> np.ndarray:
        return self.log_density_at(self.standardised(x))

    def log_density_at(self, z: np.ndarray) -> np.ndarray:
        """At the points that `at` gives for z."""
        return np.asarray(-0.5 * (np.vecdot(z, z) + z.shape[-1] * math.log(2 * math.pi)) - self.log_volume)


def _times(matrix: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return vectors * matrix if matrix.ndim == 1 else vectors @ matrix.T


def lower_root(rows: np.ndarray) -> np.ndarray:
    """The Cholesky factor of rowsᵀ·rows, or of each in a batch, without forming that product."""
    root = np.asarray(np.linalg.qr(rows, mode="r")).mT
    return np.asarray(root * np.sign(np.linalg.diagonal(root))[..., None, :])
