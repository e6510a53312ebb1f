"""Seasonal(period, sd, start=): period − 1 values from start; then each `period` in a row sum to Normal(0, sd)."""

from numbers import Real
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.distributions.gaussian_form import GaussianForm, Residual
from jigo.distributions.parameters import POSITIVE, Parameter, written
from jigo.distributions.processes.field import StartedField, precision_of
from jigo.errors import JigoError
from jigo.expr import Axes, Axis, Expr, Value

# Each step costs the square of the period.
LONGEST_PERIOD = 400


class Seasonal(StartedField):
    """A pattern that repeats every `period` steps, sums to about 0, and changes slowly."""

    PARAMETERS = (Parameter("sd", POSITIVE),)
    VARYING = ("sd",)

    def __init__(self, period: Any = None, sd: Value = None, *extra: Value, start: Any = None) -> None:
        self._require("Seasonal(period, sd, start=jg.Normal(0, sd))", [period], [sd], extra=extra)
        if not isinstance(period, Real) or not 2 <= float(period) <= LONGEST_PERIOD or float(period) % 1:
            raise JigoError(
                f"Seasonal's period is {period!r}, but must be a whole number of steps from 2 to {LONGEST_PERIOD}. "
                "For any other period, use jg.fourier(x, period, harmonics)."
            )
        self.settings = {"period": int(float(period))}
        super().__init__(start, sd=sd)

    def gaussian_form(self, x: Expr, batch: Axes) -> GaussianForm:
        lag = Axis("lag", self.settings["period"])
        now = self.steps(lag.size - 1)
        cycle = ex.total(self.at(x, now - lag.positions), lag)
        precision = precision_of(self.at(self.given["sd"], now))
        return GaussianForm.independent(*self.first(x, lag.size - 1), Residual(cycle, precision, now.axes))

    def flat_directions(self) -> np.ndarray:
        period, steps = self.settings["period"], np.arange(self.plate.size)
        seasons = steps[: 0 if self.proper else period - 1, None]
        return 1.0 * (steps % period == seasons) - (steps % period == period - 1)

    def __repr__(self) -> str:
        return f"Seasonal({self.settings['period']}, {written(self.given['sd'])}, start={self.start})"
