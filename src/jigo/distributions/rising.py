"""Independent draws of K distributions, given that they rise.

With G₀ = 1, Gₖ(x) = ∫ Gₖ₋₁ dFₖ up to x is the chance that the first k rise and stay below x. So G_K(∞) is the chance
that all rise, and each draw, given the one after it, has the cdf Gₖ cut off there.
"""

from __future__ import annotations

import numpy as np
from scipy import integrate, special

from jigo.distributions.univariate import Univariate

# Each distribution gives the grid this many of its quantiles, out to this many sds of a Normal.
QUANTILES, REACH = 401, 7.5


def log_chance_of_rising(family: Univariate) -> np.ndarray:
    """For a plain batch whose last dimension holds the K distributions."""
    *shape, _ = family.batch_shape
    chances = np.empty(shape)
    for index in np.ndindex(*shape):
        _, cdfs = _tabulated(family[index])
        # The trapezoid rule's error falls fourfold when the grid is halved, and so can be taken out.
        fine, coarse = (_running_chances(each)[-1, -1] for each in (cdfs, cdfs[:, ::2]))
        chances[index] = (4 * fine - coarse) / 3
    with np.errstate(all="ignore"):
        return np.log(chances)


def rising_draws(family: Univariate, rng: np.random.Generator, count: int) -> np.ndarray:
    """Shaped (count, *its batch)."""
    *shape, size = family.batch_shape
    draws = np.empty((count, *shape, size))
    for index in np.ndindex(*shape):
        grid, cdfs = _tabulated(family[index])
        chances, after = _running_chances(cdfs), np.full(count, np.inf)
        for k in reversed(range(size)):
            after = np.interp(rng.random(count) * np.interp(after, grid, chances[k]), chances[k], grid)
            draws[(slice(None), *index, k)] = after
    return draws


def _tabulated(family: Univariate) -> tuple[np.ndarray, np.ndarray]:
    """A grid in which every second point halves a step, and each cdf on it."""
    z = np.linspace(-REACH, REACH, QUANTILES)[:, None]
    knots = np.unique(family.inverse_cdf(special.ndtr(z), special.ndtr(-z)))
    grid = np.interp(np.arange(2 * len(knots) - 1) / 2, np.arange(len(knots)), knots)
    return grid, family.cdf(grid[:, None]).T


def _running_chances(cdfs: np.ndarray) -> np.ndarray:
    chances = [cdfs[0]]
    for cdf in cdfs[1:]:
        chances.append(integrate.cumulative_trapezoid(chances[-1], cdf, initial=0))
    return np.array(chances)
