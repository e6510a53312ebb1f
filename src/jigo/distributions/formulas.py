"""Pieces of densities that keep their digits where the textbook form cancels.

The saddle-point forms follow Loader (2000), "Fast and accurate computation of binomial probabilities".
"""

import math
from collections.abc import Callable

from jigo import expr as ex
from jigo.expr import Value

LOG_2 = math.log(2)
# Below this count or shape, a plain sum of terms is right to about 1e-10.
LARGE = 1e5


def usually(condition: Value, usual: Callable[[], Value], rare: Callable[[], Value]) -> Value:
    """`ex.branch`, but only the usual side where unknowns decide, since a kernel would compute both."""
    if isinstance(condition, ex.Expr) and condition.unknowns:
        return usual()
    return ex.branch(condition, usual, rare)


def log_rising_ratio(a: Value, k: Value) -> Value:
    """log[Γ(a + k) / (Γ(a) aᵏ)]: the rising factorial over the power to which it tends as a grows."""
    return (a + k - 0.5) * ex.log1p(k / a) - k + ex.stirling(a + k) - ex.stirling(a)


def log_beta(a: Value, b: Value) -> Value:
    """log B(a, b)."""

    def careful() -> Value:
        small, large = ex.minimum(a, b), ex.maximum(a, b)
        powers = (small - 0.5) * ex.log(small / (a + b)) - (large - 0.5) * ex.log1p(small / large)
        return powers - 0.5 * ex.log(a + b) + ex.LOG_SQRT_2PI + ex.stirling(a) + ex.stirling(b) - ex.stirling(a + b)

    return usually(a + b < LARGE, lambda: ex.lgamma(a) + ex.lgamma(b) - ex.lgamma(a + b), careful)


def log_choose(n: Value, k: Value) -> Value:
    """The log of the binomial coefficient."""
    return usually(
        n < LARGE,
        lambda: ex.lgamma(n + 1) - ex.lgamma(k + 1) - ex.lgamma(n - k + 1),
        lambda: ex.weigh((k > 0) & (k < n), -ex.log1p(n) - log_beta(k + 1, n - k + 1)),
    )


def log_beta_tail(a: Value, b: Value, odds: Value) -> Value:
    """log Iₓ(a, b) at x / (1 − x) = odds."""
    return ex.log_beta_lower(a, b, 1 / (1 + 1 / odds), 1 / (1 + odds))


def log_poisson(k: Value, rate: Value, log_rate: Value) -> Value:
    """log[rateᵏ e^−rate / k!] for a real k ≥ 0 of any size."""
    return -_deviance(k, rate - k, log_rate) - _factorial_remainder(k)


def log_binomial(k: Value, m: Value, p: Value, q: Value, log_p: Value, log_q: Value) -> Value:
    """log[(k + m)! pᵏ qᵐ / (k! m!)] for real k, m ≥ 0 of any size, where q = 1 − p."""
    excess, log_n = p * m - q * k, ex.log(k + m)
    coefficient = _factorial_remainder(k + m) - _factorial_remainder(k) - _factorial_remainder(m)
    return coefficient - _deviance(k, excess, log_n + log_p) - _deviance(m, -excess, log_n + log_q)


def _deviance(k: Value, excess: Value, log_mean: Value) -> Value:
    """k log(k / mean) + mean − k, where excess = mean − k."""
    return ex.branch(
        abs(excess) < 0.5 * k, lambda: -k * ex.log1pmx(excess / k), lambda: ex.weigh(k, ex.log(k) - log_mean) + excess
    )


def _factorial_remainder(k: Value) -> Value:
    """log k! − (k log k − k)."""
    return ex.weigh(k > 0, ex.stirling(k) + 0.5 * ex.log(k) + ex.LOG_SQRT_2PI)
