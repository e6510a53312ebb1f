"""What the processes share: each is a Normal vector along a plate, whose density is a sparse sum of squares.

A process writes `gaussian_form`, and all else follows from that. Its draws come from that form. So does its extension
to new labels, which is the form on the longer plate, given the old values.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from types import MappingProxyType
from typing import Any, ClassVar, Self

import numpy as np

from jigo import expr as ex
from jigo.distributions.continuous.flat import Flat
from jigo.distributions.continuous.normal import Normal
from jigo.distributions.distribution import Distribution
from jigo.distributions.gaussian_form import GaussianForm, Residual
from jigo.distributions.parameters import Parameter
from jigo.errors import JigoError
from jigo.expr import Axes, Axis, Expr, Value


class GaussianField(Distribution):
    """In a bound model it runs along `plate`, and its unknown runs along `state`.

    The two differ where the values alone have no density, as under a constraint, or are not Markov. `readout` then
    gives the values from the state. If the plate gains labels at its end, the state gains elements at its end.
    """

    rank = 1
    # The parameters that may change along the plate.
    VARYING: ClassVar[Sequence[str]] = ()
    # Whether the order of the plate's labels matters, and whether more labels leave the others' prior as it was.
    needs_order = False
    extends = True
    # What defines it besides its parameters, as plain values that can be saved.
    settings: Any = MappingProxyType({})
    plate: Axis
    state: Axis

    def place(self, plate: Axis) -> None:
        self.plate = self.state = plate

    def readout(self, state: Expr) -> Expr:
        return state

    def gaussian_form(self, x: Expr, batch: Axes) -> GaussianForm:
        raise NotImplementedError

    def log_density(self, x: Value) -> Value:
        return self.gaussian_form(x, ()).log_density()

    def require_answerable(self, method: str) -> None:
        raise JigoError(f"{self.family} has no {method} without a plate. Make it a prior, and call jg.simulate.")

    def flat_directions(self) -> np.ndarray:
        """Shaped (direction, state): the changes that leave its density as it is. A proper one has none."""
        return np.zeros((0, self.state.size))

    def steps(self, start: int, end: int | None = None) -> Expr:
        """Some places along the plate, on an axis of their own."""
        places = np.arange(self.plate.size)[start:end]
        return ex.known(places, [Axis("step", len(places))])

    def at(self, x: Value, places: Value) -> Expr:
        return ex.take(x, self.plate, places)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GaussianField) and self.settings == other.settings and super().__eq__(other)

    __hash__ = Distribution.__hash__


class StartedField(GaussianField):
    """One whose first values are independent draws from `start`, which is Normal or Flat."""

    needs_order = True

    def __init__(self, start: Any, **given: Value) -> None:
        if not isinstance(start, Normal | Flat):
            found = "needs start=" if start is None else f"cannot start from {start!r}. Give start="
            raise JigoError(f"{self.family} {found}jg.Normal(mean, sd), or start=jg.Flat() if any value is as likely.")
        self.start: Distribution = start
        super().__init__(**given)

    @property
    def proper(self) -> bool:  # type: ignore[override]
        return self.start.proper

    def components(self) -> Sequence[Distribution]:
        return (self.start,)

    def with_components(self, components: Sequence[Any]) -> Self:
        changed = copy.copy(self)
        [changed.start] = components
        return changed

    def map(self, change: Callable[[Distribution, Parameter, Value], Value]) -> Self:
        return super().map(change).with_components([self.start.map(change)])

    def first(self, x: Expr, count: int) -> list[Residual]:
        """The residuals of the first values."""
        places = self.steps(0, count)
        form = self.start.gaussian_form(self.at(x, places), ())
        assert form is not None
        return [Residual(each.value, each.precision, places.axes) for each in form.residuals]


def state_axis(plate: Axis, size: int) -> Axis:
    from jigo.tables import Labels

    return Axis(f"{plate.name} state", size, Labels(range(size)))


def precision_of(sd: Value) -> Expr:
    return ex.as_expr(1 / (sd * sd))
