"""A `jg.Process` whose step is Normal and linear: x₁ ~ start, and xₜ = offsetₜ + slopeₜ·xₜ₋₁ + Normal(0, sdₜ)."""

from __future__ import annotations

from jigo import expr as ex
from jigo.distributions.continuous.normal import Normal
from jigo.distributions.distribution import Distribution
from jigo.distributions.gaussian_form import GaussianForm, Residual
from jigo.distributions.parameters import POSITIVE, REAL, Parameter
from jigo.distributions.processes.field import StartedField, precision_of
from jigo.expr import Axes, Axis, Expr


class LinearSeries(StartedField):
    """It exists only in a bound model."""

    family = "Process"
    PARAMETERS = (Parameter("offset", REAL), Parameter("slope", REAL), Parameter("sd", POSITIVE))
    VARYING = ("offset", "slope", "sd")

    @classmethod
    def of(cls, start: Distribution, step: Distribution, before: Expr, time: Axis) -> LinearSeries | None:
        """The process with this start and this step, if it is one."""
        if not (isinstance(start, Normal) and isinstance(step, Normal)) or before in ex.as_expr(step.scale).unknowns:
            return None
        form, own = ex.linear_form(step.loc, [before]), tuple(axis.positions for axis in before.axes)
        if form is None or any(term.places != own or term.summed for term in form.terms):
            return None
        given = {"offset": form.offset, "slope": sum((term.coefficient for term in form.terms), ex.ZERO)}
        # No step leads to the first place, so what stands there is never used, and must not be checked.
        later = ex.minimum(ex.maximum(time.positions, 1), time.size - 1)
        found = cls.unchecked(**given, sd=ex.take(step.scale, time, later)).with_components([start])
        found.place(time)
        return found

    def gaussian_form(self, x: Expr, batch: Axes) -> GaussianForm:
        now = self.steps(1)
        offset, slope, sd = (self.at(self.given[name], now) for name in self.VARYING)
        residual = Residual(self.at(x, now) - slope * self.at(x, now - 1) - offset, precision_of(sd), now.axes)
        return GaussianForm.independent(*self.first(x, 1), residual)
