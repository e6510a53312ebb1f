"""Monte Carlo standard errors of summaries of draws shaped (chain, draw, ...).

Each is an array shaped (...), with NaN where the draws are constant, not finite or too few.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from jigo.diagnostics.chains import Floats, blocks, by_variable
from jigo.errors import JigoError

# Φ(−1) and Φ(1), rounded as in Vehtari et al.'s code.
_ONE_SD_EACH_SIDE = np.array([[0.1586553], [0.8413447]])
_DRAWS = (1, 2)


def mcse_mean(draws: ArrayLike) -> Floats:
    """The Monte Carlo standard error of the mean."""

    def error(values: Floats) -> Floats:
        deviations, scale = _standardised(values)
        return scale * deviations.std(axis=_DRAWS, ddof=1) / np.sqrt(_split_size(deviations))

    return _for_each_variable(draws, error)


def mcse_sd(draws: ArrayLike) -> Floats:
    """The Monte Carlo standard error of the standard deviation, by the delta method."""

    def error(values: Floats) -> Floats:
        deviations, scale = _standardised(values)
        squares = deviations**2
        # The squares' own effective size: antithetic chains are good for the mean and poor for the sd.
        variance_of_variance = squares.var(axis=_DRAWS) / _split_size(squares)
        return scale * np.sqrt(variance_of_variance / squares.mean(axis=_DRAWS)) / 2

    return _for_each_variable(draws, error)


def mcse_quantile(draws: ArrayLike, q: float) -> Floats:
    """The Monte Carlo standard error of the quantile `q`: half the width of its 68% interval."""
    from scipy.special import betaincinv

    if not 0 <= q <= 1:
        raise JigoError(f"A quantile's probability must lie between 0 and 1, not {q}.")

    def error(values: Floats) -> Floats:
        ascending = np.sort(values.reshape(len(values), -1))
        size = _split_size(values <= np.quantile(ascending, q, axis=1)[:, None, None])
        ranks = betaincinv(size * q + 1, size * (1 - q) + 1, _ONE_SD_EACH_SIDE) * ascending.shape[1] - 1
        low, high = ranks.clip(min=0)
        each = np.arange(len(values))
        return (ascending[each, np.ceil(high).astype(int)] - ascending[each, low.astype(int)]) / 2

    return _for_each_variable(draws, error)


def _for_each_variable(draws: ArrayLike, error: Callable[[Floats], Floats]) -> Floats:
    """Apply `error` to blocks shaped (variable, chain, draw) of the variables that can be judged."""
    array, shape = by_variable(draws)
    errors = np.full(array.shape[2], np.nan)
    for block in blocks(array):
        values = np.ascontiguousarray(array[:, :, block].transpose(2, 0, 1))
        least, most = values.min(axis=_DRAWS), values.max(axis=_DRAWS)
        usable = (-np.inf < least) & (least < most) & (most < np.inf)
        if usable.any():
            errors[block][usable] = error(values[usable])
    return errors.reshape(shape)


def _standardised(values: Floats) -> tuple[Floats, Floats]:
    """Deviations from the mean in units of a scale, safe from large offsets and from underflow."""
    shifted = values - values[:, :1, :1]
    scale = np.abs(shifted).max(axis=_DRAWS)
    shifted /= scale[:, None, None]
    return shifted - shifted.mean(axis=_DRAWS, keepdims=True), scale


def _split_size(values: np.ndarray) -> Floats:
    from jigo.diagnostics.autocorrelation import effective_sizes

    half = values.shape[2] // 2
    halves = np.concatenate([values[:, :, :half], values[:, :, -half:]], axis=1, dtype=np.float64)
    return effective_sizes(np.ascontiguousarray(halves))
