"""Leaving out by Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry, 2024).

ArviZ fits one tail at a time, which takes most of a minute for a long table. Here they are fitted together.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.special import exprel, softmax

from jigo.numerics.blas import one_blas_thread

# Weights up to this many times their mean have no tail to smooth, which spares a fit for most rows of a long table.
NARROW = math.e
FEWEST_DRAWS = 100
HIGHEST_STEP = 0.01  # of all the weight, for one draw
MOST_STRICT_SHAPE = 0.4  # with a margin below 0.5, past which the weights have no variance
PIECE = 1 << 17  # weights at a time, which stay in the processor's cache


class Tails(NamedTuple):
    """The largest weights of some `units`, in rising order and as smoothed. The last two fields are for all units."""

    units: np.ndarray
    raw: np.ndarray
    smooth: np.ndarray
    shapes: np.ndarray
    is_sound: np.ndarray


@one_blas_thread()
@np.errstate(all="ignore")
def smoothed(logs: np.ndarray, is_strict: bool = False) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From log likelihoods shaped (draw, unit): each unit's log density given the others, and its Pareto k.

    The density is NaN where it cannot be trusted. The third result is each draw's part in the error of their sum.
    `is_strict` is for large units, such as groups, of which many may lie near the limit of the method.
    """
    count, width = len(logs), PIECE // len(logs) + 1
    (values, shapes), errors = np.empty((2, logs.shape[1])), np.zeros(count)
    first = count // 4 if is_strict else 0
    for start in range(0, logs.shape[1], width):
        span = slice(start, start + width)
        weights = np.negative(logs[:, span].T, order="C")
        largest = weights.max(1)
        weights -= largest[:, None]
        is_sound = np.isfinite(weights.min(1))
        if first:
            # To keep a unit if its own draws look tame is to keep it when they missed its largest weights, which makes
            # its estimate too high. So a quarter of the draws decides, and the rest estimate, with no smoothing.
            is_sound &= _shape_by_skew(weights[:, :first]) <= MOST_STRICT_SHAPE
        tails = _tails(np.exp(weights, out=weights))
        is_sound &= tails.is_sound
        weights[~is_sound] = 1
        # A raw weight times its likelihood is the same in every draw.
        above, below = np.full(len(weights), count - first, float), weights[:, first:].sum(1)
        errors[first:] += is_sound.sum() - (is_sound * above / below) @ weights[:, first:]
        if not first:
            above[tails.units] += (tails.smooth / tails.raw - 1).sum(1)
            below[tails.units] += (tails.smooth - tails.raw).sum(1)
        values[span], shapes[span] = np.where(is_sound, np.log(above / below) - largest, np.nan), tails.shapes
    return values, shapes, errors * count / (count - first)


@np.errstate(all="ignore")
def smoothed_weights(log_weights: np.ndarray) -> tuple[np.ndarray, float, bool]:
    """One log weight for each draw, as smoothed. Then their Pareto k, and whether to trust them."""
    found = log_weights - log_weights.max()
    tails = _tails(np.exp(found[None]))
    if not (np.isfinite(found).all() and tails.is_sound[0]):
        return np.zeros(len(found)), tails.shapes[0], False
    if len(tails.units):
        found[np.argsort(found)[-tails.smooth.size :]] = np.log(tails.smooth[0])
    return found, tails.shapes[0], True


def _shape_by_skew(log_weights: np.ndarray) -> np.ndarray:
    """Pareto k as κ₃ / 2κ₂ of each row's log weights, which is exact for the k·χ²/2 that a Normal posterior gives.

    It uses every draw, so it has a third of the noise of a fit to the tail.
    """
    gaps = log_weights - log_weights.mean(1, keepdims=True)
    return np.einsum("ij,ij,ij->i", gaps, gaps, gaps) / (2 * np.vecdot(gaps, gaps) + 1e-300)


def _tails(weights: np.ndarray) -> Tails:
    """Of weights shaped (unit, draw), whose largest in each unit is 1."""
    count, totals = weights.shape[1], weights.sum(1)
    length = int(min(count / 5, 3 * math.sqrt(count)))
    shapes, is_sound = np.full(len(weights), np.nan), np.full(len(weights), count >= FEWEST_DRAWS)
    units = np.flatnonzero(is_sound & (NARROW * totals < count))
    if not len(units):
        return Tails(units, np.empty((0, length)), np.empty((0, length)), shapes, is_sound)
    (some := weights[units]).partition(count - length - 1)
    top = np.sort(some[:, -length - 1 :])
    # A discrete unknown gives a few distinct weights. Those have no shape, so long as each is a small share of all.
    is_stepped = np.count_nonzero(np.diff(top), axis=1) < length / 2
    has_shape = (top[:, 1] < 1) & ~(is_stepped & (totals[units] >= 1 / HIGHEST_STEP))
    units, cutoff, raw = units[has_shape], top[has_shape, :1], top[has_shape, 1:]
    shape, scale = _pareto_fit(raw - cutoff)
    exponents = -np.log1p(-(np.arange(length) + 0.5) / length)
    smooth = np.minimum(cutoff + scale * exponents * exprel(shape * exponents), 1)
    shapes[units] = shape[:, 0]
    is_sound[units] = (shapes[units] <= min(1 - 1 / math.log10(count), 0.7)) & (raw[:, 0] > 0)
    return Tails(units, raw, smooth, shapes, is_sound)


def _pareto_fit(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shape and the scale for each sorted row, by Zhang and Stephens (2009), with the shape pulled towards 0.5."""
    n = x.shape[1]
    points = 30 + math.isqrt(n)
    grid = 1 / x[:, -1:] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * x[:, [int(n / 4 + 0.5) - 1]])
    shapes = np.log1p(-grid[:, :, None] * x[:, None]).mean(2)
    ratio = np.vecdot(softmax(n * (np.log(-grid / shapes) - shapes - 1), axis=1), grid)[:, None]
    shape = np.log1p(-ratio * x).mean(1, keepdims=True)
    return (n * shape + 5) / (n + 10), -shape / ratio
