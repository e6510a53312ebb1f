"""Cauchy(loc, scale): 1 / (π scale (1 + z²)), with z = (x − loc) / scale."""

import numpy as np

from jigo.distributions.continuous.half_student_t import log_half_t
from jigo.distributions.continuous.student_t import log_t_sf
from jigo.distributions.continuous.symmetric import Symmetric
from jigo.distributions.formulas import LOG_2
from jigo.distributions.parameters import POSITIVE, REAL, Parameter
from jigo.expr import Value


class Cauchy(Symmetric):
    """Student's t with one degree of freedom. It has no mean."""

    PARAMETERS = (Parameter("loc", REAL), Parameter("scale", POSITIVE))

    def __init__(self, loc: Value = None, scale: Value = None, *extra: Value) -> None:
        self._require("Cauchy(loc, scale)", [loc], [scale], extra=extra)
        super().__init__(loc=loc, scale=scale)

    def standard_log_density(self, z: Value) -> Value:
        return log_half_t(1.0, z) - LOG_2

    def standard_log_sf(self, z: Value) -> Value:
        return log_t_sf(1.0, z)

    def standard_isf(self, tail: np.ndarray) -> Value:
        return np.sin(np.pi * (0.5 - tail)) / np.sin(np.pi * tail)

    def mean_formula(self) -> Value:
        return np.nan

    def variance_formula(self) -> Value:
        return np.nan
