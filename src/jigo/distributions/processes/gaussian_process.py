"""GaussianProcess(kernel, mean=0): a smooth function of a column of numbers or times, at any spacing."""

import datetime as dt
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.distributions.gaussian_form import GaussianForm
from jigo.distributions.parameters import POSITIVE, REAL, Parameter, written
from jigo.distributions.processes.field import GaussianField, state_axis
from jigo.distributions.processes.kernels import KERNELS, Covariance
from jigo.errors import JigoError
from jigo.expr import Axes, Axis, Expr, Value


class GaussianProcess(GaussianField):
    """Its state holds, for each label in turn, its value and whatever else the kernel needs. Times count in days."""

    PARAMETERS = (Parameter("sd", POSITIVE), Parameter("length", POSITIVE), Parameter("mean", REAL))
    VARYING = ("mean",)

    def __init__(self, kernel: Any = None, mean: Value = 0) -> None:
        if not isinstance(kernel, Covariance):
            raise JigoError(
                "GaussianProcess takes a kernel first, such as jg.Matern(sd, length) or "
                f"jg.SquaredExponential(sd, length), but was given {kernel!r}."
            )
        self._require("GaussianProcess(kernel, mean=0)", [mean])
        self.settings = {"kernel": type(kernel).__name__, "options": kernel.options}
        super().__init__(sd=kernel.sd, length=kernel.length, mean=mean)

    @property
    def kernel(self) -> Covariance:
        return KERNELS[self.settings["kernel"]](self.given["sd"], self.given["length"], **self.settings["options"])

    def place(self, plate: Axis) -> None:
        from jigo.tables.cells import kind_of, shown
        from jigo.tables.dates import days_of

        super().place(plate)
        labels = list(plate.labels)
        if labels and isinstance(labels[0], str | bool):
            raise JigoError(
                f"GaussianProcess runs along numbers or times, but {plate.name} holds {kind_of(labels[0])}, such as "
                f"{shown(labels[0])}. End per= with the column along which it is smooth."
            )
        self._points = days_of(labels) if labels and isinstance(labels[0], dt.date) else np.array(labels, float)
        if not np.isfinite(self._points).all():
            raise JigoError(f"GaussianProcess needs finite values of {plate.name}. Drop the rows that are not.")
        self.kernel.check(plate)
        if (width := self.kernel.width) > 1:
            self.state = state_axis(plate, plate.size * width)

    def readout(self, state: Expr) -> Expr:
        if self.state is self.plate:
            return state
        return ex.take(state, self.state, self.plate.positions * self.kernel.width)

    def gaussian_form(self, x: Expr, batch: Axes) -> GaussianForm:
        def departures(places: Expr) -> list[Expr]:
            first, *rest = (ex.take(x, self.state, places * self.kernel.width + k) for k in range(self.kernel.width))
            return [first - self.at(self.given["mean"], places), *rest]

        return self.kernel.gaussian_form(self._points, departures)

    def __repr__(self) -> str:
        return f"GaussianProcess({self.kernel}" + f", mean={written(self.given['mean'])}".removesuffix(", mean=0") + ")"
