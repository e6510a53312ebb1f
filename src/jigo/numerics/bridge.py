"""The integral of a density from draws of it, by warped bridge sampling.

Meng and Wong (1996) give the estimate, and Meng and Schilling (2002) the warp: the density is averaged
with its mirror image, which keeps its integral and removes its skew. Each cluster of draws has its own
Normal and its own cell of space, so the estimate does not depend on how often each mode was visited.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit

from jigo.numerics.gaussian import Gaussian
from jigo.numerics.proposals import clusters_of, gaussian_like
from jigo.records import record

Batched = Callable[[np.ndarray], np.ndarray]  # of points shaped (count, dimension)

# Numbers in one batch of points.
BATCH = 1 << 21


@record
class Bridged:
    """The estimate's error is that of the mean of `influence`, which is by draw, and `proposal_error` besides.

    `rehearsal` is the influence that the fitting draws would have had.
    """

    log_integral: float
    influence: np.ndarray
    rehearsal: np.ndarray
    proposal_error: float


def bridge(
    log_density: Batched, gradients: Batched | None, fitting: np.ndarray, draws: np.ndarray, rng: np.random.Generator
) -> Bridged:
    """The proposal is fitted to `fitting`, and the estimate uses `draws`. A draw of NaN is one that it cannot reach."""
    halves, fitting = (draws, fitting), fitting[np.isfinite(fitting).all(1)]
    clusters = clusters_of(fitting)
    gaussians = [
        gaussian_like(fitting[rows], np.nan_to_num(gradients(fitting[rows])) if gradients else None)
        for rows in clusters
    ]
    cells = _Cells(log_density, gaussians, [len(rows) / len(fitting) for rows in clusters])
    owners, logs, variances = [cells.of(x) for x in halves], [], []
    influences, step = [np.zeros(len(x)) for x in halves], max(BATCH // draws.shape[1], 1)
    failure = Bridged(math.nan, influences[0], influences[1], math.inf)
    for k, gaussian in enumerate(gaussians):
        members = [np.flatnonzero(owner == k) for owner in owners]
        if not (count := len(members[0])):
            return failure
        ratios = [cells.log_ratios(k, x, mine, step) for x, mine in zip(halves, members, strict=True)]
        noises = (rng.standard_normal((min(step, 2 * count - at), draws.shape[1])) for at in range(0, 2 * count, step))
        at_proposals = np.concatenate([cells.warped(k, gaussian.at(z)) - gaussian.log_density_at(z) for z in noises])
        log, from_draws, from_proposals = optimal_bridge(ratios[0], at_proposals)
        if not (from_draws.any() and from_proposals.any()):
            return failure
        logs.append(log)
        variances.append(np.var(from_proposals / from_proposals.mean()) / len(from_proposals))
        from_fitting = expit(log + math.log(2) - ratios[1])
        for influence, mine, chances in zip(influences, members, (from_draws, from_fitting), strict=True):
            if chances.any():
                influence[mine] = (1 - chances / chances.mean()) * len(draws) / count
    total = float(np.logaddexp.reduce(logs))
    shares = np.exp(np.array(logs) - total)
    influence, rehearsal = (each * shares[owner] for each, owner in zip(influences, owners, strict=True))
    return Bridged(total, influence, rehearsal, math.sqrt(shares**2 @ variances))


@record
class _Cells:
    """Each point belongs to the Normal that is most likely to have given it."""

    log_density: Batched
    gaussians: Sequence[Gaussian]
    weights: Sequence[float]

    def of(self, points: np.ndarray) -> np.ndarray:
        if len(self.gaussians) == 1:
            return np.zeros(len(points), dtype=np.intp)
        pairs = zip(self.gaussians, self.weights, strict=True)
        return np.argmax([each.log_density(points) + math.log(weight) for each, weight in pairs], axis=0)

    def log_ratios(self, k: int, points: np.ndarray, rows: np.ndarray, step: int) -> np.ndarray:
        """Of the warped density to cell k's Normal, at some rows of the points."""
        batches = (points[rows[start : start + step]] for start in range(0, len(rows), step))
        ratios = np.concatenate([[], *(self.warped(k, x) - self.gaussians[k].log_density(x) for x in batches)])
        return np.nan_to_num(ratios, nan=np.inf, posinf=np.inf)

    def warped(self, k: int, points: np.ndarray) -> np.ndarray:
        """The log density within cell k, averaged with its image in the mean of that cell's Normal."""
        both = np.concatenate([points, 2 * self.gaussians[k].mean - points])
        values = self.log_density(both)
        values = np.where((values < np.inf) & (self.of(both) == k), values, -np.inf)
        return np.logaddexp(*np.split(values, 2)) - math.log(2)


def optimal_bridge(at_draws: np.ndarray, at_proposals: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """From log ratios of density to proposal: the log integral, and each point's chance of being of the other kind.

    This is Meng and Wong's optimal bridge. The integral is where those chances have equal sums, which makes it the
    intercept of a logistic regression.
    """
    finite = np.concatenate([at_draws, at_proposals])
    finite, odds = finite[np.isfinite(finite)], math.log(len(at_draws) / len(at_proposals))
    if not len(finite):
        return math.nan, np.zeros(1), np.zeros(1)
    lower, upper = finite.min() - 30, finite.max() + 30
    log = float(np.median(finite))
    for _ in range(200):
        first, second = expit(log - odds - at_draws), expit(at_proposals + odds - log)
        excess, derivative = first.sum() - second.sum(), first @ (1 - first) + second @ (1 - second)
        if abs(excess) <= 1e-7 * derivative:
            break
        lower, upper = (lower, log) if excess > 0 else (log, upper)
        newton = log - excess / max(derivative, 1e-100)
        log = newton if lower < newton < upper else (lower + upper) / 2
    return log, first, second
