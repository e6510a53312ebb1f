"""Laplace(loc, scale): exp(−|z|) / (2 scale), with z = (x − loc) / scale."""

import numpy as np

from jigo import expr as ex
from jigo.distributions.continuous.symmetric import Symmetric
from jigo.distributions.formulas import LOG_2
from jigo.distributions.parameters import POSITIVE, REAL, Parameter
from jigo.expr import Value


class Laplace(Symmetric):
    """The double exponential distribution."""

    PARAMETERS = (Parameter("loc", REAL), Parameter("scale", POSITIVE))

    def __init__(self, loc: Value = None, scale: Value = None, *extra: Value) -> None:
        self._require("Laplace(loc, scale)", [loc], [scale], extra=extra)
        super().__init__(loc=loc, scale=scale)

    def standard_log_density(self, z: Value) -> Value:
        return -abs(z) - LOG_2

    def standard_log_sf(self, z: Value) -> Value:
        return ex.where(z < 0, ex.log1p(-0.5 * ex.exp(z)), -z - LOG_2)

    def standard_isf(self, tail: np.ndarray) -> Value:
        return -np.log(2 * tail)

    def variance_formula(self) -> Value:
        return 2 * self.scale**2
