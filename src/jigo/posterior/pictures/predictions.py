"""Predictions against their plug-in, a regression's bands, and predictive checks."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from jigo.display import format_number, plots
from jigo.display.plots import LEVELS, Kinds, Panel
from jigo.distributions.numerical.empirical import Empirical
from jigo.errors import JigoError
from jigo.posterior.checking import Check
from jigo.posterior.pictures.quantities import element, interval_panel, quantity_kinds
from jigo.posterior.prediction import Prediction
from jigo.posterior.quantity import Quantity
from jigo.tables import Keys
from jigo.tables.labels import suggestion
from jigo.tables.stored import Columns, Matrix

_GRID = 60


def prediction_kinds(prediction: Prediction, name: str | None) -> Kinds:
    name = name or next(iter(prediction), "")
    quantity, plug_in = prediction[name], prediction._plug_in
    if plug_in is None or quantity._outcomes is not None:
        return quantity_kinds(quantity)

    def against() -> list[Panel]:
        pair = {"prediction": quantity, "plug-in": plug_in()[name]}
        if math.prod(quantity.shape) != 1:
            return [interval_panel(quantity, f"Predicted {name}, by row", pair)]
        first, second = (element(each, 0) for each in pair.values())
        span = plots.window(first.marginal)
        shapes = {
            label: plots.shape_of(each.marginal, span, each._marginals.exact is None)
            for label, each in zip(pair, (first, second), strict=True)
        }
        note = "The plug-in takes each unknown to be its mean."
        return [plots.law_panel(f"Predicted {name}", first.marginal, shapes, note)]

    return {"plug-in": against} | quantity_kinds(quantity)


def band_panel(
    predict: Callable[[dict[str, Any]], Quantity],
    columns: Columns,
    response: str,
    x: str | None,
    at: Mapping[str, Any] | None = None,
    over: tuple[float, float] | None = None,
    y: np.ndarray | None = None,
) -> Panel:
    """Along the predictor x, with other `columns` held at `at` or at a typical value. With `y`, the rows are shown."""
    at = dict(at or {})
    numeric = [name for name, each in columns.items() if isinstance(each, np.ndarray)]
    x = x or (numeric[0] if len(numeric) == 1 else None)
    if x is None or x not in numeric:
        raise JigoError(f"Bands run along a column of numbers. Give x= one of {numeric}.")
    for name in at.keys() - (columns.keys() - {x}):
        raise JigoError(f"at= cannot hold {name!r}. {suggestion(name, [*columns.keys() - {x}], 'other columns')}")
    values = np.asarray(columns[x])
    low, high = np.nanquantile(values, [0.005, 0.995]) if over is None else over
    grid = np.linspace(low, high, _GRID)
    if not grid[-1] > grid[0]:
        raise JigoError(f"{x} has no range to run along. Give one, as in over=(0, 10).")
    held = {name: at[name] if name in at else _typical(each) for name, each in columns.items() if name != x}
    new = predict({x: grid} | {name: [each] * _GRID for name, each in held.items()})
    said = [f"{k} = {format_number(v) if isinstance(v, float) else v}" for k, v in held.items() if not np.ndim(v)]
    said += [f"{name} held too" for name, each in held.items() if np.ndim(each)]
    note = f"At {', '.join(said)}." if said else ""
    points = None if y is None else (values, y)
    return plots.bands((x, response), note, grid, new.expected().quantile(LEVELS), new.quantile(LEVELS), points)


def _typical(column: Any) -> Any:
    if isinstance(column, Keys):
        return column.labels[int(np.bincount(column.codes[column.codes >= 0]).argmax())]
    return np.nanquantile(column.values if isinstance(column, Matrix) else column, 0.5, 0, method="lower")


def check_panel(check: Check) -> Panel:
    """By label, the most surprising come first."""
    if check.labels:
        places = np.argsort(check.tail, kind="stable")[: plots.MOST_ROWS]
        title = check._title + f": the {len(places)} most surprising" * (len(places) < len(check.labels))
        series = {"replicated": np.quantile(check.replicated[:, places], LEVELS, axis=0, method="inverted_cdf")}
        marks = {"observed": check.observed[places]}
        return plots.intervals(title, [check.labels[at] for at in places], series, marks=marks)
    draws = check.replicated
    law = Empirical(draws, draws.min(), draws.max(), discrete=bool((draws == draws.round()).all()))
    shapes = {"replicated": plots.shape_of(law, plots.window(law), is_drawn=True)}
    return plots.law_panel(check._title, law, shapes, check._grid().notes[0], float(check.observed))
