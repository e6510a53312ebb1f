"""The model on new rows, given the posterior."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo.errors import JigoError, MissingColumn
from jigo.model import Frame
from jigo.model.labelled import Labelled, is_rows
from jigo.planner import listed
from jigo.posterior.marginals.marginals import Marginals
from jigo.posterior.marginals.sigma_points import ResponseMarginals
from jigo.posterior.model_fit import Fit, call_seed, marginals_of
from jigo.posterior.observed import Observed
from jigo.posterior.rebinding import Rebinder
from jigo.posterior.results import Results
from jigo.queries.joint_mode import joint_mode

if TYPE_CHECKING:
    from jigo.display.plots import Panel


def predict(fit: Fit, data: Any, seed: Any, plug_in: str | None = None) -> Prediction:
    if plug_in not in (None, "map", "mean", "median"):
        raise JigoError(f'plug_in is {plug_in!r}, but must be "map", "mean" or "median".')
    plugged = joint_mode(fit) if plug_in == "map" else None
    if plug_in in ("mean", "median"):
        declared = [each for each in fit.joint.unknowns if each.name not in fit.bound.imputed]
        unknowns = {each.name: marginals_of(fit, each.name) for each in declared}
        for each in (x for x in declared if x.axes != unknowns[x.name].value.axes):  # a hidden state
            unknowns[each.name] = Marginals(Labelled(each.value, each.axes, each.name), fit.graph)
        if labelled := [name for name, each in unknowns.items() if each.outcomes]:
            raise JigoError(f"{labelled[0]} is valued in labels, so it has no {plug_in} to plug in. Drop plug_in.")
        plugged = {name: each.mean() if plug_in == "mean" else each.median() for name, each in unknowns.items()}
    return Prediction(fit, {} if data is None else data, call_seed(fit, seed, 1), plugged)


def _refuse_informed_gaps(frame: Frame) -> None:
    """A gap is drawn from its column's distribution, which would ignore a later predictor that says something of it."""
    for statement in (each for each in frame.model.statements if each.name in frame.model.observed_predictors):
        later = statement.name
        for name in statement.predictors if later in frame.table else ():
            if name == later or (gaps := frame.gaps(name)) is None:
                continue
            if (rows := gaps if (also := frame.gaps(later)) is None else gaps & ~also).any():
                raise JigoError(
                    f"{name} is missing in row {rows.argmax()}, where {later} is known and says something of it. To "
                    f"use that, fit with these rows too and their responses missing, or else clear {later} there."
                )


class Prediction(Results):
    """The responses on new rows, and the derived quantities and unknowns that are per row.

    `new_labels` lists, for each plate, the labels that the fit never saw. Those are drawn from their
    population, once for all of their rows, and `prediction[name]` gives any unknown with them added.
    """

    def __init__(
        self, fit: Fit, data: Any, seed: np.random.SeedSequence, plugged: Mapping[str, np.ndarray] | None
    ) -> None:
        self._fit, self._data, self._plugged, bound = fit, data, plugged, fit.bound
        self._binder = binder = Rebinder(bound, data, plugged)
        binder.draw_forward()
        per_row = [name for name, each in bound.reported.items() if any(map(is_rows, each.axes))]
        names = list(dict.fromkeys([*bound.model.responses, *per_row]))
        _refuse_informed_gaps(binder.frame)
        # New rows may lack the columns of one response, so long as nobody asks for it.
        self._failures: dict[str, JigoError] = {}
        for name in dict.fromkeys([*names, *bound.reported]):
            try:
                binder.named(name)
            except MissingColumn as error:
                self._failures[name] = error
        if names and all(name in self._failures for name in bound.model.responses or names):
            raise self._failures[names[0]]
        names = [name for name in names if name not in self._failures]
        super().__init__(names, fit.graph.on_rows(binder, data, seed), Observed(bound, binder.frame))
        self.new_labels: dict[str, list] = {
            name: list(axis.labels[before.size :])
            for name, axis in binder.frame.layout.axes.items()
            if (before := bound.layout.axes.get(name)) and axis is not before and not is_rows(axis)
        }

    def plot(self, name: str | None = None, kind: str | None = None) -> Any:
        """A Matplotlib Figure of a response along its "timeline", against its "plug-in" value, or as any quantity."""
        from jigo.display.plots import plot_of
        from jigo.posterior.plots import quantity_kinds

        name = name or next(iter(self), "")
        kinds = quantity_kinds(self[name].marginals, self[name].observed)
        if self._plugged is None and not self._fit.bound.layout.outcomes and self[name].marginals.outcomes is None:
            plug_in = {"plug-in": lambda: [self._against_plug_in(name)]}
            kinds = kinds | plug_in if "timeline" in kinds else plug_in | kinds
        return plot_of(kinds, kind, "a prediction")

    def _against_plug_in(self, name: str) -> Panel:
        from jigo.display import plots
        from jigo.posterior.plots import element, interval_panel, shape_of

        full, plug_in = self[name].marginals, predict(self._fit, self._data, 0, "mean")[name].marginals
        pair = {"prediction": full, "plug-in": plug_in}
        if math.prod(full.shape) != 1:
            return interval_panel(full, f"Predicted {name}, by row", pair)
        pair = {key: element(each, 0) for key, each in pair.items()}
        span = plots.window(distribution := pair["prediction"].best.distribution)
        shapes = {key: shape_of(each, span) for key, each in pair.items()}
        note = "The plug-in takes each unknown to be its mean."
        return plots.density_panel(f"Predicted {name}", distribution, shapes, note)

    def _marginals(self, name: str) -> Marginals:
        if name in self._failures:
            raise self._failures[name]
        if name not in self._binder.values:
            raise self._no_such(name)
        value = self._binder.values[name]
        return (ResponseMarginals if value.expr in self.graph.responses else Marginals)(value, self.graph)

    @property
    def about(self) -> tuple[str, list[str]]:
        notes = [
            f"New to {plate}, and so drawn from its population: {', '.join(map(str, labels[:10]))}"
            + f" and {len(labels) - 10:,} more" * (len(labels) > 10)
            for plate, labels in self.new_labels.items()
            if not self._fit.bound.model.plates[plate].is_timeline
        ]
        if self.graph.is_approximate:
            notes.append("APPROXIMATE: this rests on Laplace's approximation of the posterior.")
        if self._plugged:
            notes.append(f"A plug-in prediction: it ignores all that is uncertain about {listed(self._plugged)}.")
        rows = self._binder.frame.rows.size
        return f"Prediction for {rows:,} new row{'s' * (rows != 1)}", notes
