"""Gamma(shape, rate=): rate^shape x^(shape − 1) exp(−rate x) / Γ(shape)."""

import numpy as np
from scipy import special

from jigo import expr as ex
from jigo.distributions.formulas import LARGE, log_poisson, usually
from jigo.distributions.parameters import POSITIVE, Given, Parameter, unwrapped
from jigo.distributions.summaries.shortcuts import rough_inverse, tail
from jigo.distributions.univariate import Univariate, by_smaller_tail
from jigo.expr import Value


class Gamma(Univariate):
    """The Gamma distribution, with mean shape / rate. Give `rate=`, or `scale=`, which is 1 / rate."""

    UNIMODAL = True
    PARAMETERS = (Parameter("shape", POSITIVE), Parameter("rate", POSITIVE), Parameter("scale", POSITIVE))
    KEYWORDS = ("rate", "scale")
    CANONICAL = ("shape", "rate")
    shape = Given()

    def __init__(self, shape: Value = None, *extra: Value, rate: Value = None, scale: Value = None) -> None:
        usage = "Gamma(shape, rate=...) or Gamma(shape, scale=...), where scale is 1 / rate"
        self._require(usage, [shape], [rate, scale], extra=extra)
        super().__init__(shape=shape, rate=rate, scale=scale)

    @property
    def rate(self) -> Value:
        return unwrapped(self.given["rate"]) if "rate" in self.given else 1 / self.given["scale"]

    def support(self) -> tuple[Value, Value]:
        return 0.0, np.inf

    def log_density(self, x: Value) -> Value:
        a, rate = self.shape, self.rate
        return usually(
            a < LARGE,
            lambda: ex.weigh(a - 1, ex.log(x)) - rate * x + (a * ex.log(rate) - ex.lgamma(a)),
            lambda: log_poisson(a - 1, rate * x, ex.log(rate) + ex.log(x)) + ex.log(rate),
        )

    def log_cdf(self, x: Value) -> Value:
        return ex.log_gamma_lower(self.shape, self.rate * x)

    def log_sf(self, x: Value) -> Value:
        return ex.log_gamma_upper(self.shape, self.rate * x)

    def quantile_guess(self, p: np.ndarray, q: np.ndarray) -> Value:
        return by_smaller_tail(p, q, special.gammaincinv, special.gammainccinv, self.shape) / self.rate

    def mean_formula(self) -> Value:
        return self.shape / self.rate

    def variance_formula(self) -> Value:
        return self.mean_formula() / self.rate

    def mode_formula(self) -> Value:
        return np.maximum(self.shape - 1, 0) / self.rate

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return rng.standard_gamma(self.shape, shape) / self.rate


@tail.register(Gamma)
def _tail(distribution: Gamma, x: np.ndarray, is_upper: bool = False, least: float = 0.0) -> Value:
    a, x = np.broadcast_arrays(distribution.shape, distribution.rate * np.maximum(x, 0))
    of_gamma, of_beta = (special.gammaincc, special.betaincc) if is_upper else (special.gammainc, special.betainc)
    found, is_large = np.array(of_gamma(a, x)), a > 1e5
    # There SciPy's series stops short. A Gamma is the limit of b × Beta(a, b).
    found[is_large] = of_beta(a[is_large], 2.0**100, np.minimum(x[is_large] / 2.0**100, 1))
    return found


@rough_inverse.register(Gamma)
def _rough_inverse(distribution: Gamma, p: np.ndarray, q: np.ndarray) -> Value:
    guess = distribution.quantile_guess(p, q)
    return guess if np.isfinite(guess).all() else distribution.inverse_cdf(p, q)
