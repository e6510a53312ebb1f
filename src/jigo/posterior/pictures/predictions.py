"""Predictions against their plug-in, a regression's bands, and predictive checks."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from jigo.display import plots
from jigo.display.plots import LEVELS, Kinds, Panel
from jigo.distributions.numerical.empirical import Empirical
from jigo.errors import JigoError
from jigo.posterior.history import Record
from jigo.posterior.pictures.quantities import element, interval_panel, quantity_kinds, shape_of
from jigo.posterior.predicting.checking import Check
from jigo.posterior.predicting.prediction import Prediction
from jigo.posterior.quantity import Quantity
from jigo.tables.labels import suggestion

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
        shapes = {"prediction": shape_of(first, span), "plug-in": shape_of(second, span)}
        note = "The plug-in takes each unknown to be its mean."
        return [plots.law_panel(f"Predicted {name}", first.marginal, shapes, note)]

    return {"plug-in": against} | quantity_kinds(quantity)


def band_panel(
    predict: Callable[[dict[str, Any]], Quantity],
    response: str,
    typical: Mapping[str, Any],
    spans: Mapping[str, Any],
    x: str | None,
    at: Mapping[str, Any] | None,
    over: Any,
    rows: Record | None,
    is_date: bool = False,
) -> Panel:
    """Along x, which is one of `spans`, with the other predictors held at `at` or at their `typical` values."""
    x = x or (next(iter(spans)) if len(spans) == 1 else None)
    if x is None or x not in spans:
        raise JigoError(f"Bands run along a column of numbers. Give x= one of {list(spans)}.")
    held = {name: each for name, each in typical.items() if name != x}
    for name in (at or {}).keys() - held.keys():
        raise JigoError(f"at= cannot hold {name!r}. {suggestion(name, list(held), 'other columns')}")
    held |= at or {}
    low, high = spans[x] if over is None else over
    if not high > low:
        raise JigoError(f"{x} has no range to run along. Give one, as in over=(0, 10).")
    grid = np.linspace(low, high, _GRID)
    new = predict({x: grid} | {name: [each] * _GRID for name, each in held.items()})
    said = [f"{k} = {f'{v:g}' if isinstance(v, float) else 'one row' if np.ndim(v) else v}" for k, v in held.items()]
    points: Any = [rows.columns.get(each) for each in (x, response)] if rows and rows.counts is None else [None]
    points = points if all(isinstance(each, np.ndarray) for each in points) else None
    note, expected = f"At {', '.join(said)}." * bool(said), new.expected().quantile(LEVELS)
    return plots.bands((x, response), note, grid, expected, new.quantile(LEVELS), points, is_date)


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
