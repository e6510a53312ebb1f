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
    """From `count` proposals. `draws` holds one chain after another, and `wide` some points from the priors.

    If it `is_strict`, it fails about 1 sound run in 30. That suits a caller with a better solver to turn to.
    """
    runs = draws[: len(draws) // BATCHES * BATCHES].reshape(BATCHES, -1, draws.shape[1])
    fitting, others = (runs[first::2].reshape(-1, draws.shape[1]) for first in (0, 1))
    reference = defensive(fitting[:: max(len(fitting) // 1000, 1)], hints, wide, random)
    own = others[:: -(-8 * len(others) // count)]
    points = np.concatenate([own, reference.draws(count, random)])
    log_ratios = np.fmax(log_density(points) - reference.log_densities(points), -np.inf)
    at_own, at_proposals = np.split(np.where(log_ratios < np.inf, log_ratios, -np.inf), [len(own)])
    if not len(at_own := at_own[at_own > -np.inf]):
        return None
    # The mass of the region that the chains visited. With too little overlap for a bridge, Jensen gives a bound.
    log_mass, overlaps, _ = optimal_bridge(at_own, at_proposals)
    log_mass = log_mass + overlaps.sum() ** -0.5 if overlaps.sum() > 4 else max(at_own.mean(), log_mass)
    weights = np.exp(np.minimum(at_proposals - log_mass, 100)) / count
    proposals, weights = points[len(own) :][weights > 1e-8], weights[weights > 1e-8]
    if not len(weights):
        return None

    mean, sd = draws.mean(0), draws.std(0) + 1e-300
    if weights.sum() > GROSS:
        return Shortfall(int(np.argmax(np.abs(proposals[weights.argmax()] - mean) / sd)), weights.sum())
    if len(mean) > MOST_COMPARED:
        return None
    ordered = np.sort(draws.T, axis=1)
    places, middle = (TAILS * len(draws)).astype(int), ordered[:, len(draws) // 2, None]
    below, above = (
        np.column_stack([middle + 1.5 * (side[:, :1] - middle), side[:, places]])
        for side in (ordered, ordered[:, ::-1])
    )

    def features(x: np.ndarray) -> np.ndarray:
        """Shaped (coordinate, feature, point): whether it is in each tail, and then its squared distance."""
        x = np.ascontiguousarray(x.T)[:, None]
        squares = np.minimum(np.abs(x - mean[:, None, None]) / sd[:, None, None], FARTHEST) ** 2
        return np.concatenate([x < below[..., None], x > above[..., None], *[squares] * is_strict], 1, dtype=np.float32)

    batches = features(runs.reshape(-1, len(mean))).reshape(len(mean), -1, *runs.shape[:2]).mean(3)
    seen, found = batches.mean(2), features(proposals)
    masses = found @ weights.astype(np.float32)
    variances = np.square(found) @ np.square(weights).astype(np.float32) + batches.var(2, ddof=1) / BATCHES
    is_clear = masses - seen > (STRICT_ERRORS if is_strict else ERRORS) * np.sqrt(variances)
    ratios = masses / (seen + LEAST_MASS)
    ratios = np.where((is_clear & (ratios > MATERIAL)) | (ratios > GROSS), ratios, 0)
    return Shortfall(int(ratios.max(1).argmax()), float(ratios.max())) if ratios.any() else None
