"""The Laplace fit: a mode of a log density, and the Normal that has the same curvature there.

It is Newton's method with a line search, for many problems at once. Each problem carries a root of its covariance,
whose columns are steps of about one sd. Derivatives are taken along those columns, so no scale or correlation is too
extreme once the root has adapted to it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jigo.records import record

# From the numbers of some problems (P,), and points (P, n, d) for each, to log densities (P, n) or gradients (P, n, d).
ByProblem = Callable[[np.ndarray, np.ndarray], np.ndarray]

# The multiples of Newton's step that are tried. The longer ones climb an exponential wall, where it falls short.
_LENGTHS = np.array([0, 1, 0.5, 0.25, 0.06, 0.01, 1e-3, 1e-5, 1e-7, 2, 5, 20])[:, None]
# The curvature that is assumed where a difference crosses a hard edge. It shrinks the root, and counts as unsettled.
_AT_A_WALL = 200.0


class LaplaceFits(NamedTuple):
    """For each problem, a mode (d,), the log density there, and a root (d, m) that spans the directions that moved."""

    modes: np.ndarray
    log_densities: np.ndarray
    roots: np.ndarray


@record
class FromGradients:
    """Takes the curvature from the gradients at `nudge` sds to either side."""

    log_density: ByProblem
    gradient: ByProblem
    nudge: float

    # The curvatures that are believed in one round. The least keeps a flat direction from growing without bound.
    limits = (1e-6, np.inf)
    # Each column of the root stays near its own coordinate, so that a fault along it can be given a name.
    keeps_directions = True

    def derivatives(self, which: np.ndarray, at: LaplaceFits) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and minus the Hessian, along the columns of each root."""
        size, steps = at.roots.shape[2], self.nudge * at.roots.mT
        points = at.modes[:, None] + np.concatenate([0 * steps[:, :1], steps, -steps], axis=1)
        found = self.gradient(which, points) @ at.roots
        curvature = (found[:, size + 1 :] - found[:, 1 : size + 1]) / (2 * self.nudge)
        return np.nan_to_num(found[:, 0], posinf=0, neginf=0), np.nan_to_num(curvature, posinf=0, neginf=0)


@record
class FromValues:
    """In two dimensions, takes both derivatives from the log density on a square of nine points."""

    log_density: ByProblem

    # Second differences of values are noisier than first differences of gradients.
    limits = (1e-4, 1e8)
    keeps_directions = False
    _SQUARE = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [-1, -1], [1, -1], [-1, 1]])
    _TO_GRADIENT = np.array([[0, 1, -1, 0, 0, 0, 0, 0, 0], [0, 0, 0, 1, -1, 0, 0, 0, 0]]).T / 2
    _CROSS = (0, 0, 0, 0, 0, -0.25, -0.25, 0.25, 0.25)
    _TO_CURVATURE = np.array([[2, -1, -1, 0, 0, 0, 0, 0, 0], _CROSS, _CROSS, [2, 0, 0, -1, -1, 0, 0, 0, 0]]).T

    def derivatives(self, which: np.ndarray, at: LaplaceFits) -> tuple[np.ndarray, np.ndarray]:
        # Far from the mode, the step must be long for the curvature to show above the rounding.
        step = np.sqrt(0.01 + 1e-11 * np.abs(at.log_densities))[:, None]
        values = self.log_density(which, at.modes[:, None] + step[:, None] * (self._SQUARE @ at.roots.mT))
        values = values - values[:, :1]
        meets_wall = ~(values.min(1) > -1e290)
        values[meets_wall] = 0
        curvature = (values @ self._TO_CURVATURE / step**2).reshape(-1, 2, 2)
        curvature[meets_wall] = _AT_A_WALL * np.eye(2)
        return values @ self._TO_GRADIENT / step, curvature


@np.errstate(all="ignore")
def laplace_fits(
    target: FromGradients | FromValues,
    start: LaplaceFits,
    tolerance: float,
    rounds: int,
    patience: int | None = None,
    widest: np.ndarray | None = None,
    is_done: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None,
) -> LaplaceFits:
    """Improves on `start` until each point is within `tolerance` sds of its mode, and its root has stopped changing.

    A root never settles on a ridge or at a kink, so after `patience` rounds it need not. No direction grows past the
    box `widest`. A problem also stops where `is_done(modes, log_densities)`.
    """
    modes, log_densities, roots = (each.copy() for each in start)
    which = np.flatnonzero(log_densities > -np.inf)
    gains = np.full(len(which), np.inf)
    for number in range(rounds if len(which) and roots.shape[2] else 0):
        here = LaplaceFits(modes[which], log_densities[which], roots[which])
        gradient, curvature = target.derivatives(which, here)
        in_box = None if widest is None else here.roots / widest[:, None]
        axes, sizes = principal_axes(curvature, *target.limits, in_box)
        whitener = axes / np.sqrt(sizes)[:, None]
        whitener = whitener @ axes.mT if target.keeps_directions else whitener
        roots[which] = root = here.roots @ whitener
        step = gradient[:, None] @ whitener
        distance = np.sqrt(np.vecdot(step, step))[:, 0]

        has_arrived = (distance < tolerance) | (gains < tolerance**2 / 500)
        # A rough fit believes the curvature just measured, unless the root that measured it was off tenfold.
        is_steady = np.abs(np.log(sizes)).max(1) < max(7 * tolerance, 1e-2)
        is_open = ~(has_arrived & (is_steady | (patience is not None and number >= patience)))
        if is_done:
            is_open &= ~is_done(here.modes, here.log_densities)
        if not len(which := which[is_open]):
            break

        trials = (here.modes[:, None] + _LENGTHS * (step @ root.mT))[is_open]
        reached = np.fmax(target.log_density(which, trials), -np.inf)
        # Close to the mode, a gain is lost in the rounding of the log density, and the gradient is the better guide.
        is_close = (distance[is_open] < 1e-2) & (reached[:, 1] > reached[:, 0] - 1e-6)
        best = np.arange(len(which)), np.where(is_close, 1, reached.argmax(1))
        modes[which], log_densities[which], gains = trials[best], reached[best], reached[best] - reached[:, 0]
    return LaplaceFits(modes, log_densities, roots)


def principal_axes(
    curvature: np.ndarray, least: float, most: float = np.inf, in_box: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvectors of a curvature, or of each in a batch, and the sizes of its eigenvalues.

    A negative one counts by its size, so that Newton's step always climbs. `in_box` is the root in units of a box's
    sides. With it, a size is raised until one sd along its axis stays within that box.
    """
    values, axes = np.linalg.eigh((curvature + curvature.mT) / 2)
    sizes = np.minimum(np.maximum(np.abs(values), least), most)
    return axes, sizes if in_box is None else np.maximum(sizes, np.square(in_box @ axes).sum(-2))
