"""Pareto(shape, scale): P(X > x) = (scale / x)^shape, for x ≥ scale."""

import numpy as np

from jigo import expr as ex
from jigo.distributions.continuous.exponential import exponential_quantile
from jigo.distributions.formulas import LARGE, usually
from jigo.distributions.parameters import POSITIVE, Given, Parameter
from jigo.distributions.univariate import Univariate
from jigo.expr import Value


class Pareto(Univariate):
    """The power distribution that starts at `scale`."""

    UNIMODAL = True
    PARAMETERS = (Parameter("shape", POSITIVE), Parameter("scale", POSITIVE))
    shape = Given()
    scale = Given()

    def __init__(self, shape: Value = None, scale: Value = None, *extra: Value) -> None:
        self._require("Pareto(shape, scale)", [shape], [scale], extra=extra)
        super().__init__(shape=shape, scale=scale)

    def support(self) -> tuple[Value, Value]:
        return self.scale, np.inf

    def log_density(self, x: Value) -> Value:
        a = self.shape
        return usually(
            a < LARGE,
            lambda: -(a + 1) * ex.log(x) + (ex.log(a) + a * ex.log(self.scale)),
            lambda: self.log_sf(x) + ex.log(a) - ex.log(x),
        )

    def log_cdf(self, x: Value) -> Value:
        return ex.log1mexp(self.log_sf(x))

    def log_sf(self, x: Value) -> Value:
        return -self.shape * ex.log1p((x - self.scale) / self.scale)

    def inverse_cdf(self, p: np.ndarray, q: np.ndarray) -> Value:
        return self.scale * np.exp(exponential_quantile(p, q) / self.shape)

    def mean_formula(self) -> Value:
        return np.where(self.shape > 1, self.scale * self.shape / (self.shape - 1), np.inf)

    def variance_formula(self) -> Value:
        return np.where(self.shape > 2, self.mean_formula() ** 2 / (self.shape * (self.shape - 2)), np.inf)

    def mode_formula(self) -> Value:
        return self.scale
