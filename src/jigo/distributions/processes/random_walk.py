"""GaussianRandomWalk(sd, start=, drift=0): x₁ ~ start, and xₜ = xₜ₋₁ + driftₜ + Normal(0, sd)."""

from typing import Any

import numpy as np

from jigo.distributions.gaussian_form import GaussianForm, Residual
from jigo.distributions.parameters import POSITIVE, REAL, Parameter, written
from jigo.distributions.processes.field import StartedField, precision_of
from jigo.expr import Axes, Expr, Value


class GaussianRandomWalk(StartedField):
    """A level that wanders. `start` is a Normal or Flat, and `drift` may be another process, which makes a trend."""

    PARAMETERS = (Parameter("sd", POSITIVE), Parameter("drift", REAL))
    VARYING = ("sd", "drift")

    def __init__(self, sd: Value = None, *extra: Value, start: Any = None, drift: Value = 0) -> None:
        self._require("GaussianRandomWalk(sd, start=jg.Normal(mean, sd), drift=0)", [sd], [drift], extra=extra)
        super().__init__(start, sd=sd, drift=drift)

    def gaussian_form(self, x: Expr, batch: Axes) -> GaussianForm:
        now = self.steps(1)
        step = self.at(x, now) - self.at(x, now - 1) - self.at(self.given["drift"], now)
        precision = precision_of(self.at(self.given["sd"], now))
        return GaussianForm.independent(*self.first(x, 1), Residual(step, precision, now.axes))

    def flat_directions(self) -> np.ndarray:
        return np.ones((0 if self.proper else 1, self.plate.size))

    def __repr__(self) -> str:
        drift = f", drift={written(self.given['drift'])}".removesuffix(", drift=0")
        return f"GaussianRandomWalk({written(self.given['sd'])}, start={self.start}{drift})"
