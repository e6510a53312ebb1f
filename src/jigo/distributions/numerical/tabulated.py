"""Tabulated(marginal): a posterior that quadrature found, as a plain value."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from jigo.distributions.parameters import REAL, Parameter
from jigo.distributions.univariate import Univariate
from jigo.expr import Value

if TYPE_CHECKING:
    from jigo.numerics.quadrature import MarginalTable


class Tabulated(Univariate):
    """A distribution read from a table of its log density. Its formulas take arrays, not expressions."""

    # A batch shares one table, and its parameter says which of the table's members it holds.
    PARAMETERS = (Parameter("member", REAL),)

    def __init__(self, marginal: MarginalTable) -> None:
        self.marginal = marginal
        super().__init__(member=np.arange(math.prod(marginal.shape)).reshape(marginal.shape))

    @property
    def _members(self) -> np.ndarray:
        return self.given["member"].astype(int)

    def canonical(self) -> tuple[Value, ...]:
        return np.array(self.marginal.checksum), self.given["member"]

    def __repr__(self) -> str:
        return f"Tabulated(batch of shape {self.batch_shape})" if self.batch_shape else "Tabulated()"

    def support(self) -> tuple[Value, Value]:
        lower, upper = self.marginal.support()
        return lower[self._members], upper[self._members]

    def log_density(self, x: Value) -> Value:
        members, x = np.broadcast_arrays(self._members, x)
        return self.marginal.log_density(members, x)

    def log_cdf(self, x: Value) -> Value:
        members, x = np.broadcast_arrays(self._members, x)
        return self.marginal.log_tail(members, x, is_upper=False)

    def log_sf(self, x: Value) -> Value:
        members, x = np.broadcast_arrays(self._members, x)
        return self.marginal.log_tail(members, x, is_upper=True)

    def quantile_guess(self, p: np.ndarray, q: np.ndarray) -> Value:
        return self.marginal.quantile_guess(*np.broadcast_arrays(self._members, p, q))

    def mean_formula(self) -> Value:
        return self.marginal.moments[0][self._members]

    def variance_formula(self) -> Value:
        return self.marginal.moments[1][self._members]

    def mode_formula(self) -> Value:
        return self.marginal.modes[self._members]

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return self.marginal.draw(rng, np.broadcast_to(self._members, shape))
