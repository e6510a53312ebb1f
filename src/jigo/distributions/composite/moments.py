"""The mean and variance of a composite, on arrays.

A slice's moments are taken about its highest point, so that the variance is never a difference of
large numbers, however far out in a tail the slice lies.
"""

from collections.abc import Callable, Sequence

import numpy as np

from jigo.distributions.composite import modes
from jigo.distributions.parts import Atom, Slice, SliceOrAtom, log_probability
from jigo.distributions.univariate import Univariate
from jigo.distributions.vector.categories import Categories
from jigo.numerics.power_moments import power_integrals, power_sums

# Members that are integrated together. Fewer would spend more time in the allocator.
_CHUNK = 2048


def of_parts(parts: Sequence[SliceOrAtom], shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance: ±inf where they diverge, and NaN where they are not defined."""
    log_masses = np.array([np.broadcast_to(part.log_mass(), shape) for part in parts])
    weights = np.exp(log_masses - np.logaddexp.reduce(log_masses))
    means, variances = np.stack([_of_part(part, shape) for part in parts], axis=1)

    def average(values: np.ndarray) -> np.ndarray:
        # A moment that diverges does so under any weight, even one that underflows.
        return np.where(log_masses > -np.inf, np.where(np.isfinite(values), weights * values, values), 0).sum(0)

    mean = average(means)
    return mean, np.where(np.isinf(mean), np.inf, average(variances + (means - mean) ** 2))


def _of_part(part: SliceOrAtom, shape: tuple[int, ...]) -> np.ndarray:
    """The mean and the variance, along the first dimension."""
    if isinstance(part, Atom):
        return np.stack([np.broadcast_to(part.at, shape), np.zeros(shape)])
    family, flat = part.family, shape or (1,)
    (least, most), (lower, upper) = family.support(), (np.broadcast_to(end, flat) for end in part.ends())
    own = np.stack(
        [np.broadcast_to(moment, flat) for moment in (family.mean_formula(), family.variance_formula())]
    ).astype(float)
    is_cut = ((least < lower) | (upper < most)) & (part.log_mass() > -np.inf)

    found = own.copy()
    places = np.argwhere(is_cut)
    for start in range(0, len(places), _CHUNK):
        index = tuple(places[start : start + _CHUNK].T)
        found[:, *index] = _by_integration(family.members(flat, index), lower[index], upper[index])

    # Where a family lacks a moment, each of its infinite tails is too heavy for it.
    diverges = is_cut & ~np.isfinite(own) & (np.isinf(lower) | np.isinf(upper))
    limits = np.stack([np.where(np.isinf(upper), np.inf, -np.inf), np.full(flat, np.inf)])
    return np.where(diverges, limits, found).reshape(2, *shape)


def _by_integration(family: Univariate, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """The moments of a flat batch, each member between its own bounds."""
    mode = modes.of_slice(Slice(0.0, family, lower, upper), lower.shape)
    log_kept = np.broadcast_to(log_probability(family, lower, upper), lower.shape)

    def log_density(side: int) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        def at_distance(distance: np.ndarray, which: np.ndarray) -> np.ndarray:
            x = mode[which] + side * distance
            x = np.minimum(x, upper[which]) if side > 0 else np.maximum(x, lower[which])
            value = family.members(lower.shape, which).log_density(x) - log_kept[which]
            # A point that rounds on to a pole at the mode, or overflows the formula, adds nothing.
            return np.where(value < np.inf, value, -np.inf)

        return at_distance

    def one_side(side: int, reach: np.ndarray) -> np.ndarray:
        if not family.discrete:
            return power_integrals(log_density(side), np.zeros(len(reach)), reach, (1, 2))
        terms = family.count if isinstance(family, Categories) else 128
        return power_sums(log_density(side), reach, (1, 2), terms)

    left, right = one_side(-1, mode - lower), one_side(1, upper - mode)
    shift = right[0] - left[0]
    return np.stack([mode + shift, right[1] + left[1] - shift**2])
