"""HalfNormal(sd): 2 exp(−z²/2) / (sd √2π), with z = x / sd ≥ 0."""

import numpy as np
from scipy import special

from jigo import expr as ex
from jigo.distributions.formulas import LOG_2
from jigo.distributions.parameters import POSITIVE, Parameter, unwrapped
from jigo.distributions.univariate import Univariate
from jigo.expr import Value

_LOG_AT_ZERO = LOG_2 - ex.LOG_SQRT_2PI


class HalfNormal(Univariate):
    """A Normal folded at 0. The parameter `sd` is that of the Normal, before folding."""

    UNIMODAL = True
    PARAMETERS = (Parameter("sd", POSITIVE),)

    def __init__(self, sd: Value = None, *extra: Value) -> None:
        self._require("HalfNormal(sd)", [sd], extra=extra)
        super().__init__(sd=sd)

    @property
    def scale(self) -> Value:
        return unwrapped(self.given["sd"])

    def support(self) -> tuple[Value, Value]:
        return 0.0, np.inf

    def log_density(self, x: Value) -> Value:
        z = x / self.scale
        return -0.5 * (z * z) - ex.log(self.scale) + _LOG_AT_ZERO

    def log_cdf(self, x: Value) -> Value:
        z = x / self.scale
        square = z * z
        # Near 0, the series of erf.
        series = ex.log(z) + _LOG_AT_ZERO + ex.log1p(square * (-1 / 6 + square * (1 / 40 - square / 336)))
        return ex.where(z < 0.03, series, ex.log1mexp(self.log_sf(x)))

    def log_sf(self, x: Value) -> Value:
        return LOG_2 + ex.log_ndtr(-x / self.scale)

    def inverse_cdf(self, p: np.ndarray, q: np.ndarray) -> Value:
        return self.scale * np.sqrt(2) * np.where(p < q, special.erfinv(p), special.erfcinv(q))

    def mean_formula(self) -> Value:
        return self.scale * np.sqrt(2 / np.pi)

    def variance_formula(self) -> Value:
        return self.scale**2 * (1 - 2 / np.pi)

    def mode_formula(self) -> Value:
        return 0.0

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return self.scale * np.abs(rng.standard_normal(shape))
