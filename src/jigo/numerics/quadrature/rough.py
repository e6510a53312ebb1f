"""Laplace's estimate of the log integrals of many densities, from their values alone."""

from collections.abc import Callable

import numpy as np

from jigo.numerics.quadrature.climbing import climb
from jigo.numerics.quadrature.survey import FIRST, locate

# Takes members (P,) with points (P, …, d) for each, and gives log densities (P, …).
Members = Callable[[np.ndarray, np.ndarray], np.ndarray]


@np.errstate(all="ignore")
def rough_masses(log_densities: Members, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each member's log mass, and its mode. `starts` is shaped (member, d), where d is 1 or 2."""
    members, size = np.arange(len(starts)), starts.shape[1]

    def finite(some: np.ndarray, points: np.ndarray) -> np.ndarray:
        return np.where(np.isfinite(values := log_densities(some, points)), values, -np.inf)

    if size == 1:
        z = starts + FIRST
        summit = locate(lambda some, x: finite(some, x[..., None]), members, z, finite(members, z[..., None]))
        heights, volumes, tops = summit.top, summit.scale, summit.mode[:, None]
    else:
        heights, volumes, tops = finite(members, starts), np.zeros(len(starts)), starts.copy()
        if len(alive := np.flatnonzero(heights > -np.inf)):
            frames = np.tile(np.eye(2), (len(alive), 1, 1))
            found = climb(lambda k, x: finite(alive[k], x), starts[alive], frames, heights[alive])
            tops[alive], frames, heights[alive] = found
            volumes[alive] = np.abs(np.linalg.det(frames))
    return np.where(heights > -np.inf, heights + np.log(volumes) + size * np.log(2 * np.pi) / 2, -np.inf), tops
