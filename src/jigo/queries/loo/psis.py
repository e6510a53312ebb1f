"""Leaving out by Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry, 2024)."""

from __future__ import annotations

import math

import numpy as np

from jigo.numerics.blas import one_blas_thread

# Log weights within this range have no tail to smooth, which spares the fit of one for most rows of a long table.
NARROW = 1.0
FEWEST_DRAWS = 100
HIGHEST_STEP = 0.01  # of all the weight, for one draw
MOST_STRICT_SHAPE = 0.4  # with a margin below 0.5, past which the weights have no variance


@one_blas_thread()
def smoothed(logs: np.ndarray, is_strict: bool = False) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From log likelihoods shaped (draw, unit): each unit's log density given the others, and its Pareto k.

    The density is NaN where it cannot be trusted. The third result is each draw's part in the error of their sum.
    `is_strict` is for large units, such as groups, of which many may lie near the limit of the method.
    """
    log_weights, shapes, is_sound = smoothed_weights(-logs)
    logs = np.where(is_sound, logs, 0).T
    first = len(logs.T) // 4 if is_strict and is_sound.any() else 0
    if first:
        # To keep a unit if its own draws look tame is to keep it when they missed its largest weights, which makes
        # its estimate too high. So a quarter of the draws decides, and the rest estimate, with no smoothing.
        is_sound &= _shape_by_skew(-logs[:, :first]) <= MOST_STRICT_SHAPE
        logs = logs[:, first:]
        log_weights = logs.min(1, keepdims=True) - logs
    weights, products = np.exp(log_weights), log_weights + logs
    largest = products.max(1)
    products = np.exp(products - largest[:, None])
    above, below = products.mean(1), weights.mean(1)
    errors = (1 / above[is_sound]) @ products[is_sound] - (1 / below[is_sound]) @ weights[is_sound]
    errors = np.r_[np.zeros(first), errors * (1 + first / len(errors))]
    return np.where(is_sound, largest + np.log(above / below), np.nan), shapes, errors


def _shape_by_skew(log_weights: np.ndarray) -> np.ndarray:
    """Pareto k as κ₃ / 2κ₂ of each row's log weights, which is exact for the k·χ²/2 that a Normal posterior gives.

    It uses every draw, so it has a third of the noise of a fit to the tail.
    """
    gaps = log_weights - log_weights.mean(1, keepdims=True)
    return np.einsum("ij,ij,ij->i", gaps, gaps, gaps) / (2 * np.vecdot(gaps, gaps) + 1e-300)


def smoothed_weights(log_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From log weights shaped (draw, unit): the smoothed ones by unit, their Pareto k, and whether to trust them."""
    count = len(log_weights)
    is_sound = np.isfinite(log_weights).all(0) & (count >= FEWEST_DRAWS)
    log_weights = np.where(is_sound, log_weights, 0).T
    log_weights, shapes = log_weights - log_weights.max(1, keepdims=True), np.full(len(is_sound), np.nan)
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
            log_weights[has_tail], shapes[has_tail] = array_stats.psislw(-log_weights[has_tail])  # it negates them
        is_sound &= ~has_tail | (shapes <= min(1 - 1 / math.log10(count), 0.7))
        is_sound &= ~np.isnan(log_weights).any(1)
    return np.where(is_sound[:, None], log_weights, 0), shapes, is_sound
