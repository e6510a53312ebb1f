"""Rough Laplace fits in the plane, from values alone. A frame's two rows are steps of about one sd."""

from collections.abc import Callable

import numpy as np

from jigo.numerics.laplace import ByProblem, FromValues, LaplaceFits, laplace_fits

_TOLERANCE = 0.5**0.5  # in sds. A grid needs only to be centred near the mode.
_ROUNDS = 80


def climb(
    log_density: ByProblem,
    points: np.ndarray,
    frames: np.ndarray,
    values: np.ndarray,
    is_done: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From starts (K, 2) with their frames (K, 2, 2) and log densities, to the same at their modes."""
    start = LaplaceFits(points, values, frames.mT)
    found = laplace_fits(FromValues(log_density), start, _TOLERANCE, _ROUNDS, is_done=is_done)
    return found.modes, found.roots.mT, found.log_densities
