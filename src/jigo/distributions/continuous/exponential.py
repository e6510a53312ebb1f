"""Exponential(rate=): rate exp(−rate x)."""

import numpy as np

from jigo import expr as ex
from jigo.distributions.parameters import POSITIVE, Parameter, unwrapped
from jigo.distributions.univariate import Univariate
from jigo.expr import Value


class Exponential(Univariate):
    """The exponential distribution. Give `rate=`, or `scale=`, which is 1 / rate and the mean."""

    UNIMODAL = True
    PARAMETERS = (Parameter("rate", POSITIVE), Parameter("scale", POSITIVE))
    KEYWORDS = ("rate", "scale")
    CANONICAL = ("rate",)

    def __init__(self, *extra: Value, rate: Value = None, scale: Value = None) -> None:
        usage = "Exponential(rate=...) or Exponential(scale=...), where scale is the mean, 1 / rate"
        self._require(usage, [rate, scale], extra=extra)
        super().__init__(rate=rate, scale=scale)

    @property
    def rate(self) -> Value:
        return unwrapped(self.given["rate"]) if "rate" in self.given else 1 / self.given["scale"]

    def support(self) -> tuple[Value, Value]:
        return 0.0, np.inf

    def log_density(self, x: Value) -> Value:
        return ex.log(self.rate) - self.rate * x

    def log_cdf(self, x: Value) -> Value:
        return ex.log1mexp(self.log_sf(x))

    def log_sf(self, x: Value) -> Value:
        return -self.rate * x

    def inverse_cdf(self, p: np.ndarray, q: np.ndarray) -> Value:
        return exponential_quantile(p, q) / self.rate

    def mean_formula(self) -> Value:
        return 1 / self.rate

    def variance_formula(self) -> Value:
        return self.mean_formula() ** 2

    def mode_formula(self) -> Value:
        return 0.0

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return rng.standard_exponential(shape) / self.rate


def exponential_quantile(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    """−log q, from whichever of p and q = 1 − p holds the digits."""
    return -np.where(p < q, np.log1p(-p), np.log(q))
