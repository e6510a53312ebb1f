"""Hurdle(d, zero=): 0 with probability `zero`, and otherwise a draw of d given that it is positive."""

from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.distributions.composite.extra_zeros import ExtraZeros
from jigo.distributions.composite.truncated import Truncated
from jigo.distributions.parameters import deferring_checks
from jigo.distributions.parts import Window, log_mass, within
from jigo.distributions.univariate import Univariate
from jigo.expr import Value


class Hurdle(ExtraZeros):
    """Zeros in place of the base's own."""

    @property
    def rest(self) -> Univariate:
        if not self.base.has_atoms:
            return self.base
        with deferring_checks():
            return Truncated(self.base, lower=1 if self.discrete else np.finfo(float).tiny)

    def conditions(self) -> Sequence[tuple[Value, str]]:
        return [
            (self.base.support()[0] >= 0, "the distribution must have no negative values; ZeroInflated allows them"),
            (self._log_positive() > -np.inf, "the distribution must have some probability above 0"),
        ]

    def _log_positive(self) -> Value:
        return log_mass(within(self.base.parts(), Window(lower=0.0, strict=True))) if self.base.has_atoms else 0.0

    def log_density(self, x: Value) -> Value:
        def positive() -> Value:
            return ex.log1p(-self.zero) + self.base.guarded_log_density(x) - self._log_positive()

        return ex.branch(ex.equal(x, 0), lambda: ex.log(self.zero), positive)
