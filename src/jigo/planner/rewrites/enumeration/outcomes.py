"""A finite unknown's outcomes along an axis of their own."""

from __future__ import annotations

import numpy as np

from jigo import expr as ex
from jigo.expr import Axes, Axis, Expr
from jigo.records import record


@record
class Outcomes:
    """The `count` whole numbers from `lower` up."""

    lower: float
    count: int

    @staticmethod
    def between(lower: float, upper: float) -> Outcomes | None:
        lower, upper = np.ceil(lower), np.floor(upper)
        return Outcomes(float(lower), int(upper - lower + 1)) if 0 <= upper - lower < np.inf else None

    def along(self, axis: Axis) -> Expr:
        return axis.positions + self.lower

    def combination(self, number: Expr, axes: Axes) -> Expr:
        """An outcome for each element along `axes`: the digits of `number`, in base `count`."""
        units = ex.known(float(self.count) ** ex.array(ex.numbered(axes), axes), axes)
        above, digits = (ex.floor((number + 0.5) / each) for each in (units * self.count, units))
        return digits - self.count * above + self.lower
