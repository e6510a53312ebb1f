"""Scans of the plane along rays: for a place to start, and for mass that a grid has missed."""

import numpy as np

from jigo.numerics.quadrature.density import CountedDensity
from jigo.numerics.quadrature.grid import PlaneGrid
from jigo.numerics.quadrature.integral import NO_DECAY, NO_MASS, OTHER_MODE, Unreliable
from jigo.numerics.quadrature.plane_modes import climb
from jigo.numerics.quadrature.scan import FIRST, ladder, local_maxima

_DEPTH = 17.0
_AXES = np.array([[1.0, 0], [0, 1], [-1, 0], [0, -1]])
_RADII = np.append(0, ladder((2, 3e2, 1.45), (4e2, 1e8, 1.9), (3e8, 1e14, 30)))
_LOG_RINGS = np.log(_RADII * np.gradient(_RADII) + 1e-300)  # each radius's share of area, over 2π
# A ray that passes another mode by 15° rises to about one step below it. More allows for its shape.
_RISE = 10.0
_FINE = ladder((1e-6, 0.1, 2), (0.1, 100, 1.1), (100, 1e12, 2))


def _compass(count: int) -> np.ndarray:
    angles = 2 * np.pi * (np.arange(count) + 0.37) / count
    return np.column_stack([np.cos(angles), np.sin(angles)])


_COMPASS = _compass(12)


def start(density: CountedDensity, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The best point on the axes through the centre, with a frame and its log density, and the local maxima there."""
    points = centre + FIRST[:, None] * _AXES[:2, None]
    f = density.at(points)
    middle = len(FIRST) // 2
    if f[0, middle] == -np.inf:
        points = centre + _FINE[:, None] * np.concatenate([_AXES, _compass(60)])[:, None]
        f = density.at(points)
        if f.max() == -np.inf:
            raise Unreliable(NO_MASS)
        return start(density, points.reshape(-1, 2)[f.argmax()])

    # Each axis's scale is from the first step at which it bends.
    steps, level = FIRST[middle + 1 :], f[0, middle]
    bend = np.abs(2 * level - f[:, middle + 1 :] - f[:, middle - 1 :: -1])
    first = (bend > 0.1 + 1e-11 * abs(level)).argmax(1)
    bend = bend[[0, 1], first]
    scales = np.where(bend > 0.1, steps[first] / np.sqrt(np.where(bend < np.inf, bend, 100)), 1)
    scales = np.where(first > 0, np.maximum(scales, steps[first - 1] / np.sqrt(1 + 1e-9 * abs(level))), scales)
    best = int(f.argmax()) if 0 < f.argmax() % len(FIRST) < len(FIRST) - 1 else middle
    points, f, leads = points.reshape(-1, 2), f.ravel(), points[local_maxima(f, f.max() - 1e3)]
    return points[[best]], np.diag(scales)[None], f[[best]], leads


def search(grid: PlaneGrid, mode: np.ndarray, frame: np.ndarray, leads: np.ndarray) -> float:
    """The share of mass seen outside the grid. It refuses another mode there.

    Rays run round the compass, along the axes, and through the leads.
    """
    inverse = np.linalg.inv(frame)
    aims = np.concatenate([_COMPASS, _AXES @ inverse, (leads - mode) @ inverse])
    lengths = np.hypot(*aims.T)
    # A ray through a lead has a point exactly on it.
    nearest = _RADII[np.clip(np.searchsorted(_RADII, lengths), 1, len(_RADII) - 1)]
    is_lead = np.arange(len(aims)) >= len(aims) - len(leads)
    aims = (aims / np.where(is_lead, nearest, lengths)[:, None])[~is_lead | (lengths > 3)]
    points = mode + _RADII[:, None] * (aims @ frame)[:, None]
    f = grid.density.at(points)

    rays = np.arange(len(f))
    last = len(_RADII) - 1 - (f[:, ::-1] > -np.inf).argmax(1)
    fall = (f[rays, last - 1] - f[rays, last]) / np.log(_RADII[last] / _RADII[last - 1])
    if ((_RADII[last] > 30) & (np.abs(fall) < 1)).any():
        raise Unreliable(NO_DECAY)

    log_area = np.log(2 * np.pi * abs(np.linalg.det(frame)))
    floor = grid.log_total - log_area - _DEPTH
    shares = f + _LOG_RINGS + log_area - grid.log_total
    is_maximum = np.zeros(f.shape, dtype=bool)
    is_maximum[local_maxima(f, floor, _RISE)] = True
    is_out = is_maximum | (shares > -30)
    is_out[is_out] = ~grid.holds(points[is_out], f[is_out])
    if (is_maximum := is_maximum & is_out).any():
        frames = np.tile(frame, (is_maximum.sum(), 1, 1))
        places, frames, log_densities = climb(
            lambda _, x: grid.density.at(x), points[is_maximum], frames, f[is_maximum], grid.holds
        )
        widths = np.maximum(np.log(2 * np.pi * np.abs(np.linalg.det(frames))), log_area)
        if (~grid.holds(places, log_densities) & (log_densities + widths > grid.log_total - _DEPTH)).any():
            raise Unreliable(OTHER_MODE)
    # The other rays may follow a thin ridge, and so do not stand for their neighbourhood.
    return float(np.exp(shares)[: len(_COMPASS)][is_out[: len(_COMPASS)]].sum() / len(_COMPASS))
