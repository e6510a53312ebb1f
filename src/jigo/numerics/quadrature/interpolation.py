"""A polynomial in place of a log density that is smooth, but takes too long to call thousands of times.

It is Chebyshev's interpolant on a box that holds all of the mass. Its last coefficients measure its error.
"""

from __future__ import annotations

import itertools
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev
from scipy import fft, optimize

from jigo.limits import NEGLIGIBLE_LOG_MASS
from jigo.numerics.quadrature.density import LogDensity

# Along each coordinate: where the search looks first, and the step that measures the curvature.
PROBES, NUDGE = (-8.0, -4.0, 0.0, 4.0, 8.0), 0.01
CLIMBS = 3
# In log density. The degrees double, so that each grid holds the one before it.
TOLERANCE, FIRST_DEGREE, MOST_POINTS = 2e-5, 6, 2500


@np.errstate(all="ignore")
def interpolated(log_density: LogDensity, centre: np.ndarray) -> tuple[LogDensity, np.ndarray] | None:
    """The interpolant and the mode. None unless it is accurate, and no point that was tried has mass outside it."""
    seen: dict[tuple, float] = {}

    def at(points: np.ndarray) -> np.ndarray:
        keys = list(map(tuple, points.round(13)))
        for key in keys:  # one at a time, since each may take much memory
            if key not in seen:
                seen[key] = np.fmax(log_density(np.array([key]))[0], -np.inf)
        return np.array([seen[key] for key in keys])

    mode = _highest(at, centre)
    if (sds := _sds(at, mode)) is None:
        return None
    reach, degrees = np.tile(9 * np.minimum(sds, 1), (2, 1)), np.full(len(mode), FIRST_DEGREE)
    while len(seen) + np.prod(degrees + 1) < MOST_POINTS:
        lower, upper = mode - reach[0], mode + reach[1]
        grid = np.stack(np.meshgrid(*map(_nodes, degrees), indexing="ij"), -1)
        values = at((lower + (grid + 1) / 2 * (upper - lower)).reshape(-1, len(mode))).reshape(grid.shape[:-1])
        floor, axes = max(seen.values()) - NEGLIGIBLE_LOG_MASS, range(len(mode))
        if (is_cut := np.array([[values.take(end, k).max() > floor for k in axes] for end in (-1, 0)])).any():
            reach[is_cut] *= 2
            continue
        if not np.isfinite(values).all():
            return None
        coefficients = _coefficients(values - floor)
        if not (is_rough := np.array([abs(coefficients.take(-1, k)).sum() > TOLERANCE for k in axes])).any():
            break
        degrees[is_rough] *= 2
    else:
        return None
    if any(value > floor and np.any((point < lower) | (point > upper)) for point, value in seen.items()):
        return None

    def interpolant(points: np.ndarray) -> np.ndarray:
        z = 2 * (points - lower) / (upper - lower) - 1
        inside = z.clip(-1, 1)
        found = chebyshev.chebval(inside[:, 0], coefficients)
        found = chebyshev.chebval(inside[:, 1], found, tensor=False) if len(mode) == 2 else found
        return floor + found - 4 * NEGLIGIBLE_LOG_MASS * abs(z - inside).sum(1)

    return interpolant, mode


def _highest(at: LogDensity, centre: np.ndarray) -> np.ndarray:
    """The best of rough climbs from a few probes that lie far apart, refined."""

    def climb(start: np.ndarray, first: float, last: float) -> np.ndarray:
        options = {"initial_tr_radius": first, "final_tr_radius": last, "maxfev": 200}
        return optimize.minimize(lambda x: -at(x[None])[0], start, method="COBYQA", options=options).x

    probes, ends = centre + np.array(list(itertools.product(PROBES, repeat=len(centre)))), list[np.ndarray]()
    while len(probes) and len(ends) < CLIMBS:
        start = probes[at(probes).argmax()]
        ends.append(climb(start, 1, 0.1))
        probes = probes[abs(probes - start).max(1) > 1.5 * (PROBES[1] - PROBES[0])]
    return climb(ends[at(np.array(ends)).argmax()], 0.1, 1e-4)


@cache
def _nodes(degree: int) -> np.ndarray:
    return np.cos(np.pi * (np.arange(degree + 1) / degree))


def _coefficients(values: np.ndarray) -> np.ndarray:
    coefficients = fft.dctn(values, type=1) / np.prod(np.subtract(values.shape, 1))
    for k in range(values.ndim):
        np.moveaxis(coefficients, k, 0)[[0, -1]] /= 2
    return coefficients


def _sds(at: LogDensity, mode: np.ndarray) -> np.ndarray | None:
    """Those of the Normal with the curvature at the mode, if there is one."""
    steps = NUDGE * np.eye(len(mode))

    def bend(step: np.ndarray) -> float:
        return at(mode + np.array([step, 0 * step, -step])) @ [-1, 2, -1] / NUDGE**2

    curvature = np.array([[bend(a) if a @ b else (bend(a + b) - bend(a) - bend(b)) / 2 for b in steps] for a in steps])
    is_mode = np.isfinite(curvature).all() and np.linalg.eigvalsh(curvature)[0] > 0
    return np.sqrt(np.diag(np.linalg.inv(curvature))) if is_mode else None
