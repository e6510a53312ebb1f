"""ZeroInflated(d, zero=): 0 with probability `zero`, and otherwise a draw of d, which may be 0 too."""

from jigo import expr as ex
from jigo.distributions.composite.extra_zeros import ExtraZeros
from jigo.distributions.parts import log_atom
from jigo.distributions.univariate import Univariate
from jigo.expr import Value


class ZeroInflated(ExtraZeros):
    """Zeros on top of the base's own."""

    @property
    def rest(self) -> Univariate:
        return self.base

    def log_density(self, x: Value) -> Value:
        otherwise = ex.log1p(-self.zero) + self.base.guarded_log_density(x)

        def at_zero() -> Value:
            return ex.logaddexp(ex.log(self.zero), otherwise) if self.discrete else log_atom(self.parts(), 0.0)

        return ex.branch(ex.equal(x, 0), at_zero, lambda: otherwise)
