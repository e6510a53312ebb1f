"""HalfCauchy(scale): 2 / (π scale (1 + z²)), with z = x / scale ≥ 0."""

import numpy as np

from jigo import expr as ex
from jigo.distributions.continuous.half_student_t import log_half_t, log_half_t_cdf, log_half_t_sf
from jigo.distributions.parameters import POSITIVE, Given, Parameter
from jigo.distributions.univariate import Univariate
from jigo.expr import Value


class HalfCauchy(Univariate):
    """A Cauchy folded at 0. `scale` is its median."""

    UNIMODAL = True
    PARAMETERS = (Parameter("scale", POSITIVE),)
    scale = Given()

    def __init__(self, scale: Value = None, *extra: Value) -> None:
        self._require("HalfCauchy(scale)", [scale], extra=extra)
        super().__init__(scale=scale)

    def support(self) -> tuple[Value, Value]:
        return 0.0, np.inf

    def log_density(self, x: Value) -> Value:
        return log_half_t(1.0, x / self.scale) - ex.log(self.scale)

    def log_cdf(self, x: Value) -> Value:
        return log_half_t_cdf(1.0, x / self.scale)

    def log_sf(self, x: Value) -> Value:
        return log_half_t_sf(1.0, x / self.scale)

    def inverse_cdf(self, p: np.ndarray, q: np.ndarray) -> Value:
        return self.scale * (np.sin(0.5 * np.pi * p) / np.sin(0.5 * np.pi * q))

    def mean_formula(self) -> Value:
        return np.inf

    def variance_formula(self) -> Value:
        return np.inf

    def mode_formula(self) -> Value:
        return 0.0
