"""Random draws that stay right at sizes where NumPy's own underflow or lose digits."""

import numpy as np

from jigo.expr import Value

# Past this variance, a Normal with a term for skew is within 1e-9 of a count's cdf.
_NEARLY_NORMAL = 1e9
# Below this chance, a Poisson is as close to a Binomial.
_RARE = 1e-9


def log_gamma_draws(rng: np.random.Generator, a: Value, shape: tuple[int, ...]) -> np.ndarray:
    """The logs of Gamma(a, rate=1) draws, which for a tiny shape lie below the least float."""
    return np.log(rng.standard_gamma(a + 1, shape)) - rng.standard_exponential(shape) / a


def poisson_draws(rng: np.random.Generator, rate: Value, shape: tuple[int, ...]) -> np.ndarray:
    huge = rate > _NEARLY_NORMAL
    draws = rng.poisson(np.where(huge, 0, rate), shape).astype(float)
    return np.where(huge, _skewed_normal(rng, rate, rate, 1, shape), draws) if np.any(huge) else draws


def binomial_draws(rng: np.random.Generator, n: Value, p: Value, q: Value, shape: tuple[int, ...]) -> np.ndarray:
    """Successes in n trials, where q = 1 − p."""
    least = np.minimum(p, q)
    huge, rare = n * p * q > _NEARLY_NORMAL, least < _RARE
    fewer = rng.binomial(np.where(huge | rare, 0, n).astype(np.int64), least, shape).astype(float)
    if np.any(rare):
        fewer = np.where(rare, np.minimum(poisson_draws(rng, n * least, shape), n), fewer)
    if np.any(huge):
        fewer = np.where(huge, _skewed_normal(rng, n * least, n * p * q, 1 - 2 * least, shape), fewer)
    return np.where(p <= q, fewer, n - fewer)


def _skewed_normal(
    rng: np.random.Generator, mean: Value, variance: Value, skew: Value, shape: tuple[int, ...]
) -> np.ndarray:
    """Counts by the Cornish–Fisher expansion. `skew` is the third cumulant over the variance."""
    z = rng.standard_normal(shape)
    return np.where(np.isinf(mean), mean, np.round(mean + np.sqrt(variance) * z + skew * (z * z - 1) / 6))
