"""A check on draws by a method that fails differently: importance sampling from a defensive mixture (Hesterberg, 1995).

Chains can agree with each other and all miss a low shoulder, a tail or a mode. Independent proposals from the draws'
own Normal, a wider one, the search's components and the priors have no such habit, though they are noisy. So the draws
fail only where the proposals find clearly more mass than the chains did. Where the proposals are too poor to say
anything, as in many dimensions, they still catch a region that outweighs all that the chains visited.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jigo.numerics.bridge import optimal_bridge
from jigo.samplers.tempering.fitting import Hints, defensive

MOST_COMPARED = 48  # dimensions, past which only the whole mass is compared
BATCHES, TAILS = 24, np.array([0.005, 0.025, 0.15])
# A shortfall counts if it is this many standard errors, and the mass is this many times the draws' share and more.
# A rare proposal has no standard error, but by Markov's inequality it seldom gives the last ratio by chance.
ERRORS, STRICT_ERRORS, MATERIAL, LEAST_MASS, GROSS = 5.0, 3.0, 1.25, 1e-3, 30.0
IF_IN_DOUBT = 8  # times as many proposals
FARTHEST = 50.0  # in sds, where a variance stops counting


class Shortfall(NamedTuple):
    """The draws have `ratio` times too few in a region, which lies farthest from them in `coordinate`."""

    coordinate: int
    ratio: float


@np.errstate(all="ignore")
def second_opinion(
    draws: np.ndarray,
    log_density: Callable[[np.ndarray], np.ndarray],
    hints: Hints,
    wide: np.ndarray,
    count: int,
    is_strict: bool,
    random: np.random.Generator,
) -> Shortfall | None:
    """From `count` proposals, or more if those are in doubt. `draws` holds one chain after another.

    `wide` holds points from the priors. To be strict suits a caller that has a better solver to turn to.
    """
    runs = draws[: len(draws) // BATCHES * BATCHES].reshape(BATCHES, -1, draws.shape[1])
    fitting, others = (runs[first::2].reshape(-1, draws.shape[1]) for first in (0, 1))
    reference = defensive(fitting[:: max(len(fitting) // 1000, 1)], hints, wide, random)
    tails, errors = _Tails(runs, is_strict), STRICT_ERRORS if is_strict else ERRORS

    def log_ratios(points: np.ndarray) -> np.ndarray:
        found = log_density(points) - reference.log_densities(points)
        return np.where(found < np.inf, found, -np.inf)

    at_own = log_ratios(others[:: -(-8 * len(others) // count)])
    if not len(at_own := at_own[at_own > -np.inf]):
        return None
    for more in (1, IF_IN_DOUBT):
        proposals = reference.draws(more * count, random)
        weights = _weights(at_own, log_ratios(proposals))
        proposals, weights = proposals[weights > 1e-8], weights[weights > 1e-8]
        if weights.sum() > GROSS:
            return Shortfall(int(np.argmax(np.abs(proposals[weights.argmax()] - tails.mean) / tails.sd)), weights.sum())
        if not len(weights) or not tails.seen.size:
            return None
        found, shares = tails.features(proposals), weights.astype(np.float32)
        masses, noise = found @ shares, np.square(found) @ np.square(shares)
        excess, ratios = masses - tails.seen, masses / (tails.seen + LEAST_MASS)
        is_clear = ((excess > errors * np.sqrt(noise + tails.noise)) & (ratios > MATERIAL)) | (ratios > GROSS)
        if is_clear.any():
            return Shortfall(int((ratios * is_clear).max(1).argmax()), float(ratios[is_clear].max()))
        if not np.any((excess > errors * np.sqrt(tails.noise) + np.sqrt(noise)) & (ratios > MATERIAL)):
            break
    return None


def _weights(at_own: np.ndarray, at_proposals: np.ndarray) -> np.ndarray:
    """The mass that each proposal stands for, in units of the mass of the region that the chains visited."""
    log_mass, overlaps, _ = optimal_bridge(at_own, at_proposals)
    # It errs on the high side: by the bridge's error or, with too little overlap for a bridge, by Jensen's inequality.
    log_mass = log_mass + overlaps.sum() ** -0.5 if overlaps.sum() > 4 else max(at_own.mean(), log_mass)
    return np.asarray(np.exp(np.minimum(at_proposals - log_mass, 100)) / len(at_proposals))


class _Tails:
    """For each coordinate: the shares of some tails, one of them beyond all the draws, and perhaps the variance.

    `seen` holds their values in the draws, and `noise` the variances of those, from batches.
    """

    def __init__(self, runs: np.ndarray, with_variance: bool) -> None:
        draws, self._with_variance = runs.reshape(-1, runs.shape[2]), with_variance
        self.mean, self.sd, self.seen = draws.mean(0), draws.std(0) + 1e-300, np.empty(0)
        if len(self.mean) > MOST_COMPARED:
            return
        ordered = np.sort(draws.T, axis=1)
        places, middle = (TAILS * len(draws)).astype(int), ordered[:, len(draws) // 2, None]
        self._below, self._above = (
            np.column_stack([middle + 1.5 * (side[:, :1] - middle), side[:, places]])[..., None]
            for side in (ordered, ordered[:, ::-1])
        )
        batches = self.features(draws).reshape(len(self.mean), -1, *runs.shape[:2]).mean(3)
        self.seen, self.noise = batches.mean(2), batches.var(2, ddof=1) / BATCHES

    def features(self, points: np.ndarray) -> np.ndarray:
        """Shaped (coordinate, feature, point)."""
        x = np.ascontiguousarray(points.T)[:, None]
        found = [x < self._below, x > self._above]
        if self._with_variance:
            found.append(np.minimum(np.abs(x - self.mean[:, None, None]) / self.sd[:, None, None], FARTHEST) ** 2)
        return np.concatenate(found, axis=1, dtype=np.float32)
