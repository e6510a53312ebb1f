"""Laplace's estimate of the log integrals of many densities, from their values alone."""

from collections.abc import Callable

import numpy as np

from jigo.numerics.quadrature.plane_modes import climb
from jigo.numerics.quadrature.scan import FIRST, locate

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
        modes = locate(lambda some, x: finite(some, x[..., None]), members, z, finite(members, z[..., None]))
        log_values, volumes, places = modes.maximum, modes.scale, modes.mode[:, None]
    else:
        log_values, volumes, places = finite(members, starts), np.zeros(len(starts)), starts.copy()
        if len(alive := np.flatnonzero(log_values > -np.inf)):
            frames = np.tile(np.eye(2), (len(alive), 1, 1))
            found = climb(lambda k, x: finite(alive[k], x), starts[alive], frames, log_values[alive])
            places[alive], frames, log_values[alive] = found
            volumes[alive] = np.abs(np.linalg.det(frames))
    return np.where(log_values > -np.inf, log_values + np.log(volumes) + size * np.log(2 * np.pi) / 2, -np.inf), places
