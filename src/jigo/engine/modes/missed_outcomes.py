"""Outcomes of a discrete unknown that quadrature has stepped over, which only a look under each would show."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import special

from jigo.engine.integrand import POINTS_ON_A_LINE, function_of
from jigo.engine.modes.combinations import Combinations, combinations
from jigo.numerics.quadrature import Integral, rough_masses
from jigo.numerics.quadrature.density import CountedDensity, LogDensity
from jigo.planner import Density

# An outcome is missed if it should have this share of the mass, and gets less than this fraction of that.
MATTERS, TOO_LITTLE = 1e-4, 0.1


@np.errstate(all="ignore")
def missed_outcomes(density: Density, integral: Integral, is_plate: bool) -> np.ndarray | None:
    """Where to look again, if quadrature gave some outcome far less than Laplace's estimate of its mass."""
    found = combinations(density, per=density.free[0].axes if is_plate else None)
    if found is None:
        return None
    log_densities, (nodes, weights) = _log_densities(found, is_plate), integral.coarse()
    rows, size = np.arange(found.count), nodes.shape[1]
    start = np.take_along_axis(nodes, weights.reshape(len(nodes), -1).argmax(0)[None], 0)[0]
    if is_plate:
        masses, modes = map(
            np.array, zip(*(_of_labels(partial(log_densities, row), start) for row in rows[:, None]), strict=True)
        )
    else:
        masses, modes = rough_masses(lambda k, x: log_densities(k, x)[..., 0], np.tile(start, (found.count, 1)))
    expected = np.exp(masses.reshape(found.count, -1) - integral.log_normaliser)

    # The short rule is enough to clear most fits.
    for points, shares in (nodes, weights), (integral.nodes, integral.weights):
        logs = np.nan_to_num(
            log_densities(rows, np.broadcast_to(points, (found.count, len(points), size))), nan=-np.inf
        )
        seen = np.nansum(special.softmax(logs, axis=0) * shares.reshape(len(points), -1), axis=1)
        if not (is_missed := (expected > MATTERS) & (seen < TOO_LITTLE * expected)).any():
            return None
    # Where nothing was missed it starts from the highest outcome, which a new grid would be likeliest to step over.
    ranks = np.where(
        is_missed.any(0), np.where(is_missed, expected, 0), np.nan_to_num(log_densities(rows, modes), nan=-np.inf)
    )
    return np.take_along_axis(modes, ranks.argmax(0)[None], 0)[0]


def _of_labels(log_density: LogDensity, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lines = CountedDensity(log_density).plate(start)
    masses, modes = rough_masses(lambda labels, x: lines(labels, x[..., 0]), start[:, None])
    return masses, modes[:, 0]


def _log_densities(found: Combinations, is_plate: bool) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """From outcomes (P,) and their points (P, …, d) to log densities (P, …, label). One outcome may serve all."""
    function = function_of(found.density, is_plate, POINTS_ON_A_LINE * found.count, *found.values)

    def log_densities(rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        flat = points.reshape(-1, points.shape[-1])
        outcomes = (each[rows].repeat(len(flat) // len(rows), axis=0) for each in found.values.values())
        return function(flat, *outcomes).reshape(*points.shape[:-1], -1)

    return log_densities
