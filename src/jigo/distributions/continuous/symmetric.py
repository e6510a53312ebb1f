"""What the families loc + scale·Z share, where Z is symmetric about 0."""

import numpy as np

from jigo import expr as ex
from jigo.distributions.parameters import Given
from jigo.distributions.univariate import Univariate
from jigo.expr import Value


class Symmetric(Univariate):
    """A family writes its formulas for Z."""

    UNIMODAL = True
    loc: Value = Given()
    scale: Value = Given()

    def standard_log_density(self, z: Value) -> Value:
        raise NotImplementedError

    def standard_log_sf(self, z: Value) -> Value:
        raise NotImplementedError

    def standard_isf(self, tail: np.ndarray) -> Value:
        """The z with probability `tail` ≤ ½ above it."""
        raise NotImplementedError

    def log_density(self, x: Value) -> Value:
        return self.standard_log_density((x - self.loc) / self.scale) - ex.log(self.scale)

    def log_cdf(self, x: Value) -> Value:
        return self.standard_log_sf((self.loc - x) / self.scale)

    def log_sf(self, x: Value) -> Value:
        return self.standard_log_sf((x - self.loc) / self.scale)

    def inverse_cdf(self, p: np.ndarray, q: np.ndarray) -> Value:
        return self.loc + self.scale * np.sign(p - q) * self.standard_isf(np.minimum(p, q))

    def mean_formula(self) -> Value:
        return self.loc

    def mode_formula(self) -> Value:
        return self.loc
