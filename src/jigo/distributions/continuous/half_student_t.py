"""HalfStudentT(df, scale): |X| for X ~ StudentT(df, 0, scale)."""

import numpy as np
from scipy import special

from jigo import expr as ex
from jigo.distributions.draws import log_gamma_draws
from jigo.distributions.formulas import LOG_2, log_beta_tail, log_rising_ratio, usually
from jigo.distributions.parameters import POSITIVE, Given, Parameter
from jigo.distributions.univariate import Univariate
from jigo.expr import Value

# Past this z, its square would overflow, and the tail is a pure power.
_FAR = 1e100


class HalfStudentT(Univariate):
    """Student's t, folded at 0."""

    UNIMODAL = True
    PARAMETERS = (Parameter("df", POSITIVE), Parameter("scale", POSITIVE))
    df = Given()
    scale = Given()

    def __init__(self, df: Value = None, scale: Value = None, *extra: Value) -> None:
        self._require("HalfStudentT(df, scale)", [df], [scale], extra=extra)
        super().__init__(df=df, scale=scale)

    def support(self) -> tuple[Value, Value]:
        return 0.0, np.inf

    def log_density(self, x: Value) -> Value:
        return log_half_t(self.df, x / self.scale) - ex.log(self.scale)

    def log_cdf(self, x: Value) -> Value:
        return log_half_t_cdf(self.df, x / self.scale)

    def log_sf(self, x: Value) -> Value:
        return log_half_t_sf(self.df, x / self.scale)

    def inverse_cdf(self, p: np.ndarray, q: np.ndarray) -> Value:
        # The search is in z, where an overflow of x / scale cannot pass for the root.
        # Members that share their df share that search.
        df = np.asarray(self.df)
        shared = df.flat[0] if df.size and np.all(df == df.flat[0]) else df
        return self.scale * np.ones(df.shape) * Univariate.inverse_cdf(self.unchecked(df=shared, scale=1), p, q)

    def quantile_guess(self, p: np.ndarray, q: np.ndarray) -> Value:
        return self.scale * np.maximum(-special.stdtrit(self.df, q / 2), p)

    def mean_formula(self) -> Value:
        df = self.df
        return np.where(df > 1, self.scale * df / (df - 1) * np.exp(log_half_t(df, 0.0)), np.inf)

    def variance_formula(self) -> Value:
        return np.where(self.df > 2, self.scale**2 * self.df / (self.df - 2) - self.mean_formula() ** 2, np.inf)

    def mode_formula(self) -> Value:
        return 0.0

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return self.scale * np.abs(t_draws(rng, self.df, shape))


def log_half_t(df: Value, z: Value) -> Value:
    """The log density of |T| at |z|."""
    log_kernel = usually(abs(z) < _FAR, lambda: ex.log1p(z * z / df), lambda: 2 * ex.log(abs(z)) - ex.log(df))
    return -0.5 * (df + 1) * log_kernel + (log_rising_ratio(0.5 * df, 0.5) + (LOG_2 - ex.LOG_SQRT_2PI))


def log_half_t_cdf(df: Value, z: Value) -> Value:
    """log P(|T| ≤ z)."""
    return ex.branch(
        _is_central(df, z),
        lambda: ex.log(z) + log_half_t(df, 0.0),
        lambda: usually(
            z < _FAR, lambda: log_beta_tail(0.5, 0.5 * df, z * z / df), lambda: ex.log1mexp(_far_sf(df, z))
        ),
    )


def log_half_t_sf(df: Value, z: Value) -> Value:
    """log P(|T| > z)."""
    return ex.branch(
        _is_central(df, z),
        lambda: ex.log1p(-z * ex.exp(log_half_t(df, 0.0))),
        lambda: usually(z < _FAR, lambda: log_beta_tail(0.5 * df, 0.5, df / (z * z)), lambda: _far_sf(df, z)),
    )


def t_draws(rng: np.random.Generator, df: Value, shape: tuple[int, ...]) -> np.ndarray:
    return rng.standard_normal(shape) * np.exp(0.5 * (np.log(0.5 * df) - log_gamma_draws(rng, 0.5 * df, shape)))


def _is_central(df: Value, z: Value) -> Value:
    """Whether the density is flat up to z. There the incomplete beta's derivative in z² is infinite."""
    return z * z * (1 + 1 / df) < 1e-16


def _far_sf(df: Value, z: Value) -> Value:
    return log_half_t(df, z) + ex.log(z) - ex.log(df)
