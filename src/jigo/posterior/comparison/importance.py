"""Leaving out by Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry, 2024)."""

from __future__ import annotations

import math

import numpy as np
from scipy import special

from jigo.distributions.numerical.tail_index import pareto_fit
from jigo.numerics.blas import one_blas_thread

# Log weights within this range have no tail to smooth, which spares the fit of one for most rows of a long table.
NARROW = 1.0
FEWEST_DRAWS = 100
# The fitted k is pulled towards 0.5, as if by this many more draws.
PRIOR_DRAWS = 10
# Numbers that are worked on together, few enough to stay in the processor's cache.
AT_ONCE = 1 << 18


@one_blas_thread()
def smoothed(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From log likelihoods shaped (draw, unit): each unit's log density given the others, and its Pareto k.

    The density is NaN where it cannot be trusted. The third result is each draw's part in the error of their sum.
    """
    parts = np.array_split(logs, min(logs.size // AT_ONCE, logs.shape[1]) or 1, axis=1)
    values, shapes, errors = zip(*(_smoothed(np.ascontiguousarray(part.T)) for part in parts), strict=True)
    return np.concatenate(values), np.concatenate(shapes), np.sum(errors, axis=0)


def _smoothed(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size, count = logs.shape
    values, shapes = np.full((2, size), np.nan)
    least = logs.min(1)
    sound = np.flatnonzero(np.isfinite(least) & np.isfinite(logs.max(1)) & (count >= FEWEST_DRAWS))
    weights = least[sound, None] - logs[sound]
    np.exp(weights, out=weights)  # the largest of each row is 1
    length = int(min(count / 5, 3 * math.sqrt(count)))
    # A tail whose weights are all the same, as a discrete unknown gives, is bounded.
    tailed = np.flatnonzero((weights.min(1) < math.exp(-NARROW)) & (np.count_nonzero(weights == 1, axis=1) < length))
    # Weight times likelihood, over the least likelihood, is 1 wherever the weight is left as it was.
    products = np.ones_like(weights)
    with np.errstate(all="ignore"):
        if len(tailed):
            rows, places = tailed[:, None], _largest(weights[tailed], length + 1)
            tails, shapes[sound[tailed]] = _pareto_tails(raw := weights[rows, places])
            weights[rows, places[:, 1:]], products[rows, places[:, 1:]] = tails, tails / raw[:, 1:]
        above, below = products.mean(1), weights.mean(1)
        values[sound] = least[sound] + np.log(above / below)
    values[sound[tailed][~(shapes[sound[tailed]] <= min(1 - 1 / math.log10(max(count, 2)), 0.7))]] = np.nan
    kept = np.isfinite(values[sound])
    products[~kept] = weights[~kept] = 0
    return values, shapes, np.where(kept, 1 / above, 0) @ products - np.where(kept, 1 / below, 0) @ weights


def _largest(weights: np.ndarray, count: int) -> np.ndarray:
    """The places of each row's largest few, in rising order."""
    places = np.argpartition(weights, -count)[:, -count:]
    return np.take_along_axis(places, np.take_along_axis(weights, places, 1).argsort(), 1)


def _pareto_tails(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In place of each row after its first weight, the quantiles of a generalised Pareto fitted to it; and its k."""
    cutoff, length = ordered[:, :1], ordered.shape[1] - 1
    shape, scale = pareto_fit(ordered[:, 1:] - cutoff)
    shape = (length * shape + PRIOR_DRAWS / 2) / (length + PRIOR_DRAWS)
    exponentials = -np.log1p(-(np.arange(length) + 0.5) / length)
    return np.minimum(cutoff + scale[:, None] * exponentials * special.exprel(shape[:, None] * exponentials), 1), shape
