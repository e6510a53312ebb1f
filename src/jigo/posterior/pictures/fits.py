"""A whole posterior: its unknowns, shrinkage, traces, bands and updates."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from jigo.diagnostics import diagnose
from jigo.display import plots
from jigo.display.plots import LEVELS, Kinds, Panel
from jigo.errors import JigoError
from jigo.model.labelled import is_rows
from jigo.posterior.explaining.shrinkage import Shrinkage, is_hierarchy
from jigo.posterior.pictures.predictions import band_panel
from jigo.posterior.pictures.quantities import element, quantity_kinds, trace_panel
from jigo.posterior.posterior import Posterior
from jigo.posterior.quantity import Quantity
from jigo.tables import Keys
from jigo.tables.stored import values_in

MOST_PANELS, _MOST_TRACES, _MOST_DIAGNOSED = 6, 4, 200


def fit_kinds(post: Posterior, name: str | None = None) -> Kinds:
    """Of one variable, or by default of the first few that are not per row."""
    names = [name] if name is not None else (shared_names(post) or list(post))[:MOST_PANELS]

    def each_as(kind: str | None) -> list[Panel]:
        return [panel for each in names for panel in plots.panels(quantity_kinds(post[each]), kind, each)]

    def shrinkage() -> list[Panel]:
        return [shrinkage_panel(post.shrinkage(each)) for each in ([name] if name else pooled_names(post))]

    def bands(x: str | None = None, at: Any = None, over: Any = None, points: bool = True) -> list[Panel]:
        record, response = post._record, name or next(iter(post.model.responses), "")
        if record.counts is not None and over is None:
            raise JigoError("This posterior kept only statistics of its rows. Give the range, as in over=(0, 10).")
        columns = {key: each for key, each in record.columns.items() if key not in post.model.responses}
        typical = {key: _typical(each) for key, each in columns.items()}
        spans = {
            key: (np.nanmin(each), np.nanmax(each)) for key, each in columns.items() if isinstance(each, np.ndarray)
        }
        rows = record if points else None
        return [
            band_panel(lambda new: post.predict(new, seed=0)[response], response, typical, spans, x, at, over, rows)
        ]

    return {
        "overview": lambda: each_as(None),
        "density": lambda: each_as("density"),
        "intervals": lambda: each_as("intervals"),
        "shrinkage": shrinkage,
        "trace": lambda: trace_panels(post, [name] if name else shared_names(post)),
        "bands": bands,
        "updates": lambda earlier, label=(): [updates_panel([*earlier, post], names[0], label)],
    }


def _typical(column: Any) -> Any:
    if isinstance(column, Keys):
        return column.labels[int(np.bincount(column.codes[column.codes >= 0]).argmax())]
    return np.nanquantile(values_in(column), 0.5, 0, method="lower")


def shared_names(post: Posterior) -> list[str]:
    """Its variables, but for those that have a value for each row, which could give the rows away."""
    return [name for name in post if math.prod(post[name].shape) and not any(map(is_rows, post[name]._value.axes))]


def pooled_names(post: Posterior) -> list[str]:
    return [each.name for each in post._bound.joint.unknowns if is_hierarchy(post, each)]


def shrinkage_panel(found: Shrinkage) -> Panel:
    return plots.pulls(f"Shrinkage of {found.name}, by {found.plate}", found.labels, found.raw, found.pooled)


def trace_panels(post: Posterior, names: Sequence[str]) -> list[Panel]:
    """The elements with the fewest effective draws, and at most one of each variable unless there is only one."""
    found: list[tuple[float, Quantity]] = []
    for quantity in (post[name] for name in names if post[name]._outcomes is None):
        if quantity.shape and len(quantity) > _MOST_DIAGNOSED:
            quantity = quantity[list(quantity._value.axes[0].labels or range(len(quantity)))[:_MOST_DIAGNOSED]]
        sizes = np.nan_to_num(np.ravel(diagnose(quantity.draws).ess_bulk), nan=np.inf)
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
