"""Minima of many functions at once, over the floats or the whole numbers.

A function takes the points and the indices of the problems that are still open.
"""

from collections.abc import Callable

import numpy as np

_GOLDEN = 0.381966


def find_minima(
    function: Callable[[np.ndarray, np.ndarray], np.ndarray],
    points: np.ndarray,
    values: np.ndarray,
    tolerance: float,
    whole: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """A least point in each bracket, and its value, to within `tolerance` of the bracket's width.

    `points` holds three rising rows, and the middle row of their `values` is the lowest. A step goes
    to the vertex of the parabola through them, or by the golden section where that is slow.
    """
    points, values = points.copy(), values.copy()
    least = np.maximum(1.0 if whole else tolerance * (points[2] - points[0]), 2 * np.spacing(np.abs(points[1])))
    earlier = np.full((2, points.shape[1]), np.inf)
    with np.errstate(all="ignore"):
        while len(which := np.flatnonzero(np.diff(points, axis=0).max(0) > 1.5 * least)):
            (low, x, high), (at_low, at_x, at_high) = points[:, which], values[:, which]
            left, right = x - low, high - x
            rise_left, rise_right = right * (at_low - at_x), left * (at_high - at_x)
            step = (right * rise_left - left * rise_right) / (2 * (rise_left + rise_right))
            wider = np.where(right > left, right, -left)
            step = np.where(np.isfinite(step) & (high - low < earlier[0, which] / 2), step, _GOLDEN * wider)
            is_lost = (np.abs(step) < least[which]) | (np.where(step > 0, right, left) < 1.5 * least[which])
            step = np.where(is_lost, np.copysign(least[which], wider), step)
            trial = x + (np.trunc(step) if whole else step)
            at_trial = function(trial, which)
            earlier[:, which] = earlier[1, which], high - low

            # The trial becomes the middle if it is better, and the far one of the four points is dropped.
            is_right = trial > x
            drops_low = is_right == (at_trial < at_x)
            for rows, new in ((points, trial), (values, at_trial)):
                a, b, c = rows[:, which]
                four = np.where(is_right, [a, b, new, c], [a, new, b, c])
                rows[:, which] = np.where(drops_low, four[1:], four[:3])
    return points[1], values[1]


def dips(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row and column of each value that is below the one before it, and not above the one after."""
    row, column = np.nonzero((values[1:-1] < values[:-2]) & (values[1:-1] <= values[2:]))
    return row + 1, column


def ranks_within(groups: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each key's place among those of its group, from 0 for the least."""
    order = np.lexsort((keys, groups))
    ranks = np.empty(len(order), dtype=np.intp)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


def distinct_rows(points: np.ndarray) -> np.ndarray:
    """Each column's distinct values in order, with the greatest repeated to fill the column."""
    points = np.sort(points, axis=0)
    points[1:] = np.where(points[1:] == points[:-1], points[-1], points[1:])
    points.sort(axis=0)
    return points[: (points < points[-1]).sum(0).max() + 1]
