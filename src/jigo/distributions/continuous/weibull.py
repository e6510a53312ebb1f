"""Weibull(shape, scale): P(X > x) = exp(−(x / scale)^shape)."""

import numpy as np
from scipy import special

from jigo import expr as ex
from jigo.distributions.continuous.exponential import exponential_quantile
from jigo.distributions.formulas import usually
from jigo.distributions.parameters import POSITIVE, Given, Parameter
from jigo.distributions.univariate import Univariate
from jigo.expr import Value


class Weibull(Univariate):
    """The Weibull distribution. Its hazard falls with x for a shape under 1, and rises for one over 1."""

    UNIMODAL = True
    PARAMETERS = (Parameter("shape", POSITIVE), Parameter("scale", POSITIVE))
    shape = Given()
    scale = Given()

    def __init__(self, shape: Value = None, scale: Value = None, *extra: Value) -> None:
        self._require("Weibull(shape, scale)", [shape], [scale], extra=extra)
        super().__init__(shape=shape, scale=scale)

    def support(self) -> tuple[Value, Value]:
        return 0.0, np.inf

    def log_density(self, x: Value) -> Value:
        k = self.shape
        return ex.weigh(k - 1, ex.log(x)) + (ex.log(k) - k * ex.log(self.scale)) + self.log_sf(x)

    def log_cdf(self, x: Value) -> Value:
        # 1 − exp(−h) is h to the last digit well before h underflows.
        log_hazard = self._log_cumulative_hazard(x)
        return ex.where(log_hazard < -40, log_hazard, ex.log1mexp(self.log_sf(x)))

    def log_sf(self, x: Value) -> Value:
        return usually(x > 0, lambda: -ex.exp(self._log_cumulative_hazard(x)), lambda: 0.0)

    def _log_cumulative_hazard(self, x: Value) -> Value:
        return self.shape * (ex.log(x) - ex.log(self.scale))

    def inverse_cdf(self, p: np.ndarray, q: np.ndarray) -> Value:
        return self.scale * exponential_quantile(p, q) ** (1 / self.shape)

    def mean_formula(self) -> Value:
        return self.scale * ex.exp(ex.lgamma(1 + 1 / self.shape))

    def variance_formula(self) -> Value:
        # log[Γ(1 + 2t) / Γ(1 + t)²], by its series where the difference cancels.
        t = 1 / self.shape
        series = sum(special.zeta(j) * (2**j - 2) / j * (-t) ** j for j in range(2, 11))
        log_ratio = ex.where(t < 0.01, series, ex.lgamma(1 + 2 * t) - 2 * ex.lgamma(1 + t))
        return self.mean_formula() ** 2 * ex.expm1(log_ratio)

    def mode_formula(self) -> Value:
        return self.scale * np.maximum(1 - 1 / self.shape, 0) ** (1 / self.shape)
