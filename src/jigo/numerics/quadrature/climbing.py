"""Newton's method in the plane from values alone, for several starts at once.

Each start carries a frame, whose two rows are steps of about one sd. Differences are taken in that
frame, so no scale or correlation is too extreme once the frame has adapted to it.
"""

from collections.abc import Callable

import numpy as np

_STENCIL = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [-1, -1], [1, -1], [-1, 1]])
# From the stencil's values to the gradient and to minus the Hessian.
_TO_GRADIENT = np.array([[0, 1, -1, 0, 0, 0, 0, 0, 0], [0, 0, 0, 1, -1, 0, 0, 0, 0]]).T / 2
_CROSS = [0, 0, 0, 0, 0, -0.25, -0.25, 0.25, 0.25]
_TO_CURVATURE = np.array([[2, -1, -1, 0, 0, 0, 0, 0, 0], _CROSS, _CROSS, [2, 0, 0, -1, -1, 0, 0, 0, 0]]).T
_LENGTHS = np.array([0, 1e-5, 1e-3, 0.01, 0.06, 0.25, 0.5, 1, 2, 5, 20])[:, None]
_STEPS = 80


def climb(
    at: Callable[[np.ndarray, np.ndarray], np.ndarray],
    points: np.ndarray,
    frames: np.ndarray,
    heights: np.ndarray,
    is_home: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points (K, 2) within about an sd of a mode, with their frames (K, 2, 2) and heights.

    `at` takes the numbers of some starts, and points for each. A start stops early where `is_home(points, heights)`.
    """
    points, frames, heights = points.copy(), frames.copy(), heights.copy()
    unsolved = np.arange(len(points))
    tries = points[:, None]
    for _ in range(_STEPS):
        rows, frame = np.arange(len(unsolved)), frames[unsolved]
        # Far from the mode, the step must be long for the curvature to show above the rounding.
        step = np.sqrt(0.01 + 1e-11 * np.abs(heights[unsolved]))[:, None]
        values = at(unsolved, tries[:, :, None] + (step[:, None] * (_STENCIL @ frame))[:, None])
        best = values[:, :, 0].argmax(1)
        point, values = tries[rows, best], values[rows, best]
        gain = values[:, 0] - heights[unsolved]
        points[unsolved], heights[unsolved] = point, values[:, 0]

        values = values - values[:, :1]
        is_whole = values.min(1) > -1e290
        values[~is_whole] = 0
        curvatures, directions = np.linalg.eigh((values @ _TO_CURVATURE / step**2).reshape(-1, 2, 2))
        curvatures = np.where(is_whole[:, None], np.clip(np.abs(curvatures), 1e-4, 1e8), 16)
        turn = directions.mT / np.sqrt(curvatures)[:, :, None]
        frames[unsolved] = frame = turn @ frame
        gradient = np.vecdot(turn, (values @ _TO_GRADIENT / step)[:, None])
        is_steady = is_whole & (np.abs(np.log(curvatures)).max(1) < 5)
        is_open = ~(is_steady & ((np.vecdot(gradient, gradient) < 0.5) | ((gain < 1e-3) & (tries.shape[1] > 1))))
        if is_home:
            is_open &= ~is_home(point, heights[unsolved])
        if not is_open.any():
            break
        tries = (point[:, None] + _LENGTHS * (gradient[:, None] @ frame))[is_open]
        unsolved = unsolved[is_open]
    return points, frames, heights
