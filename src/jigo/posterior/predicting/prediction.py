"""The model on new rows, given the posterior."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from jigo.errors import JigoError, MissingColumn
from jigo.model import BoundModel
from jigo.model.labelled import is_rows
from jigo.planner import listed
from jigo.posterior.predicting.condensing import Response
from jigo.posterior.predicting.rebinding import Rebinder
from jigo.posterior.quantity import Quantity
from jigo.posterior.results import Results
from jigo.posterior.world import World


class Prediction(Results):
    """The responses on new rows, and the derived quantities and unknowns that are per row.

    `new_labels` lists, for each plate, the labels that the fit never saw. Those are drawn from their
    population, once for all of their rows, and `prediction[name]` gives any unknown with them added.
    """

    _plug_in: Callable[[], Prediction] | None = None  # the same rows, with each unknown at its mean

    def __init__(
        self,
        bound: BoundModel,
        world: World,
        data: Any,
        seed: np.random.SeedSequence,
        plugged: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        self._plugged = list(plugged or ())
        self._binder = binder = Rebinder(bound, data, plugged)
        per_row = [name for name, each in bound.reported.items() if any(map(is_rows, each.axes))]
        super().__init__([*bound.model.responses, *per_row])
        # New rows may lack the columns of one response, so long as nobody asks for it.
        self._failures: dict[str, JigoError] = {}
        for name in dict.fromkeys([*self._names, *bound.reported]):
            try:
                binder.named(name)
            except MissingColumn as error:
                self._failures[name] = error
        if self._names and all(name in self._failures for name in bound.model.responses or self._names):
            raise self._failures[self._names[0]]
        self._names = [name for name in self._names if name not in self._failures]
        self._world = world.on_rows(binder, data, seed)
        self.new_labels: dict[str, list] = {
            name: list(axis.labels[before.size :])
            for name, axis in binder.frame.layout.axes.items()
            if (before := bound.layout.axes.get(name)) and axis is not before and not is_rows(axis)
        }

    def plot(self, name: str | None = None, kind: str | None = None) -> Any:
        """A Matplotlib Figure of a response against its "plug-in" prediction, or any kind of a quantity's."""
        from jigo.display.plots import plot_of
        from jigo.posterior.pictures import prediction_kinds

        return plot_of(prediction_kinds(self, name), kind, "a prediction")

    def _quantity(self, name: str) -> Quantity:
        if name in self._failures:
            raise self._failures[name]
        if name not in self._binder.values:
            raise self._no_such(name)
        value = self._binder.values[name]
        return (Response if value.expr in self._world.responses else Quantity)(value, self._world)

    def _about(self) -> tuple[str, list[str]]:
        notes = [
            f"New to {plate}, and so drawn from its population: {', '.join(map(str, labels[:10]))}"
            + f" and {len(labels) - 10:,} more" * (len(labels) > 10)
            for plate, labels in self.new_labels.items()
        ]
        if self._world.is_approximate:
            notes.append("APPROXIMATE: this rests on Laplace's approximation of the posterior.")
        if self._plugged:
            notes.append(f"A plug-in prediction: it ignores all that is uncertain about {listed(self._plugged)}.")
        rows = self._binder.frame.rows.size
        return f"Prediction for {rows:,} new row{'s' * (rows != 1)}", notes
