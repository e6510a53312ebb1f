"""Plots of a whole posterior: its unknowns, shrinkage, traces, bands and updates.

Importing this loads Matplotlib, so callers import it late.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from jigo.diagnostics import diagnose
from jigo.display import plots
from jigo.display.plots import LEVELS, Kinds, Panel
from jigo.errors import JigoError
from jigo.model.labelled import is_rows
from jigo.posterior.chain_fit import ChainFit
from jigo.posterior.marginals.marginals import Marginals
from jigo.posterior.model_fit import Fit
from jigo.posterior.plots import element, quantity_kinds, trace_panel
from jigo.posterior.quantity import Quantity
from jigo.posterior.results import Results
from jigo.posterior.series_plots import response_panels
from jigo.queries.explain.shrinkage import is_hierarchy, shrinkage
from jigo.queries.predict.prediction import predict
from jigo.storage.updating import Record
from jigo.tables import Keys
from jigo.tables.labels import suggestion
from jigo.tables.stored import values_in

MOST_PANELS, _MOST_TRACES, _MOST_DIAGNOSED = 6, 4, 200
_GRID = 60  # points along a band


def fit_kinds(post: Results, fit: Fit | ChainFit, name: str | None = None) -> Kinds:
    """Of one variable, or by default of the first few that are not per row."""
    names = [name] if name is not None else (shared_names(post) or list(post))[:MOST_PANELS]

    def each_as(kind: str | None) -> list[Panel]:
        kinds = {each: quantity_kinds(post[each].marginals, post[each].observed) for each in names}
        if name is None and kind == "timeline":
            kinds = {each: own for each, own in kinds.items() if kind in own}
        return [panel for each, own in kinds.items() for panel in plots.panels(own, kind, each)]

    kinds: Kinds = {
        "overview": lambda: each_as(None),
        "density": lambda: each_as("density"),
        "intervals": lambda: each_as("intervals"),
        "trace": lambda: trace_panels(post, [name] if name else shared_names(post)),
    }
    if isinstance(fit, ChainFit):
        return kinds
    if any(plate.is_timeline for plate in fit.bound.model.plates.values()):
        if name in fit.bound.model.responses and name not in post:
            kinds = {"timeline": lambda: response_panels(fit.bound, fit.graph, name)}
        else:
            kinds["timeline"] = lambda: each_as("timeline")
    return kinds | {
        "shrinkage": lambda: [shrinkage(fit, each).panel() for each in ([name] if name else pooled_names(fit))],
        "bands": lambda x=None, at=None, over=None, points=True: [_bands(fit, name, x, at, over, points)],
        "updates": lambda earlier, label=(): [updates_panel([*earlier, post], names[0], label)],
    }


def _bands(fit: Fit, name: str | None, x: str | None, at: Any, over: Any, points: bool) -> Panel:
    record, responses = fit.record, fit.bound.model.responses
    if record.counts is not None and over is None:
        raise JigoError("This posterior kept only statistics of its rows. Give the range, as in over=(0, 10).")
    response = name or next(iter(responses), "")
    columns = {key: each for key, each in record.columns.items() if key not in responses}
    typical = {key: _typical(each) for key, each in columns.items()}
    spans = {key: (np.nanmin(each), np.nanmax(each)) for key, each in columns.items() if isinstance(each, np.ndarray)}
    rows = record if points else None
    return band_panel(lambda new: predict(fit, new, 0)[response], response, typical, spans, x, at, over, rows)


def band_panel(
    predicted: Callable[[dict[str, Any]], Quantity],
    response: str,
    typical: Mapping[str, Any],
    spans: Mapping[str, Any],
    x: str | None,
    at: Mapping[str, Any] | None,
    over: Any,
    rows: Record | None,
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
    new = predicted({x: grid} | {name: [each] * _GRID for name, each in held.items()})
    said = [f"{k} = {f'{v:g}' if isinstance(v, float) else 'one row' if np.ndim(v) else v}" for k, v in held.items()]
    points: Any = [rows.columns.get(each) for each in (x, response)] if rows and rows.counts is None else [None]
    points = points if all(isinstance(each, np.ndarray) for each in points) else None
    note, expected = f"At {', '.join(said)}." * bool(said), new.expected().quantile(LEVELS)
    dots = points and plots.Dots(*points)
    return plots.bands((x, response), note, grid, {"expected": expected}, new.quantile(LEVELS), dots, False)


def _typical(column: Any) -> Any:
    if isinstance(column, Keys):
        return column.labels[int(np.bincount(column.codes[column.codes >= 0]).argmax())]
    return np.nanquantile(values_in(column), 0.5, 0, method="lower")


def shared_names(post: Results) -> list[str]:
    """Its variables, but for those that have a value for each row, which could give the rows away."""
    return [
        name for name in post if math.prod(post[name].shape) and not any(map(is_rows, post[name].marginals.value.axes))
    ]


def pooled_names(fit: Fit) -> list[str]:
    return [each.name for each in fit.joint.unknowns if is_hierarchy(fit, each)]


def trace_panels(post: Results, names: Sequence[str]) -> list[Panel]:
    """The elements with the fewest effective draws, and at most one of each variable unless there is only one."""
    found: list[tuple[float, Marginals]] = []
    for quantity in (post[name].marginals for name in names if post[name].marginals.outcomes is None):
        if quantity.shape and quantity.shape[0] > _MOST_DIAGNOSED:
            quantity = quantity[list(quantity.value.axes[0].labels or range(quantity.shape[0]))[:_MOST_DIAGNOSED]]
        sizes = np.nan_to_num(np.ravel(diagnose(quantity.draws()).ess_bulk), nan=np.inf)
        worst = np.argsort(sizes)[: 1 if len(names) > 1 else _MOST_TRACES]
        found += [(sizes[at], element(quantity, at)) for at in worst]
    return [trace_panel(each) for _, each in sorted(found, key=lambda pair: pair[0])[:_MOST_TRACES]]


def updates_panel(fits: Sequence[Any], name: str, label: Any) -> Panel:
    """`label` picks one element. Each fit is named by its last batch's id, if all have one, or by its rows."""
    series = [each[name] if label == () else each[name][label] for each in fits]
    if series[-1].shape:
        raise JigoError(f"{name} has a value for each {' × '.join(series[-1].plates)}. Pick one with label=.")
    ids = [each.history[-1].id for each in fits]
    steps = ids if all(ids) else [f"{sum(batch.rows for batch in each.history):,}" for each in fits]
    quantiles = np.column_stack([each.quantile(LEVELS) for each in series])
    return plots.over_updates(
        f"{series[-1].name} after each update", steps, "batch" if all(ids) else "rows so far", quantiles
    )
