"""The modes of a few elements of θ, with x integrated out. That density has no funnel, so its modes hold the mass."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np

from jigo.records import record

# From points shaped (batch, unit, element), their log densities shaped (batch, unit). Units are independent.
Marginal = Callable[[np.ndarray], np.ndarray]

LENGTHS = np.array([4, 1, 1 / 4, 1 / 16])  # of the steps that are tried, in Newton's
LONGEST = 1.0  # Newton step, in free coordinates, unless the density is wider than that
WIDEST = 1.5  # sd of one that is flat where it stands, likewise
SETTLED = 0.05  # a gain in log density
# Other modes are sought this far along each axis, and from this many scattered points for each element.
PROBES, SCATTERED, REACH = np.array([0.7, 1.4, 2.1, 2.8, 3.5, 4.3, 5.2, 6.5, 8, 11]), 8, 3.0
NEGLIGIBLE, MOST_CLIMBS = 12.0, 6


@record
class MarginalMode:
    """Arrays have a row for each unit. `gain` is how far the log density rose on the way there."""

    position: np.ndarray
    covariance: np.ndarray
    log_density: np.ndarray
    gain: np.ndarray

    @property
    def sd(self) -> np.ndarray:
        return np.sqrt(np.diagonal(self.covariance, axis1=1, axis2=2))

    @property
    def log_mass(self) -> float:
        return float(self.log_density.sum() + np.linalg.slogdet(self.covariance)[1].sum() / 2)

    def distance(self, points: np.ndarray) -> np.ndarray:
        """Squared, in sds."""
        gap = points - self.position
        return (gap * np.linalg.solve(self.covariance, gap[..., None])[..., 0]).sum(-1)


@cache
def _stencil(width: int) -> np.ndarray:
    first, second = np.triu_indices(width, 1)
    steps = np.vstack([np.eye(width), np.eye(width)[first] + np.eye(width)[second]])
    return np.vstack([np.zeros(width), steps, -steps])


def climbed(marginal: Marginal, start: np.ndarray, sd: np.ndarray, most: int) -> MarginalMode:
    """At most that many of Newton's steps, by differences over about the density's own width."""
    position, (units, width), gain = start, start.shape, np.zeros(len(start))
    stencil, (first, second), own = _stencil(width), np.triu_indices(width, 1), np.arange(width)
    step = np.minimum(sd, np.maximum(0.1, 0.01 * abs(start)))
    for _ in range(most):
        values = marginal(position + stencil[:, None] * step)
        rises = np.nan_to_num(values[1:] - values[0], nan=-1e6, neginf=-1e6).T
        above, below = np.split(rises, 2, axis=1)
        bends, curvature = -(above + below), np.zeros((units, width, width))
        curvature[:, first, second] = (bends[:, width:] - bends[:, first] - bends[:, second]) / 2
        curvature += curvature.transpose(0, 2, 1)
        curvature[:, own, own] = bends[:, :width]
        sizes, directions = np.linalg.eigh(curvature)
        # Where the density is flat or bends the wrong way, it is taken to be some steps wide.
        sizes = np.maximum(abs(sizes), np.where(sizes > 0, 1e-3, 1 / 15**2))
        root = step[:, :, None] * directions / np.sqrt(sizes)[:, None]
        covariance = root @ root.transpose(0, 2, 1)
        newton = np.einsum("uij,uj->ui", covariance, (above - below)[:, :width] / (2 * step))
        sd = np.sqrt(covariance[:, own, own])
        newton /= np.maximum((abs(newton) / np.maximum(LONGEST, 10 * step)).max(1, keepdims=True), 1)
        tried = np.vstack([values[:1], marginal(position + LENGTHS[:, None, None] * newton)])
        position = position + np.append(0, LENGTHS)[tried.argmax(0), None] * newton
        rise = np.nan_to_num(tried.max(0) - values[0], posinf=1e6)
        gain, old, step = gain + rise, step, np.minimum(step / np.sqrt(abs(curvature[:, own, own]) + 0.1), sd / 2)
        step = np.minimum(step, np.maximum(WIDEST / 4, 0.1 * abs(position)))
        if rise.mean() < SETTLED and (abs(np.log(step / old)) < 2.5).mean() > 0.9:
            break
    return MarginalMode(position, covariance, tried.max(0), gain)


def modes_of(marginal: Marginal, known: MarginalMode, random: np.random.Generator) -> list[MarginalMode]:
    """Of one unit: `known`, and any others of some weight. It climbs from points that a dip parts from those found."""
    [centre], [sd] = known.position, known.sd
    width, unit = len(centre), np.maximum(sd, 1)
    lines = centre + np.concatenate([-PROBES[::-1], [0], PROBES])[:, None, None] * np.diag(unit)
    heights = marginal(lines.reshape(-1, 1, width)).reshape(-1, width)
    padded = np.pad(heights, ((1, 1), (0, 0)), constant_values=-np.inf)
    is_peak = (heights > padded[:-2]) & (heights >= padded[2:])
    is_peak[len(PROBES)] = False
    scattered = centre + REACH * unit * random.standard_normal((SCATTERED * width * (width > 1), width))
    points = np.vstack([lines[is_peak], scattered])
    tops = np.append(heights[is_peak], marginal(scattered[:, None]))
    modes, climbs = [known], 0
    for i in np.argsort(-tops)[: is_peak.sum() + width + 1]:
        if climbs == MOST_CLIMBS or tops[i] == -np.inf:
            break
        between = np.array([points[i] + t * (each.position - points[i]) for each in modes for t in (0.1, 0.3, 0.6)])
        if (marginal(between).reshape(-1, 3).min(1) < tops[i]).all():
            found, climbs = climbed(marginal, points[i][None], np.ones((1, width)), 20), climbs + 1
            if all(min(each.distance(found.position), found.distance(each.position)) > 2 for each in modes):
                modes.append(found)
    if len(modes) > 1:
        modes[0] = climbed(marginal, known.position, known.sd, 3)
    modes.sort(key=lambda each: -each.log_mass)
    return [each for each in modes if each.log_mass > modes[0].log_mass - NEGLIGIBLE]
