"""AR(coefficients, sd, mean=0): xₜ − mean = Σ cₖ (xₜ₋ₖ − mean) + Normal(0, sd), stationary from its first step.

Each of the first values is regressed on those before it. The Durbin-Levinson recursion links those shorter
regressions to the partial autocorrelations, and the process is stationary just when each of these is in (−1, 1)
(Barndorff-Nielsen and Schou, 1973).
"""

from collections.abc import Sequence
from numbers import Real

import numpy as np

from jigo import expr as ex
from jigo.distributions.gaussian_form import GaussianForm, Residual
from jigo.distributions.parameters import POSITIVE, REAL, Domain, Parameter
from jigo.distributions.processes.field import GaussianField, precision_of
from jigo.errors import JigoError
from jigo.expr import Axes, Expr, Value

MOST_LAGS = 30


class AR(GaussianField):
    """Departures from a mean that fade. Give the `coefficients`, or the `partial=` autocorrelations.

    Either is a list with the first lag first, or an unknown per a plate of lags. Any partial autocorrelations between
    −1 and 1 make a stationary process, so they are the place for a prior when the order is above 1.
    """

    PARAMETERS = (
        Parameter("coefficients", REAL, rank=1),
        Parameter("partial", Domain("between −1 and 1, for the AR to be stationary", -1, 1), rank=1),
        Parameter("sd", POSITIVE),
        Parameter("mean", REAL),
    )
    KEYWORDS = ("partial", "mean")
    VARYING = ("mean",)
    needs_order = True

    def __init__(self, coefficients: Value = None, sd: Value = None, mean: Value = 0, *, partial: Value = None) -> None:
        usage = "AR(coefficients, sd, mean=0) or AR(partial=..., sd=..., mean=0)"
        self._require(usage, [coefficients, partial], [sd], [mean])
        coefficients, partial = ([each] if isinstance(each, Real) else each for each in (coefficients, partial))
        super().__init__(coefficients=coefficients, partial=partial, sd=sd, mean=mean)

    def _regressions(self) -> list[list[Value]]:
        """The coefficients on one lag, on two, and so on. The last of each is a partial autocorrelation."""
        given = self.given["partial" if "partial" in self.given else "coefficients"]
        if isinstance(given, Expr):
            lags = [ex.take(given, self.axis, k) for k in range(self.axis.size)] if self.axis else [given]
        else:
            lags = list(np.moveaxis(np.atleast_1d(given), -1, 0))
        if not 0 < len(lags) <= MOST_LAGS:
            raise JigoError(f"An AR takes 1 to {MOST_LAGS} lags, not {len(lags)}. For a long cycle, add a Seasonal.")
        if "partial" in self.given:
            found = [lags[:1]]
            for last in lags[1:]:
                found.append([*(a - last * b for a, b in zip(found[-1], found[-1][::-1], strict=True)), last])
            return found
        found = [lags]
        while len(found[0]) > 1:
            *rest, last = found[0]
            found.insert(0, [(a + last * b) / (1 - last * last) for a, b in zip(rest, rest[::-1], strict=True)])
        return found

    def conditions(self) -> Sequence[tuple[Value, str]]:
        words = (
            "it must be stationary, and these coefficients can make it grow without end. For one lag, keep the "
            "coefficient between −1 and 1, as with a jg.Uniform(-1, 1) prior. For more, give such priors to the "
            "partial autocorrelations, as in jg.AR(partial=[r1, r2], sd=sd). For a coefficient of 1, use "
            "jg.GaussianRandomWalk"
        )
        return [] if "partial" in self.given else [(abs(each[-1]) < 1, words) for each in self._regressions()[::-1]]

    def gaussian_form(self, x: Expr, batch: Axes) -> GaussianForm:
        regressions, precision = [[], *self._regressions()], precision_of(self.given["sd"])
        order, residuals = len(regressions) - 1, list[Residual]()

        def departure(places: Expr) -> Expr:
            return self.at(x, places) - self.at(self.given["mean"], places)

        for count, lags in reversed(list(enumerate(regressions))):
            now = self.steps(count, None if count == order else count + 1)
            if now.size:
                fitted = sum((c * departure(now - k) for k, c in enumerate(lags, 1)), ex.ZERO)
                residuals.insert(0, Residual(departure(now) - fitted, precision, now.axes))
            if lags:
                precision = precision * ((1 - lags[-1]) * (1 + lags[-1]))
        return GaussianForm.independent(*residuals)
