"""Uniform(lower, upper): 1 / (upper − lower) between the two."""

from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.distributions.parameters import REAL, Given, Parameter
from jigo.distributions.univariate import Univariate
from jigo.expr import Value


class Uniform(Univariate):
    """The uniform distribution between finite bounds."""

    UNIMODAL = True
    PARAMETERS = (Parameter("lower", REAL), Parameter("upper", REAL))
    lower = Given()
    upper = Given()

    def __init__(self, lower: Value = None, upper: Value = None, *extra: Value) -> None:
        self._require("Uniform(lower, upper)", [lower], [upper], extra=extra)
        super().__init__(lower=lower, upper=upper)

    def conditions(self) -> Sequence[tuple[Value, str]]:
        return [(self.lower < self.upper, "lower must be less than upper")]

    def support(self) -> tuple[Value, Value]:
        return self.lower, self.upper

    def log_density(self, x: Value) -> Value:
        return -ex.log(self.upper - self.lower)

    def log_cdf(self, x: Value) -> Value:
        return ex.log((x - self.lower) / (self.upper - self.lower))

    def log_sf(self, x: Value) -> Value:
        return ex.log((self.upper - x) / (self.upper - self.lower))

    def inverse_cdf(self, p: np.ndarray, q: np.ndarray) -> Value:
        width = self.upper - self.lower
        return np.where(p < q, self.lower + p * width, self.upper - q * width)

    def mean_formula(self) -> Value:
        return (self.lower + self.upper) / 2

    def variance_formula(self) -> Value:
        return (self.upper - self.lower) ** 2 / 12

    def mode_formula(self) -> Value:
        return np.nan
