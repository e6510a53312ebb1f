"""A smooth peak in free coordinates, and the Normal that has the same curvature there."""

from __future__ import annotations

import numpy as np

from jigo.engine.peak import Heights, climbed
from jigo.errors import JigoError
from jigo.numerics.blas import one_blas_thread
from jigo.records import record

MOST_DIMENSIONS, MOST_STEPS = 2000, 20
# In standard deviations: the nudge that measures a curvature, and one over which a smooth peak keeps it.
NUDGE, STRIDE = 1e-4, 2e-2


@record
class Summit:
    """The Normal is `position` + `root` · standard noise.

    `is_smooth` is false for the columns of `root` along which the top is an edge, a ridge or a kink.
    `is_alone` is false if some climb ended high up, yet far outside the Normal.
    """

    position: np.ndarray
    height: float
    root: np.ndarray
    is_smooth: np.ndarray
    is_alone: bool

    def nudged(self) -> np.ndarray:
        """Positions to either side along each column of `root`, for `slopes`."""
        return _around(self.position, self.root, NUDGE)


def slopes(values: np.ndarray, nudge: float = NUDGE) -> np.ndarray:
    """From a function's values at `Summit.nudged`, its change for one standard deviation along each column."""
    with np.errstate(invalid="ignore"):
        return np.subtract(*np.split(values, 2)) / (2 * nudge)


def require_few(dimension: int) -> None:
    if dimension > MOST_DIMENSIONS:
        raise JigoError(
            f"A Normal approximation needs the curvature between every two of {dimension:,} unknown numbers, and the "
            f"limit is {MOST_DIMENSIONS:,}. Use the posterior itself."
        )


@one_blas_thread()
def summit(at: Heights, starts: np.ndarray, scale: np.ndarray) -> Summit:
    """Climbs from each start. Newton's steps from the best then make the curvature the identity, in any units."""
    far = np.full(len(scale), np.inf)
    with np.errstate(all="ignore"):
        ends = np.stack([climbed(at, start, scale, -far, far) for start in starts])
        heights = at(ends)[0]
        position, root, identity = ends[heights.argmax()], np.diag(scale), np.eye(len(scale))
        for number in range(MOST_STEPS):
            bend = _curvature(at, position, root, NUDGE)
            sizes, directions = np.linalg.eigh(np.nan_to_num(bend + bend.T, posinf=0, neginf=0) / 2)
            root = root @ (directions / np.sqrt(np.abs(sizes).clip(1e-6))) @ directions.T
            [height], [slope] = at(position[None])
            step = slope @ root
            trials = position + np.outer(0.25 ** np.arange(12), root @ step)
            gains = at(trials)[0] - height
            is_level = np.linalg.norm(step) < 1e-5 or not gains.max() > 0
            if not is_level or (np.linalg.norm(step) < 1e-2 and gains[0] > -1e-6):
                position = trials[0 if is_level else gains.argmax()]
            if is_level and (np.abs(sizes - 1).max() < 1e-2 or number >= 4):
                break
        height = float(at(position[None])[0][0])
        is_smooth = (np.abs(_curvature(at, position, root, STRIDE) - identity) < 0.1).all(1)
        is_smooth &= np.abs(at(position[None])[1][0] @ root) < 1e-2
        is_alone = not is_smooth.all() or not np.any(
            (heights > height - 5) & (np.linalg.norm(np.linalg.solve(root, (ends - position).T), axis=0) > 6)
        )
    return Summit(position, height, root, is_smooth & np.isfinite(height), is_alone)


def _around(position: np.ndarray, root: np.ndarray, nudge: float) -> np.ndarray:
    return position + nudge * np.concatenate([root.T, -root.T])


def _curvature(at: Heights, position: np.ndarray, root: np.ndarray, nudge: float) -> np.ndarray:
    return -slopes(at(_around(position, root, nudge))[1] @ root, nudge)
