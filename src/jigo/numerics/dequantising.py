"""Whole numbers as real coordinates, each about standard Normal, so that a sum over them is an integral."""

from __future__ import annotations

import math

import numpy as np
from scipy.special import ndtr, ndtri

MOST_BINS = 32


class Dequantised:
    """k stands for the stretch from k to k + 1, which the distribution of `sample`'s column maps on to a Normal."""

    def __init__(self, sample: np.ndarray) -> None:
        self._tables = []
        for column in sample.T:
            starts = np.unique(column)
            if len(starts) > MOST_BINS:
                starts = np.unique(np.sort(column)[:: len(column) // MOST_BINS])
            edges = np.append(starts, column.max() + 1)
            self._tables.append((edges, np.sort(column).searchsorted(edges) / len(column)))

    def coordinates(self, whole: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """NaN for a number outside the range of the sample."""
        spread = (whole + rng.random(whole.shape)).T
        columns = [np.interp(y, *table, np.nan, np.nan) for y, table in zip(spread, self._tables, strict=True)]
        return ndtri(np.reshape(columns, spread.shape).T)

    def numbers(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The whole numbers at some coordinates, and the log Jacobian."""
        whole, log_jacobian = np.empty(z.shape), -0.5 * (z**2 + math.log(2 * math.pi)).sum(1)
        for j, (p, (edges, cdf)) in enumerate(zip(ndtr(z).T, self._tables, strict=True)):
            whole[:, j] = np.minimum(np.floor(np.interp(p, cdf, edges)), edges[-1] - 1)
            log_jacobian += np.log(np.diff(edges) / np.diff(cdf))[cdf[1:-1].searchsorted(p, "right")]
        return whole, log_jacobian
