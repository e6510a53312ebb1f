"""Flat(): the improper density 1 on the whole real line."""

import numpy as np

from jigo.distributions.gaussian_form import GaussianForm
from jigo.distributions.univariate import Univariate
from jigo.expr import Axes, Expr, Value


class Flat(Univariate):
    """A prior that says nothing. It does not integrate to 1, so it has no cdf, summaries or draws."""

    proper = False

    def __init__(self, *extra: Value) -> None:
        self._require("Flat(), or Uniform(lower, upper) for a bounded range", extra=extra)
        super().__init__()

    def log_density(self, x: Value) -> Value:
        return 0.0

    def gaussian_form(self, x: Expr, batch: Axes) -> GaussianForm:
        return GaussianForm.independent()

    def log_cdf(self, x: Value) -> Value:
        raise self._improper("cdf")

    def log_sf(self, x: Value) -> Value:
        raise self._improper("sf")

    def inverse_cdf(self, p: np.ndarray, q: np.ndarray) -> Value:
        raise self._improper("quantiles or draws")
