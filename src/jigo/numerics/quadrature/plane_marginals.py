"""The marginal of one coordinate of the plane: a function of one variable whose every value is an integral."""

import numpy as np

from jigo.numerics.quadrature.grid import Grid, Spine
from jigo.numerics.quadrature.integral import TOO_ROUGH, Unreliable
from jigo.numerics.quadrature.marginal import Marginal
from jigo.numerics.quadrature.panels import settled
from jigo.numerics.quadrature.rows import Axis, Rows
from jigo.numerics.quadrature.survey import Summit, Survey, both_ways, ladder, survey

_DEPTH = 60.0
_STEPS = both_ways(ladder((1, 1e2, 1.6), (1.5e2, 1e19, 4)))
_AXES = Axis(-6.5, 6.5, 0.4), Axis(-9, 9, 0.25), Axis(-16, 16, 0.16)


def plane_marginal(grid: Grid, axis: int) -> Marginal:
    """It must agree with the grid on the normaliser. If the trapezoid rule does not, panels are tried."""
    x, y = np.broadcast_arrays(grid.x[:, None], grid.y)
    if axis != grid.outer:
        x, y = y, x
    keep = grid.weights > 1e-12
    x, y, weights = x[keep], y[keep], grid.weights[keep]
    order = np.argsort(x)
    low, mode, high = x[order[np.searchsorted(weights[order].cumsum(), [0.16, 0.5, 0.84])]]
    scale = (high - low) / 2
    spine = grid.spine if axis == grid.outer else _straight(x, y, weights / (1 + ((x - mode) / scale) ** 2) ** 2)
    floor = grid.log_total - np.log(scale)

    for axes in (_AXES, ()):

        def lines(_: np.ndarray, z: np.ndarray, axes: tuple[Axis, ...] = axes) -> np.ndarray:
            return _log_masses(grid, axis, z.ravel(), spine, axes, floor).reshape(z.shape)

        # The scan goes outwards only while there is mass.
        heights, is_near = np.full(len(_STEPS), -np.inf), np.abs(_STEPS) < 20
        for limit in (1e3, np.inf, None):
            heights[is_near] = lines(_STEPS, mode + scale * _STEPS[is_near])
            done = np.flatnonzero(is_near)
            sides = np.where(_STEPS < 0, heights[done[0]], heights[done[-1]]) > floor - _DEPTH - 10
            is_near = sides & (heights == -np.inf) & (np.abs(_STEPS) < (limit or 0))
            if not is_near.any():
                break
        summit = Summit(np.array([mode]), np.array([floor]), np.array([scale]))
        found = Survey(summit, _STEPS, heights[None], np.empty(0, dtype=int), np.empty((0, 3)))
        marginal = Marginal(lines, found, (), 1e-7, _DEPTH)
        if abs(marginal.log_normaliser[0] - grid.log_total) < grid.error + 1e-6:
            return marginal
    raise Unreliable(TOO_ROUGH)


def _straight(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Spine:
    """The regression of y on x."""
    weights = weights / weights.sum()
    a, b = weights @ x, weights @ y
    variance = weights @ (x - a) ** 2
    slope = weights @ ((x - a) * (y - b)) / variance
    scale = 1.25 * weights @ np.abs(y - b - slope * (x - a))
    steps = np.sqrt(variance) * np.arange(-1.0, 3)
    return Spine(a + steps, b + slope * steps, np.full(4, scale))


def _log_masses(grid: Grid, axis: int, x: np.ndarray, spine: Spine, axes: tuple[Axis, ...], floor: float) -> np.ndarray:
    """The integral along each line: by ever finer trapezoid rules, and by panels where those fail."""
    log_masses = np.full(len(x), -np.inf)
    unsolved = np.arange(len(x))
    centre, scale = spine.at(x)
    for inner in axes:
        values = grid.density.across(axis, x[unsolved, None], centre[:, None] + scale[:, None] * inner.z)
        rows = Rows(inner, centre, scale, values)
        log_masses[unsolved] = rows.log_mass
        centre, scale, is_lost, ceiling = rows.fit()
        error = np.maximum(rows.error, 1e4 * (rows.shares[:, 0] + rows.shares[:, -1]))
        is_open = (is_lost | (error > 1e-5)) & ~((ceiling < floor - 3 * _DEPTH) & ~is_lost)
        unsolved, centre, scale = unsolved[is_open], centre[is_open], scale[is_open]
        if not len(unsolved):
            return log_masses
    found = survey(grid.density.slices(axis, x[unsolved]), *_sound((centre, scale), spine.at(x[unsolved])))
    log_masses[unsolved] = found.summit.top + np.log(2.5 * found.summit.scale)
    if (found.summit.top > -np.inf).any():
        panels = settled(grid.density.slices(axis, x[unsolved]), found, 1e-8, rounds=12)
        log_masses[unsolved] = found.summit.top + panels.log_total
    return np.where(np.isfinite(log_masses), log_masses, -np.inf)


def _sound(
    fitted: tuple[np.ndarray, np.ndarray], guessed: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    is_sound = np.isfinite(fitted[0] + np.log(fitted[1]))
    return np.where(is_sound, fitted[0], guessed[0]), np.where(is_sound, fitted[1], guessed[1])
