"""The best few of very many independent quantities, from only those tails of theirs that can reach the lead.

All that matter lie past a threshold that a few dozen pass in a draw. So a draw costs those few, and not every label.
"""

from __future__ import annotations

import math

import numpy as np
from scipy import special

from jigo.distributions import Univariate

# So many values past the threshold are drawn in all, in this range of draws.
VALUES, FEWEST_DRAWS, MOST_DRAWS = 100_000, 200, 4000
# A label that leads this often is counted. A rarer one gets its tail beyond the others' lead, which is smoother.
OFTEN = 0.02
NEGLIGIBLE = 1e-9
_PILOT = 4
# Panels of the lead's distribution, finer where it is easiest to beat.
_EDGES = np.array([0, 0.15, 0.3, 0.45, 0.6, 0.72, 0.83, 0.91, 0.96, 0.99, 1])


def contenders(top: int) -> int:
    """With so many expected past the threshold, a draw all but never has too few."""
    return math.ceil(top + 5 * math.sqrt(top) + 10)


def leading_tails(
    marginal: Univariate, sign: float, top: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each member's probability of being among the `top` least of sign·X, and draws of the best X."""
    [size], expected = marginal.batch_shape, contenders(top)
    count = min(max(VALUES // expected, FEWEST_DRAWS), MOST_DRAWS)

    def tail(which: np.ndarray, t: float) -> np.ndarray:
        some = marginal.members((size,), which)
        return np.asarray(some.cdf(t) if sign > 0 else some.sf(-t))

    pilot = sign * marginal.draw(rng, (_PILOT, size))
    threshold = np.partition(pilot.ravel(), _PILOT * expected)[_PILOT * expected]
    passes = tail(np.arange(size), threshold)
    # A rare label all but never falls twice in one draw, so its draws are picked with replacement.
    common, rare = np.flatnonzero(passes >= OFTEN), np.flatnonzero(passes < OFTEN)
    draw, place = np.nonzero(rng.random((count, len(common)), np.float32) < passes[common])
    label = np.append(common[place], rare.repeat(rng.binomial(count, passes[rare])))
    draw = np.append(draw, rng.integers(count, size=len(label) - len(draw)))
    some, depth = marginal.members((size,), label), passes[label] * (1 - rng.random(len(label)))
    values = np.asarray(some.quantile(depth) if sign > 0 else -some.isf(depth))

    order = np.lexsort((values, draw))
    draw, label, values = draw[order], label[order], values[order]
    rank = np.arange(len(draw)) - draw.searchsorted(draw)
    first, last = np.full((2, count), threshold)
    first[draw[rank == 0]], last[draw[rank == top - 1]] = values[rank == 0], values[rank == top - 1]
    counted = np.bincount(label[rank < top], minlength=size) / count

    is_often, smooth = counted >= OFTEN, np.zeros(size)
    leads, weights = np.quantile(last, _EDGES[:-1] + np.diff(_EDGES) / 2), np.diff(_EDGES)
    if len(which := common[~is_often[common]]):
        smooth[which] = weights @ np.array([tail(which, t) for t in leads])
    if len(which := rare[passes[rare] > NEGLIGIBLE]):
        # The Normal score of a far tail is all but straight, so a parabola through three points gives the rest.
        knots = np.array([leads[0], leads[len(leads) // 2], threshold])
        scores = special.ndtri(np.maximum([tail(which, knots[0]), tail(which, knots[1]), passes[which]], 1e-300))
        at, known = (np.vander((x - threshold) / np.ptp(knots), 3) for x in (leads, knots))
        smooth[which] = weights @ special.ndtr(np.minimum(at @ np.linalg.pinv(known) @ scores, scores[2]))
    left = top - counted[is_often].sum()
    return np.where(is_often, counted, smooth * left / smooth.sum() if smooth.any() else counted), sign * first
