"""Whether draws come from a tail too heavy for a moment.

Past a high threshold, a tail is a generalised Pareto with some shape k, and has the moments of
order below 1/k. The fit is that of Zhang and Stephens (2009), Technometrics 51:316.
"""

import numpy as np

from jigo.distributions.summaries.expectation import blocks

_FEWEST = 100


def is_too_heavy(values: np.ndarray, reach: np.ndarray, is_open: np.ndarray, order: int) -> np.ndarray:
    """For each column's lower and upper tail, where `is_open`. `reach` is its farthest value in sds."""
    count, size = values.shape
    heavy = np.zeros((2, size), dtype=bool)
    is_open = np.broadcast_to(is_open, heavy.shape)
    suspects = np.flatnonzero((reach > min(6, count**0.25)) & is_open.any(0) & (count >= _FEWEST))
    for block in blocks(len(suspects), count):
        ordered = np.sort(values[:, suspects[block]].T)
        heavy[:, suspects[block]] = [_is_heavy(side, order) for side in (-ordered[:, ::-1], ordered)]
    return heavy & is_open


def _is_heavy(ordered: np.ndarray, order: int) -> np.ndarray:
    length = int(3 * np.sqrt(ordered.shape[1]))
    shape = pareto_shape(ordered[:, -length:] - ordered[:, -length - 1, None])
    return shape > (0.8 if order == 1 else 0.6)


def pareto_shape(excess: np.ndarray) -> np.ndarray:
    """k for each sorted row of excesses over a threshold, or NaN where many of them are 0."""
    count, points = excess.shape[1], 24
    quartile = excess[:, count // 4]
    # Candidates for θ = k / σ. Given θ, the likeliest k is the mean of log(1 + θx).
    thetas = (np.sqrt(points / (np.arange(points)[:, None] + 0.5)) - 1) / (3 * quartile) - 1 / excess[:, -1]
    shapes = np.stack([np.log1p(theta[:, None] * excess).mean(1) for theta in thetas])
    log_likelihood = count * (np.log(thetas / shapes) - shapes)
    weights = np.exp(log_likelihood - log_likelihood.max(0))
    return np.log1p(((weights * thetas).sum(0) / weights.sum(0))[:, None] * excess).mean(1)
