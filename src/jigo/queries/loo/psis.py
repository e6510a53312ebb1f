"""Leaving out by Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry, 2024)."""

from __future__ import annotations

import math

import numpy as np

from jigo.numerics.blas import one_blas_thread

# Log weights within this range have no tail to smooth, which spares the fit of one for most rows of a long table.
NARROW = 1.0
FEWEST_DRAWS = 100
HIGHEST_STEP = 0.01  # of all the weight, for one draw


@one_blas_thread()
def smoothed(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From log likelihoods shaped (draw, unit): each unit's log density given the others, and its Pareto k.

    The density is NaN where it cannot be trusted. The third result is each draw's part in the error of their sum.
    """
    count = len(logs)
    is_sound = np.isfinite(logs).all(0) & (count >= FEWEST_DRAWS)
    logs = np.where(is_sound, logs, 0).T
    log_weights, shapes = logs.min(1, keepdims=True) - logs, np.full(len(logs), np.nan)
    # A tail whose weights are all the same, as a discrete unknown gives, is bounded.
    length = int(min(count / 5, 3 * math.sqrt(count)))
    has_tail = (log_weights.min(1) < -NARROW) & ((log_weights == 0).sum(1) < length)
    # Nor is there a shape to fit in a tail of a few distinct weights, so long as each is a small share of the total.
    tails = np.sort(np.partition(log_weights[has_tail], count - length - 1)[:, -length - 1 :])
    stepped = np.flatnonzero(has_tail)[np.count_nonzero(np.diff(tails), axis=1) < length / 2]
    has_tail[stepped] = np.exp(log_weights[stepped]).sum(1) < 1 / HIGHEST_STEP
    if has_tail.any():
        from arviz_stats.base import array_stats

        with np.errstate(all="ignore"):
            log_weights[has_tail], shapes[has_tail] = array_stats.psislw(logs[has_tail])  # it negates them itself
        is_sound &= ~has_tail | (shapes <= min(1 - 1 / math.log10(count), 0.7))
        is_sound &= ~np.isnan(log_weights).any(1)
    weights, products = np.exp(log_weights), log_weights + logs
    largest = products.max(1)
    products = np.exp(products - largest[:, None])
    above, below = products.mean(1), weights.mean(1)
    errors = (1 / above[is_sound]) @ products[is_sound] - (1 / below[is_sound]) @ weights[is_sound]
    return np.where(is_sound, largest + np.log(above / below), np.nan), shapes, errors
