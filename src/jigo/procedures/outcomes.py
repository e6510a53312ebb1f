"""Every outcome of a discrete distribution with its probability, where there are few."""

from __future__ import annotations

import math

import numpy as np

from jigo.distributions import Distribution, Univariate

# The most probability that a list of outcomes leaves out.
NEGLECTED = 1e-16
# A range of no more values than this is listed whole.
_SHORT = 256


def listed(distribution: Distribution, shape: tuple[int, ...], most: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Outcomes shaped (count, *shape), whose elements are independent, and their chances. None if over `most`."""
    size = math.prod(shape)
    if (
        not (isinstance(distribution, Univariate) and distribution.discrete)
        or distribution.has_labels
        or not 0 < size <= math.log2(most)
    ):
        return None
    lower, upper = (np.broadcast_to(end, shape).ravel() for end in distribution.support())
    if np.any(upper - lower > _SHORT):
        tails = np.array([[NEGLECTED / 2 / size], [1]])
        with np.errstate(all="ignore"):
            lower, upper = distribution.flattened(shape).inverse_cdf(tails, tails[::-1])
    counts = upper - lower + 1
    if not (np.log(counts).sum() <= math.log(most + 0.5) and np.abs([lower, upper]).max() < 2**53):
        return None
    outcomes = (np.indices(counts.astype(int)).reshape(size, -1).T + lower).astype(np.int64).reshape(-1, *shape)
    log_chances = distribution.logpdf(outcomes).reshape(-1, size).sum(1)
    possible = log_chances > -np.inf
    return outcomes[possible], np.exp(log_chances[possible])
