"""Scans of the plane along rays: for a place to start, and for mass that a grid has missed."""

import numpy as np

from jigo.numerics.quadrature.climbing import climb
from jigo.numerics.quadrature.density import Density
from jigo.numerics.quadrature.grid import Grid
from jigo.numerics.quadrature.integral import NO_DECAY, NO_MASS, OTHER_MODE, Unreliable
from jigo.numerics.quadrature.survey import FIRST, ladder, peaks

_DEPTH = 17.0
_AXES = np.array([[1.0, 0], [0, 1], [-1, 0], [0, -1]])
_RADII = np.append(0, ladder((2, 3e2, 1.45), (4e2, 1e6, 1.9), (3e6, 1e13, 30)))
_FINE = ladder((1e-6, 0.1, 2), (0.1, 100, 1.1), (100, 1e12, 2))


def _compass(count: int) -> np.ndarray:
    angles = 2 * np.pi * (np.arange(count) + 0.37) / count
    return np.column_stack([np.cos(angles), np.sin(angles)])


_COMPASS = _compass(12)


def start(density: Density, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The best point on the axes through the centre, with a frame and its height, and the peaks on those axes."""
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
    best = f.argmax() if f.max() < 1e300 and 0 < f.argmax() % len(FIRST) < len(FIRST) - 1 else middle
    return points.reshape(1, -1, 2)[:, best], np.diag(scales)[None], f.ravel()[[best]], points[peaks(f, f.max() - 1e3)]


def search(grid: Grid, mode: np.ndarray, frame: np.ndarray, leads: np.ndarray) -> None:
    """Refuses a density with mass outside the grid. Rays run round the compass, along the axes, and through leads."""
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
    # Besides peaks, any point that stands for much mass, as on a broad low mode.
    is_suspect = f + 2 * np.log(_RADII) > floor + 8
    is_suspect[peaks(f, floor)] = True
    points, heights = points[is_suspect], f[is_suspect]
    is_out = ~grid.holds(points, heights)
    if not is_out.any():
        return
    points, frames, heights = climb(
        grid.density, points[is_out], np.tile(frame, (is_out.sum(), 1, 1)), heights[is_out], grid.holds
    )
    log_masses = heights + np.log(2 * np.pi * np.abs(np.linalg.det(frames)))
    if (~grid.holds(points, heights) & (np.maximum(log_masses, heights + log_area) > grid.log_total - _DEPTH)).any():
        raise Unreliable(OTHER_MODE)
