"""Whether draws, or the nodes of a quadrature, come from a tail too heavy for a moment.

Past a high threshold, a tail is a generalised Pareto with some shape k, and has the moments of
order below 1/k. No one estimate of k is enough. The Pareto fit is noisy, Hill's is biased upward,
both mistake a small far component for a tail, and both mistake a wide LogNormal for a power. So a
moment is denied only where the two agree, the last few draws bear them out, and no LogNormal fits.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from jigo.distributions.summaries.expectation import blocks

_FEWEST = 100
# A node of less weight than this lies far out in a tail.
FAR = 1e-9
# By order: the least Pareto shape, Hill estimate, and Hill estimate from the last draws. A Cauchy's mean is
# on the very edge, at k = 1, so the first row lies below that.
_LIMITS = {1: (0.72, 0.84, 0.45), 2: (0.47, 0.6, 0.3), 4: (0.15, 0.3, 0.12)}


def is_too_heavy(values: np.ndarray, reach: np.ndarray, is_open: np.ndarray, order: int) -> np.ndarray:
    """For each column's lower and upper tail, where `is_open`. `reach` is its farthest value in sds."""
    return _for_each_tail(values, reach, is_open, lambda ordered: _is_heavy(ordered, order))


def has_unseen_mass(values: np.ndarray, is_open: np.ndarray) -> np.ndarray:
    """Whether much of each column's mean may lie beyond its last draw, so that no standard error describes it.

    That is so past a Pareto shape of 0.7 (Vehtari, Simpson, Gelman, Yao and Gabry, 2024), even if every moment exists.
    """

    def judge(ordered: np.ndarray) -> np.ndarray:
        centred, length = ordered - ordered[:, [len(values) // 2]], int(min(3 * len(values) ** 0.5, len(values) / 5))
        tails = ordered[:, -length - 1 :]
        return (pareto_shape(tails[:, 1:] - tails[:, :1]) > 0.7) & (_hill(centred, 20) > 0.5)

    with np.errstate(all="ignore"):
        reach = np.abs(values - values.mean(0)).max(0) / values.std(0)
        # In such a tail the farthest draw makes a good part of the sum of squares. In a rare slab it does not.
        return np.logical_or(*_for_each_tail(values, reach, is_open & (reach**2 > 0.08 * len(values)), judge))


def _for_each_tail(
    values: np.ndarray, reach: np.ndarray, is_open: np.ndarray, judge: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    count, size = values.shape
    found = np.zeros((2, size), dtype=bool)
    is_open = np.broadcast_to(is_open, found.shape)
    # Without a variance, the farthest draw makes a good part of the sum of squares. Light tails stop here.
    suspects = np.flatnonzero((reach > max(count**0.28, 4.5)) & is_open.any(0) & (count >= _FEWEST))
    for block in blocks(len(suspects), count):
        ordered = np.sort(values[:, suspects[block]].T)
        found[:, suspects[block]] = [judge(side) for side in (-ordered[:, ::-1], ordered)]
    return found & is_open


def sum_diverges(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Whether each column's Σ w·v is finite only because the nodes end: P(V > v) falls as 1/v, or more slowly.

    A LogNormal's tail may fall as slowly for a while, but it steepens.
    """
    terms = weights * np.maximum(values, 0)
    found = (terms * (weights < FAR)).sum(0) > 0.01 * terms.sum(0)
    for column in np.flatnonzero(found):
        order = np.argsort(-values[:, column])
        v, w = (each[order, column] for each in np.broadcast_arrays(values, weights))
        near, far = np.diff(np.interp(np.log([1e-2, 1e-6, 1e-10]), np.log(np.cumsum(w) - w / 2), np.log(v)))
        found[column] = far > max(0.93 * np.log(1e4), 0.8 * near)
    return found


def _is_heavy(ordered: np.ndarray, order: int) -> np.ndarray:
    count = ordered.shape[1]
    ordered = ordered - ordered[:, [count // 2]]
    least_shape, least_hill, least_last = _LIMITS[order]
    length = min(int(6 * np.sqrt(count)), count // 4)
    is_heavy = (_hill(ordered, length // 2) > least_hill) & (_hill(ordered, min(20, length // 2)) > least_last)
    is_heavy &= _beyond_log_normal(ordered) > 0.55 * max(4000 / count, 0.5) ** 0.5
    is_heavy &= ~_dies_away(ordered, length // 2)
    tails = ordered[is_heavy, -length - 1 :]
    is_heavy[is_heavy] = pareto_shape(tails[:, 1:] - tails[:, :1]) > max(least_shape, 8 / np.sqrt(length))
    return is_heavy


def _hill(centred: np.ndarray, length: int) -> np.ndarray:
    """Hill's (1975) estimate of k from the last draws of each sorted row."""
    return np.log(centred[:, -length:] / centred[:, [-length - 1]]).mean(1)


def _dies_away(centred: np.ndarray, length: int) -> np.ndarray:
    """Whether the last draws spread clearly less than those before them, as they do past a far component.

    In a power tail, i times the log ratio of the ith and the next largest draw is Exponential with mean k.
    """
    ranks = np.arange(1, length + 1)
    spacings = ranks * np.log(centred[:, -ranks] / centred[:, -ranks - 1])
    starts = np.unique([0, *(length >> halvings for halvings in range(1, 5))])
    sizes = np.diff(starts, append=length)
    bands = np.add.reduceat(spacings, starts, axis=1) / sizes / spacings.mean(1, keepdims=True)
    return (-2 * np.log(bands) @ sizes > 18) & (bands[:, :2].mean(1) < 1)


def _beyond_log_normal(centred: np.ndarray) -> np.ndarray:
    """The mean log ratio of the last 1% of draws to those of the shifted LogNormal through the 10% and 90% points."""
    count = centred.shape[1]
    below, above = -centred[:, [count // 10]], centred[:, [-1 - count // 10]]
    decile, length = special.ndtri(0.9), max(count // 100, 5)
    sigma = np.maximum(np.log(above / below) / decile, 1e-6)
    scores = special.ndtri((np.arange(count - length, count) + 0.5) / count)
    return np.log(centred[:, -length:] / (above * np.expm1(sigma * scores) / np.expm1(sigma * decile))).mean(1)


def pareto_shape(excess: np.ndarray) -> np.ndarray:
    """k for each sorted row of excesses, or NaN where many are 0 (Zhang and Stephens 2009, Technometrics 51:316)."""
    count, points = excess.shape[1], 40
    quartile = excess[:, count // 4]
    # Candidates for θ = k / σ. Given θ, the likeliest k is the mean of log(1 + θx).
    thetas = (np.sqrt(points / (np.arange(points)[:, None] + 0.5)) - 1) / (3 * quartile) - 1 / excess[:, -1]
    shapes = np.stack([np.log1p(theta[:, None] * excess).mean(1) for theta in thetas])
    log_likelihood = count * (np.log(thetas / shapes) - shapes)
    weights = np.exp(log_likelihood - log_likelihood.max(0))
    return np.log1p(((weights * thetas).sum(0) / weights.sum(0))[:, None] * excess).mean(1)
