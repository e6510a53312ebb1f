"""The caller's log density, counted, cleaned, and arranged as many functions of one variable."""

from collections.abc import Callable

import numpy as np

from jigo.limits import MEMORY_BLOCK

LogDensity = Callable[[np.ndarray], np.ndarray]
# Takes members (P,), in rising order, with points (P, n) for each, and gives log densities (P, n).
Lines = Callable[[np.ndarray, np.ndarray], np.ndarray]


class CountedDensity:
    """A log density whose every value is finite or −inf. +inf, like NaN, comes of overflow."""

    def __init__(self, log_density: LogDensity) -> None:
        self._log_density = log_density
        self.evaluations = 0

    def __call__(self, points: np.ndarray) -> np.ndarray:
        rows = max(MEMORY_BLOCK // points.shape[1], 1)
        if len(points) > rows:
            return np.concatenate([self(points[start : start + rows]) for start in range(0, len(points), rows)])
        self.evaluations += len(points)
        values = self._log_density(np.ascontiguousarray(points))
        return np.where(np.isfinite(values), values, -np.inf)

    def at(self, points: np.ndarray) -> np.ndarray:
        """At points of the plane, shaped (..., 2)."""
        return self(points.reshape(-1, 2)).reshape(points.shape[:-1])

    def across(self, axis: int, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """In the plane, where coordinate `axis` is x and the other is y, to which x broadcasts."""
        points = np.empty((*y.shape, 2))
        points[..., axis], points[..., 1 - axis] = x, y
        return self.at(points)

    def slices(self, axis: int, x: np.ndarray) -> Lines:
        """The plane's lines on which coordinate `axis` is x[member]."""
        return lambda members, y: self.across(axis, x[members, None], y)

    def plate(self, filler: np.ndarray) -> Lines:
        """A plate's members. Those that need fewer points than others are given `filler`."""
        size = len(filler)

        def lines(members: np.ndarray, z: np.ndarray) -> np.ndarray:
            if size == 1:
                return self(z.reshape(-1, 1)).reshape(z.shape)
            place = places(members)
            points = np.empty((place.max() + 1, z.shape[1], size))
            points[:] = filler
            points[place, :, members] = z
            return self(points.reshape(-1, size)).reshape(points.shape)[place, :, members]

        return lines


def places(members: np.ndarray) -> np.ndarray:
    """The place of each entry among those of its own member, for members in rising order."""
    counts = np.bincount(members)
    return np.arange(len(members)) - (counts.cumsum() - counts)[members]


def by_member(members: np.ndarray, values: np.ndarray, filler: float) -> np.ndarray:
    """The values with one row for each member, filled out to the longest."""
    place = places(members)
    table = np.full((members[-1] + 1, place.max() + 1, *values.shape[1:]), filler)
    table[members, place] = values
    return table
