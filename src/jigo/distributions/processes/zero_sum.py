"""ZeroSumNormal(sd): independent Normal(0, sd) values, given that they sum to 0."""

import numpy as np

from jigo import expr as ex
from jigo.distributions.gaussian_form import GaussianForm, Residual
from jigo.distributions.parameters import POSITIVE, Parameter
from jigo.distributions.processes.field import GaussianField, precision_of, state_axis
from jigo.expr import Axes, Axis, Expr, Value


class ZeroSumField(GaussianField):
    """Its state is the running sums of its values, in some order. Those that must be 0 are left out.

    So each value is the difference of two elements, and no constraint is left for a solver to keep.
    """

    PARAMETERS = (Parameter("sd", POSITIVE),)
    extends = False

    def sum_along(self, order: np.ndarray, is_free: np.ndarray) -> None:
        """`order` lists the plate's places, and `is_free` says whether the sum up to each is in the state."""
        numbers = np.where(is_free, np.cumsum(is_free) - 1, -1)
        self._ends = np.stack([numbers, np.r_[-1, numbers][:-1]])[:, np.argsort(order)]
        self.state = state_axis(self.plate, int(is_free.sum()))

    def values_at(self, state: Expr, places: np.ndarray, axis: Axis) -> Expr:
        after, before = (
            ex.known(end >= 0, [axis]) * ex.take(state, self.state, ex.known(end.clip(0), [axis]))
            if self.state.size
            else ex.ZERO
            for end in self._ends[:, places]
        )
        return after - before

    def readout(self, state: Expr) -> Expr:
        return self.values_at(state, np.arange(self.plate.size), self.plate)

    def form_of(self, residuals: Expr, axis: Axis, log_det: float) -> GaussianForm:
        """`log_det` is that of the state's precision when sd is 1."""
        precision = precision_of(self.given["sd"])
        log_normaliser = ex.total(0.5 * ex.log(precision) - ex.LOG_SQRT_2PI, self.state) + ex.known(0.5 * log_det)
        return GaussianForm((Residual(residuals, precision, (axis,)),), log_normaliser)


class ZeroSumNormal(ZeroSumField):
    """Effects that sum to 0 over their plate, and so leave the level to an intercept."""

    def __init__(self, sd: Value = None, *extra: Value) -> None:
        self._require("ZeroSumNormal(sd)", [sd], extra=extra)
        super().__init__(sd=sd)

    def place(self, plate: Axis) -> None:
        super().place(plate)
        self.sum_along(np.arange(plate.size), np.arange(plate.size) < plate.size - 1)

    def gaussian_form(self, x: Expr, batch: Axes) -> GaussianForm:
        return self.form_of(self.readout(x), self.plate, np.log(max(self.plate.size, 1)))
