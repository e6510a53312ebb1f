"""Laplace's estimate of the log integrals of many densities, from their values alone."""

from collections.abc import Callable

import numpy as np

from jigo.numerics.quadrature.climbing import climb
from jigo.numerics.quadrature.survey import FIRST, locate

# Takes members (P,) with points (P, …, d) for each, and gives log densities (P, …).
Members = Callable[[np.ndarray, np.ndarray], np.ndarray]


@np.errstate(all="ignore")
def rough_log_masses(log_densities: Members, starts: np.ndarray, scale: np.ndarray | float = 1.0) -> np.ndarray:
    """`starts` is shaped (member, d), where d is 1 or 2, and `scale` is a first guess at the sds."""
    members, size = np.arange(len(starts)), starts.shape[1]

    def finite(some: np.ndarray, points: np.ndarray) -> np.ndarray:
        return np.where(np.isfinite(values := log_densities(some, points)), values, -np.inf)

    if size == 1:
        z = starts + scale * FIRST
        summit = locate(lambda some, x: finite(some, x[..., None]), members, z, finite(members, z[..., None]))
        heights, volumes = summit.top, summit.scale
    else:
        heights, volumes = finite(members, starts), np.zeros(len(starts))
        if len(alive := np.flatnonzero(heights > -np.inf)):
            frames = np.tile(scale * np.eye(2), (len(alive), 1, 1))
            _, frames, heights[alive] = climb(lambda k, x: finite(alive[k], x), starts[alive], frames, heights[alive])
            volumes[alive] = np.abs(np.linalg.det(frames))
    return np.where(heights > -np.inf, heights + np.log(volumes) + size * np.log(2 * np.pi) / 2, -np.inf)
