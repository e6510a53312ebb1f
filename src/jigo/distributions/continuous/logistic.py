"""Logistic(loc, scale): the cdf is 1 / (1 + exp(−z)), with z = (x − loc) / scale."""

import numpy as np
from scipy import special

from jigo import expr as ex
from jigo.distributions.continuous.symmetric import Symmetric
from jigo.distributions.parameters import POSITIVE, REAL, Parameter
from jigo.expr import Value


class Logistic(Symmetric):
    """The logistic distribution."""

    PARAMETERS = (Parameter("loc", REAL), Parameter("scale", POSITIVE))

    def __init__(self, loc: Value = None, scale: Value = None, *extra: Value) -> None:
        self._require("Logistic(loc, scale)", [loc], [scale], extra=extra)
        super().__init__(loc=loc, scale=scale)

    def standard_log_density(self, z: Value) -> Value:
        return -abs(z) - 2 * ex.softplus(-abs(z))

    def standard_log_sf(self, z: Value) -> Value:
        return -ex.softplus(z)

    def standard_isf(self, tail: np.ndarray) -> Value:
        return -special.logit(tail)

    def variance_formula(self) -> Value:
        return (np.pi * self.scale) ** 2 / 3
