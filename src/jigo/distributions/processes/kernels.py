"""The covariance functions of a Gaussian process, in which r is the distance over `length`."""

import datetime as dt
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.distributions.gaussian_form import GaussianForm, Residual
from jigo.distributions.parameters import written
from jigo.distributions.processes.field import precision_of
from jigo.errors import JigoError
from jigo.expr import Axis, Expr, Value

# A dense kernel costs the cube of its points each time that its parameters change.
MOST_DENSE_POINTS = 1000
# The share of a dense kernel's variance that is independent at each point, without which floats cannot factorise it.
NUGGET = 1e-10

# The state at some places, less its mean: one expression for each of its `width` numbers.
Departures = Callable[[Expr], list[Expr]]


class Covariance:
    """A kernel. A `length` along times is in days, or is a timedelta."""

    width = 1

    def __init__(self, sd: Value, length: Value, **options: Any) -> None:
        is_span = isinstance(length, dt.timedelta | np.timedelta64)
        self.length = float(np.timedelta64(length) / np.timedelta64(1, "D")) if is_span else length
        self.sd, self.options = sd, options
        if sd is None or length is None:
            raise JigoError(f"A kernel needs both its parameters, as in jg.{type(self).__name__}(sd, length).")

    def check(self, plate: Axis) -> None:
        pass

    def gaussian_form(self, points: np.ndarray, departures: Departures) -> GaussianForm:
        raise NotImplementedError

    def __repr__(self) -> str:
        options = (f"{name}={value}" for name, value in self.options.items())
        return f"{type(self).__name__}({', '.join([written(self.sd), written(self.length), *options])})"


class SquaredExponential(Covariance):
    """sd² exp(−r²/2), which makes functions with every derivative. It is dense, so it takes up to 1,000 points."""

    def __init__(self, sd: Value = None, length: Value = None) -> None:
        super().__init__(sd, length)

    def check(self, plate: Axis) -> None:
        if plate.size > MOST_DENSE_POINTS:
            raise JigoError(
                f"SquaredExponential takes up to {MOST_DENSE_POINTS:,} distinct values, since its time grows as their "
                f"cube, and {plate.name} has {plate.size:,}. Use jg.Matern(sd, length, nu=2.5), which is nearly as "
                "smooth and takes any number, or jg.spline."
            )

    def gaussian_form(self, points: np.ndarray, departures: Departures) -> GaussianForm:
        axis = Axis("point", len(points))
        squares = ex.known(np.subtract.outer(points, points) ** 2, [axis, axis.twin])
        w = ex.whiten(ex.exp(-0.5 * squares / (self.length * self.length)) + NUGGET * ex.identity(axis), axis)
        lower = ex.where(axis.twin.positions <= axis.positions, w, 0)  # so that its zeros are known to be zeros
        white = ex.dot(lower, departures(axis.twin.positions)[0], axis.twin)
        form = GaussianForm.independent(Residual(white, precision_of(self.sd), (axis,)))
        return GaussianForm(form.residuals, form.log_normaliser + ex.total(ex.log(ex.diagonal(w, axis)), axis))


class Matern(Covariance):
    """For `nu` 1.5, sd² (1 + √3 r) exp(−√3 r). At 0.5 its functions are rough, and at 2.5 they have two derivatives.

    It is white noise passed through nu + ½ first-order filters, whose outputs are a Markov state. So it takes linear
    time at any spacing (Hartikainen and Särkkä, 2010, who use derivatives as the state).
    """

    def __init__(self, sd: Value = None, length: Value = None, nu: float = 1.5) -> None:
        if not isinstance(nu, int | float) or nu not in (0.5, 1.5, 2.5):
            raise JigoError(f"Matern's nu is {nu!r}, but must be 0.5, 1.5 or 2.5. For more, use jg.SquaredExponential.")
        super().__init__(sd, length, nu=float(nu))
        self.width = int(nu + 0.5)

    def gaussian_form(self, points: np.ndarray, departures: Departures) -> GaussianForm:
        order, step, first = (
            np.argsort(points),
            Axis("step", max(len(points) - 1, 0)),
            Axis("first", min(len(points), 1)),
        )
        u = ex.known(np.diff(points[order]), [step]) * (math.sqrt(2 * self.options["nu"]) / self.length)
        now, before = (departures(ex.known(places, [step])) for places in (order[1:], order[:-1]))
        # Over a gap u, state i gains exp(−u) uᵏ/k! of state i + k.
        gains = [ex.exp(-u) * u**k / math.factorial(k) for k in range(self.width)]
        changes = [x - sum(g * y for g, y in zip(gains, before[i:], strict=False)) for i, x in enumerate(now)]
        # Incomplete gamma functions P(m + 1, 2u), which keep their digits where the gap is tiny.
        last = 2 * self.width - 2
        shares = [ex.exp(ex.log_gamma_lower(last + 1, 2 * u)) if last else -ex.expm1(-2 * u)]
        for m in range(last, 0, -1):
            shares.insert(0, shares[0] + ex.exp(-2 * u) * (2 * u) ** m / math.factorial(m))
        start = self._independent(departures(ex.known(order[:1], [first])), [ex.ONE] * (last + 1), first)
        return GaussianForm.independent(*start, *self._independent(changes, shares, step))

    def _independent(self, changes: list[Expr], shares: list[Expr], axis: Axis) -> list[Residual]:
        """Each change, given those nearer the noise, by LDLᵀ. `shares` are of their covariances in the long run."""
        changes, last = changes[::-1], self.width - 1
        unit, depths = math.comb(2 * last, last) / 4**last, range(self.width)
        cov = [[shares[a + b] * (math.comb(a + b, a) / 2 ** (a + b) / unit) for b in depths] for a in depths]
        for k in depths:
            for a in depths[k + 1 :]:
                slope = cov[a][k] / cov[k][k]
                changes[a] = changes[a] - slope * changes[k]
                cov[a] = [x - slope * y for x, y in zip(cov[a], cov[k], strict=True)]
        return [Residual(changes[k], precision_of(self.sd) / cov[k][k], (axis,)) for k in depths]


KERNELS: dict[str, Callable[..., Covariance]] = {"Matern": Matern, "SquaredExponential": SquaredExponential}
