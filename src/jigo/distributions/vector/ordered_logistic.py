"""OrderedLogistic(eta, cutpoints): P(X ≤ k) = logistic(cₖ − η), for outcomes 0, …, K − 1 and K − 1 cutpoints."""

from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.distributions.parameters import REAL, Given, Parameter
from jigo.distributions.vector.along_axis import on_axes
from jigo.distributions.vector.categories import LEVELS, Categories
from jigo.errors import JigoError
from jigo.expr import Value


class OrderedLogistic(Categories):
    """The number of cutpoints that lie below eta plus standard logistic noise. Those past `levels` − 1 are unused."""

    PARAMETERS = (Parameter("eta", REAL), Parameter("cutpoints", REAL, rank=1), LEVELS)
    KEYWORDS = ("levels",)
    eta, cutpoints = Given(), Given()

    def __init__(self, eta: Value, cutpoints: Value, *, levels: Value = None) -> None:
        self._require("OrderedLogistic(eta, cutpoints)", (eta,), (cutpoints,))
        if isinstance(cutpoints, dict):
            raise JigoError("OrderedLogistic's cutpoints have an order, so give them as a list, not a dict.")
        super().__init__(eta=eta, cutpoints=cutpoints, levels=levels)

    @property
    def count(self) -> int:
        return self.size + 1

    def conditions(self) -> Sequence[tuple[Value, str]]:
        return [*super().conditions(), (self._cutpoints_increase(), "the cutpoints must increase")]

    @on_axes()
    def _cutpoints_increase(self) -> Value:
        return self.throughout(self._rises() > 0)

    def _rises(self) -> Value:
        """How far each cutpoint lies above the one before it. The first, and one that is unused, have no limit."""
        k = self.along.positions
        return ex.where((k > 0) & (k < self.last), self.cutpoints - self._cutpoint(k - 1), np.inf)

    def _cutpoint(self, k: Value) -> Value:
        return self.pick(self.cutpoints, ex.minimum(ex.maximum(k, 0), self.size - 1))

    @on_axes(result_rank=1)
    def _log_gaps(self) -> Value:
        """log(1 − e^(a − b)) for each cutpoint b and the one before it, a."""
        return ex.log1mexp(-self._rises())

    def log_density(self, x: Value) -> Value:
        # σ(b − η) − σ(a − η) = σ(b − η)·σ(η − a)·(1 − e^(a − b)), which cancels in neither tail.
        gap = ex.where(x < self.last, self.pick(self._log_gaps(), ex.minimum(x, self.size - 1)), 0.0)
        return self.log_cdf(x) + ex.where(x > 0, -ex.softplus(self._cutpoint(x - 1) - self.eta), 0.0) + gap

    def log_cdf(self, x: Value) -> Value:
        return ex.where(x < self.last, -ex.softplus(self.eta - self._cutpoint(x)), 0.0)

    def log_sf(self, x: Value) -> Value:
        return ex.where(x < self.last, -ex.softplus(self._cutpoint(x) - self.eta), -np.inf)
